import { CRD } from '../api/core.js';
import type { Manifest } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';

/** Returns the paths at which the new kinds will be served. */
export function applyCrds(client: KubeClient, crds: readonly Manifest[]): Promise<string[]> {
  return Promise.all(
    crds.map(async (crd) => {
      await client.apply(CRD, crd, { metadataOnly: true, force: true });
      const spec = crd.spec as { group: string; names: { plural: string }; versions: { name: string }[] };
      return `/apis/${spec.group}/${spec.versions[0]?.name}/${spec.names.plural}`;
    }),
  );
}
