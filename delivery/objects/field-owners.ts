import type { Kind, ManagedFieldsEntry, Manifest } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { mergeValues, type Values } from '../../planning/values.js';

/** The `helm` binary always writes under this name, so a bundle can move between it and our own apply. */
export const FIELD_MANAGER = 'helm';

const isOurs = ({ manager, subresource }: ManagedFieldsEntry) =>
  !subresource && (manager === FIELD_MANAGER || manager === 'fleetagent');

/** Under Fleet's name, or as a plain update, a field would stay on the object after the manifest dropped it. */
export function needsConversion({ metadata }: Manifest): boolean {
  const isLegacy = (entry: ManagedFieldsEntry) => entry.manager !== FIELD_MANAGER || entry.operation !== 'Apply';
  return metadata.managedFields?.some((entry) => isOurs(entry) && isLegacy(entry)) ?? false;
}

/** Moves those fields to our apply. It changes nothing else, and throws 409 if `live` is out of date. */
export function convertFieldOwners(
  client: KubeClient,
  kind: Kind<Manifest>,
  live: Manifest,
  signal: AbortSignal,
): Promise<Manifest> {
  const { managedFields = [], resourceVersion } = live.metadata;
  const ours = managedFields.filter(isOurs);
  const fieldsV1 = ours.reduce<Values>((all, entry) => mergeValues(all, entry.fieldsV1), {});
  const merged = { ...ours.at(-1), manager: FIELD_MANAGER, operation: 'Apply', fieldsV1 };
  const metadata = { resourceVersion, managedFields: [...managedFields.filter((entry) => !isOurs(entry)), merged] };
  return client.patch(kind, live.metadata, { metadata }, { fieldManager: FIELD_MANAGER, signal });
}
