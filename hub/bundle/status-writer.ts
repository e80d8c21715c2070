import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { keyOf } from '../../api/object.js';
import type { RolloutStatus } from '../../api/rollout.js';
import { recordEvent } from '../../kube/events.js';
import { sameJson, updateStatus } from '../../kube/update.js';
import { memoryOf } from '../../planning/rollout/lifecycle.js';
import type { Hub } from '../hub.js';
import { withProjection, type Projection } from './status.js';
import { transitions } from './transitions.js';

/**
 * Writes a projection, and with it the rollout memory if that is given. Both were worked out from `basis`, so nothing
 * is written if the live Bundle has since got another spec or memory, as by an approval. Returns whether it was stored.
 */
export async function storeStatus(
  hub: Hub,
  basis: Bundle,
  projection: Projection,
  memory?: RolloutStatus,
  signal = hub.signal,
): Promise<boolean> {
  let before: Bundle | undefined;
  const edit = (current: Bundle) => {
    const same =
      current.metadata.generation === basis.metadata.generation &&
      sameJson(memoryOf(current.status), memoryOf(basis.status));
    before = same ? current : undefined;
    if (!same) hub.bundles.record(current);
    return same ? { ...withProjection(current.status, projection), ...(memory && memoryOf(memory)) } : current.status;
  };
  const cached = hub.bundles.get(basis.metadata);
  const after = await updateStatus(
    hub.client,
    BUNDLE,
    cached && cached.metadata.uid === basis.metadata.uid ? cached : basis,
    edit,
    { signal },
  );
  if (!after) await hub.bundles.refresh(basis.metadata, signal);
  if (!after || !before) return false;
  for (const note of transitions(before.status, after.status)) {
    hub.log.info({ bundle: keyOf(after.metadata), reason: note.reason }, note.message);
    void recordEvent(hub.client, BUNDLE, after, note);
  }
  return true;
}
