import { InputError } from '../../api/errors.js';
import type { Manifest } from '../../api/object.js';
import type { Values } from '../../planning/values.js';
import { copyIds, writeCopies } from '../copies.js';
import { releaseText, type Job } from '../job.js';
import { labelNamespace } from '../namespace.js';
import { describeObject, isKept, type ObjectId } from '../objects/identity.js';
import { isRemovable } from '../objects/remove.js';
import { idOf, type Place, type Slot } from '../objects/slots.js';
import { distinct, inventoryOf } from '../release/history.js';
import { MARK } from '../release/marks.js';
import type { Release } from '../release/store.js';

/** What both ways of deploying start from. */
export interface Plan {
  readonly values: Values | undefined;
  readonly copies: readonly Manifest[];
  /** The revisions that may have objects on the cluster, oldest first. */
  readonly active: readonly Release[];
  readonly nextVersion: number;
}

/** The objects of `releases` that are still ours to prune, apart from those in `wanted`. */
export async function leftoversOf(
  job: Job,
  releases: readonly Release[],
  wanted: readonly Place[],
): Promise<ObjectId[]> {
  const keys = new Set(wanted.map(({ key }) => key));
  const dropped = (await inventoryOf(job.site, releases)).filter(({ key }) => !keys.has(key));
  await job.site.live.open(dropped);
  // What a manifest lists may be too new for the cache, so only older leftovers are dropped for being absent.
  return dropped
    .filter((place) =>
      'object' in place ? !isKept(place.object) : isRemovable(job.release, job.site.live.cached(place)),
    )
    .map(idOf);
}

/** The copies that a new record must list: the wanted ones, and earlier ones that are not known to be gone. */
export function copiesToRecord({ deployment }: Job, { active }: Plan): ObjectId[] {
  // A deployment that ran to the end has removed the copies that it no longer wanted.
  const earlier = active.flatMap((release) =>
    release.copies.filter(({ stale }) => !stale || releaseText(release) !== deployment.status?.release),
  );
  return distinct([...earlier.map((id) => ({ ...id, stale: true })), ...copyIds(deployment)]);
}

export function assertWithinNamespace({ options }: Job, slots: readonly Slot[]): void {
  const outside = options.namespace ? slots.find(({ namespace }) => namespace === undefined) : undefined;
  if (!outside) return;
  throw new InputError(
    `${describeObject(outside)} is cluster-scoped, but the bundle is confined to namespace ${options.namespace}; use defaultNamespace instead of namespace`,
  );
}

/** What must be in the namespace before the first pod starts. */
export async function furnishNamespace(job: Job, { active, copies }: Plan): Promise<void> {
  await labelNamespace(
    job,
    active.some(({ marks }) => marks[MARK.labelsNamespace]),
  );
  await writeCopies(job, copies);
}
