import { sha1 } from '../../api/digest.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { AGENT_BUNDLE_PREFIX, objectSet } from '../../api/names.js';
import type { Manifest } from '../../api/object.js';

/** What is done to every object of a bundle after rendering. */
export interface Stamp {
  readonly setId: string;
  /** Forced on every object. */
  readonly namespace?: string;
  readonly deleteCRDResources?: boolean;
}

/** Names the set of objects that one BundleDeployment owns. */
export function setIdOf(name: string, scope = '', prefix = 'default'): string {
  // An agent is first installed from outside under this ID, and its Bundle then adopts those objects.
  if (name.startsWith(AGENT_BUNDLE_PREFIX)) return objectSet('bootstrap', scope, AGENT_BUNDLE_PREFIX).id;
  return objectSet(name, scope, prefix).id;
}

export function setHash(setId: string): string {
  return sha1(setId);
}

export function isHook({ metadata }: Manifest): boolean {
  return metadata.annotations?.['helm.sh/hook'] !== undefined;
}

/** Returns copies. Only the top-level metadata changes, so a new set ID restarts no pod. */
export function stampAll(objects: readonly Manifest[], { setId, namespace, deleteCRDResources }: Stamp): Manifest[] {
  const hash = setHash(setId);
  return objects.map((object) => {
    const keep = object.kind === 'CustomResourceDefinition' && !deleteCRDResources;
    const { labels, annotations } = object.metadata;
    return {
      ...object,
      metadata: {
        ...object.metadata,
        ...(namespace && { namespace }),
        labels: { ...labels, [LABEL.setHash]: hash },
        annotations: { ...annotations, [ANNOTATION.setId]: setId, ...(keep && { 'helm.sh/resource-policy': 'keep' }) },
      },
    };
  });
}
