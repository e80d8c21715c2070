import type { Manifest } from '../../api/object.js';
import { inInstallOrder } from '../../bundles/render/order.js';
import { isConflict } from '../../kube/errors.js';
import { assertNotOvertaken } from '../hand-over.js';
import type { Job } from '../job.js';
import { isNamespaceInUse } from '../namespace.js';
import { belongsTo, groupKindOf, isKept, type ReleaseRef } from './identity.js';
import type { Place, Slot } from './slots.js';
import { forEachPlace, stagesOf } from './stages.js';

const MAX_ATTEMPTS = 10;

export function isRemovable(release: ReleaseRef, live: Manifest | undefined, desired?: Manifest): live is Manifest {
  return Boolean(live && belongsTo(release, live, desired) && !isKept(live) && !live.metadata.deletionTimestamp);
}

/** The preconditions make the server confirm the very state in which the object was found to be ours. */
async function removeObject(job: Job, place: Place | Slot): Promise<void> {
  const { site, actor, release, signal } = job;
  const desired = 'object' in place ? place.object : undefined;
  if (!place.served || isKept(desired)) return;
  // Deleting a namespace would take with it the releases that live there.
  if (groupKindOf(place) === '/Namespace' && isNamespaceInUse(job, place.name)) return;
  let live = site.live.cached(place) ?? (await site.live.read(place, signal));
  for (let attempt = 1; isRemovable(release, live, desired); attempt++) {
    const { uid, resourceVersion } = live.metadata;
    await assertNotOvertaken(job, attempt > 1);
    try {
      await actor.client.delete(place.served, place, { uid, resourceVersion, signal });
      return;
    } catch (error) {
      if (!isConflict(error) || attempt === MAX_ATTEMPTS) throw error;
    }
    live = await site.live.read(place, signal);
  }
}

/** Deletes, in the reverse of install order, those objects that the job's release still owns and is not told to keep. */
export async function removeObjects(job: Job, places: readonly (Place | Slot)[]): Promise<void> {
  for (const stage of stagesOf(inInstallOrder(places)).reverse()) {
    await forEachPlace(stage, (place) => removeObject(job, place));
  }
}
