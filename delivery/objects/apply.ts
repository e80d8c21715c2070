import type { Manifest } from '../../api/object.js';
import { isConflict, isNotFound } from '../../kube/errors.js';
import { assertNotOvertaken } from '../hand-over.js';
import type { Job } from '../job.js';
import { assertMayTake } from '../ownership.js';
import { convertFieldOwners, FIELD_MANAGER, needsConversion } from './field-owners.js';
import { intentOf } from './intent.js';
import type { Slot } from './slots.js';

/** An apply creates a missing object whatever version it names, and no existing object has this one. */
const ONLY_IF_ABSENT = { uid: undefined, resourceVersion: '1' };
const MAX_ATTEMPTS = 5;

/**
 * Applies one object in a single request when the cache is right. Each write has a precondition, so an object is
 * changed only in a state whose owner was checked. `adjust` edits the body once the live object is known.
 */
export async function applyObject(
  job: Job,
  slot: Slot,
  adjust: (intent: Manifest, live: Manifest) => Manifest = (intent) => intent,
): Promise<Manifest> {
  const { site, actor, signal } = job;
  const kind = slot.served!;
  const intent = intentOf(slot.object, slot, job.release);
  const options = { fieldManager: FIELD_MANAGER, fieldValidation: 'Strict', force: true, signal } as const;
  let live = site.live.cached(slot);
  for (let attempt = 1; ; attempt++) {
    await assertNotOvertaken(job, attempt > 1);
    try {
      if (live) await assertMayTake(job, slot, live);
      if (live && needsConversion(live)) live = await convertFieldOwners(actor.client, kind, live, signal);
      const body = live ? adjust(intent, live) : intent;
      const { uid, resourceVersion } = live?.metadata ?? ONLY_IF_ABSENT;
      // An object whose status never rests would fail a version check every time.
      const precondition = live && attempt > 2 ? { uid } : { resourceVersion };
      const written = await actor.client.apply(
        kind,
        { ...body, metadata: { ...body.metadata, ...precondition } },
        options,
      );
      site.live.record(slot, written);
      return written;
    } catch (error) {
      if (isNotFound(error)) site.discovery.forget(kind.apiVersion);
      if (!isConflict(error) || attempt === MAX_ATTEMPTS) throw error;
    }
    live = await site.live.read(slot, signal);
  }
}
