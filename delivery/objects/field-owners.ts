import { ANNOTATION } from '../../api/keys.js';
import { AGENT_BUNDLE_PREFIX } from '../../api/names.js';
import type { Kind, ManagedFieldsEntry, Manifest } from '../../api/object.js';
import { setIdOf } from '../../bundles/render/stamp.js';
import type { KubeClient } from '../../kube/client.js';
import { mergeValues, type Values } from '../../planning/values.js';

/** The `helm` binary always writes under this name, so a bundle can move between it and our own apply. */
export const FIELD_MANAGER = 'helm';

const MANAGERS = [FIELD_MANAGER, 'fleetagent'];
/** An agent is first installed by `kubectl apply`, which would otherwise keep every setting of that day for ever. */
const AGENT_MANAGERS = [...MANAGERS, 'kubectl', 'kubectl-client-side-apply'];
const AGENT_SET = setIdOf(AGENT_BUNDLE_PREFIX);

function oursOn({ metadata }: Manifest): (entry: ManagedFieldsEntry) => boolean {
  const managers = metadata.annotations?.[ANNOTATION.setId]?.startsWith(AGENT_SET) ? AGENT_MANAGERS : MANAGERS;
  return ({ manager = '', subresource }) => !subresource && managers.includes(manager);
}

/** Under Fleet's name, or as a plain update, a field would stay on the object after the manifest dropped it. */
export function needsConversion(live: Manifest): boolean {
  const isOurs = oursOn(live);
  const isLegacy = (entry: ManagedFieldsEntry) => entry.manager !== FIELD_MANAGER || entry.operation !== 'Apply';
  return live.metadata.managedFields?.some((entry) => isOurs(entry) && isLegacy(entry)) ?? false;
}

/** Moves those fields to our apply. It changes nothing else, and throws 409 if `live` is out of date. */
export function convertFieldOwners(
  client: KubeClient,
  kind: Kind<Manifest>,
  live: Manifest,
  signal: AbortSignal,
): Promise<Manifest> {
  const { managedFields = [], resourceVersion } = live.metadata;
  const isOurs = oursOn(live);
  const ours = managedFields.filter(isOurs);
  const fieldsV1 = ours.reduce<Values>((all, entry) => mergeValues(all, entry.fieldsV1), {});
  const merged = { ...ours.at(-1), manager: FIELD_MANAGER, operation: 'Apply', fieldsV1 };
  const metadata = { resourceVersion, managedFields: [...managedFields.filter((entry) => !isOurs(entry)), merged] };
  return client.patch(kind, live.metadata, { metadata }, { fieldManager: FIELD_MANAGER, signal });
}
