import type { Manifest } from '../../api/object.js';
import type { Job } from '../job.js';
import { belongsTo } from '../objects/identity.js';
import { idOf, slotsOf, type Slot } from '../objects/slots.js';
import { forEachPlace } from '../objects/stages.js';
import { manifestOf } from './manifest.js';
import { MARK } from './marks.js';
import type { Release } from './store.js';

/**
 * Helm deletes by name whatever a record lists. This takes out of the record the objects that are no longer ours and,
 * given `wanted`, all but those; the record keeps them as leftovers. Returns the objects that it still lists.
 */
export async function disown(job: Job, release: Release, wanted?: readonly Manifest[]): Promise<Slot[]> {
  const { site, signal } = job;
  const slots = await slotsOf(site.discovery, release.manifest.objects, release.namespace);
  const wantedKeys =
    wanted && new Set((await slotsOf(site.discovery, wanted, release.namespace)).map(({ key }) => key));
  await site.live.open(slots);
  const dropped = new Set(slots.filter(({ key }) => wantedKeys && !wantedKeys.has(key)));
  await forEachPlace(slots, async (slot) => {
    const live = site.live.cached(slot) ?? (await site.live.read(slot, signal));
    if (live && !belongsTo(release, live, slot.object)) dropped.add(slot);
  });
  if (dropped.size === 0) return slots;

  const kept = slots.filter((slot) => !dropped.has(slot));
  const leftovers = JSON.stringify([...release.leftovers, ...[...dropped].map(idOf)]);
  await site.releases.rewrite(job, release, ({ chart, ...record }) => ({
    ...record,
    chart: {
      ...chart,
      metadata: { ...chart.metadata, annotations: { ...release.marks, [MARK.leftovers]: leftovers } },
    },
    manifest: manifestOf(kept.map(({ object }) => object)).text,
  }));
  return kept;
}
