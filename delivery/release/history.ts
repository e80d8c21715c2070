import type { Job, Pass } from '../job.js';
import { objectKey, type ObjectId } from '../objects/identity.js';
import { placesOf, slotsOf, type Place, type Slot } from '../objects/slots.js';
import type { Site } from '../site.js';
import type { Release, Revision } from './store.js';

const DEFAULT_MAX_HISTORY = 2;

/** The revisions whose objects may be on the cluster: the last one that was deployed, and any after it. Oldest first. */
export async function activeReleases({ site, signal }: Pass, history: readonly Revision[]): Promise<Release[]> {
  const deployed = history.findIndex(({ status }) => status === 'deployed');
  const active = history.slice(Math.max(0, deployed)).filter(({ status }) => status !== 'superseded');
  const wanted = active.length > 0 ? active : history.slice(-1);
  const read = await Promise.all(wanted.map((revision) => site.releases.read(revision, revision.version, signal)));
  return read.filter((release) => release !== undefined);
}

/** Every object that the releases name. Where they disagree about one, the newest manifest counts. */
export async function inventoryOf({ discovery }: Site, releases: readonly Release[]): Promise<(Place | Slot)[]> {
  const inventory = new Map<string, Place | Slot>();
  for (const { manifest, leftovers, namespace } of releases) {
    for (const place of await placesOf(discovery, leftovers)) inventory.set(place.key, place);
    for (const slot of await slotsOf(discovery, manifest.objects, namespace)) inventory.set(slot.key, slot);
  }
  return [...inventory.values()];
}

export function distinct(ids: readonly ObjectId[]): ObjectId[] {
  return [...new Map(ids.map((id) => [objectKey(id), id])).values()];
}

/**
 * Drops the oldest records past the limit, and marks as superseded those that `newest` has replaced. That is safe at
 * any moment, because each record lists what is left over from those before it.
 */
export async function tidyHistory(job: Job, newest: Release): Promise<void> {
  const { releases } = job.site;
  const older = (await releases.history(newest)).filter(({ version }) => version < newest.version);
  const succeeded = newest.status === 'deployed';
  const running = succeeded ? undefined : older.findLast(({ status }) => status === 'deployed');
  const spare = older.filter((revision) => revision !== running);
  const { maxHistory = 0 } = job.options.helm ?? {};
  const room = (maxHistory > 0 ? maxHistory : DEFAULT_MAX_HISTORY) - (running ? 2 : 1);
  const dropped = spare.splice(0, Math.max(0, spare.length - room));
  const replaced = spare.filter(({ status }) => status.startsWith('pending') || (succeeded && status === 'deployed'));
  await Promise.all([
    ...dropped.map((revision) => releases.delete(job, revision)),
    ...replaced.map((old) => releases.setStatus(job, old, old.status === 'deployed' ? 'superseded' : 'failed')),
  ]);
}
