import type { BundleDeployment } from '../api/bundle-deployment.js';
import { ANNOTATION } from '../api/keys.js';
import { keyOf, type Manifest } from '../api/object.js';
import { Blocked } from './blocked.js';
import { wantedRelease, type Job, type Pass } from './job.js';
import { CREATED_BY } from './namespace.js';
import {
  belongsTo,
  describeObject,
  releaseHolding,
  sameRelease,
  setHashOf,
  type ReleaseRef,
} from './objects/identity.js';
import { slotsOf, type Slot } from './objects/slots.js';
import { MARK } from './release/marks.js';
import type { Release } from './release/store.js';
import { heldBy, isAboutToApply, isLive, lagsBehind } from './siblings.js';

const REMEDY = 'or set helm.takeOwnership to adopt it';

/** Whose release a record says it is: this deployment's, another live one's, nobody's, or a stranger's. */
export function ownerOf(
  { hub, deployment, placement }: Pass,
  { marks }: Release,
): 'us' | 'nobody' | 'stranger' | BundleDeployment {
  const name = marks[ANNOTATION.bundleId];
  if (!name || marks[ANNOTATION.agentNamespace] !== placement.agentNamespace) return 'stranger';
  const { namespace: home } = deployment.metadata;
  const namespace = marks[MARK.deploymentNamespace] ?? home;
  const sameName = name === deployment.metadata.name;
  if (sameName && namespace === home) return 'us';
  const owner = hub.deployment({ namespace, name });
  if (isLive(owner)) return owner;
  // A cluster that is registered again under another name keeps its releases.
  return sameName ? 'us' : namespace === home ? 'nobody' : 'stranger';
}

function progressOf(owner: BundleDeployment | undefined): string {
  const { metadata, status } = owner ?? {};
  const tried = [status?.appliedDeploymentID, status?.attemptedDeploymentID];
  return [metadata?.generation, metadata?.deletionTimestamp, ...tried].join();
}

/** While the owner has a change coming, which may well be the other half of a move, the clash is only a wait. */
function clash({ hub, deployment }: Job, what: string, owner: BundleDeployment): Blocked {
  const moving = isAboutToApply(owner) || lagsBehind(owner, deployment);
  const advice = moving ? 'waiting for that bundle to be updated' : `remove it from one of the two bundles, ${REMEDY}`;
  return new Blocked(`${what} ${heldBy(owner.metadata.name)} ${advice}`, {
    reason: moving ? 'Waiting' : 'Conflict',
    stillSo: () => progressOf(hub.deployment(owner.metadata)) === progressOf(owner),
  });
}

/** Throws unless the job may write the next revision of the release that `latest` is the newest record of. */
export function assertMayUpgrade(job: Job, latest: Release | undefined): void {
  if (!latest || latest.status === 'uninstalled' || job.options.helm?.takeOwnership) return;
  const what = `Helm release ${keyOf(latest)}`;
  const owner = ownerOf(job, latest);
  if (owner === 'stranger') {
    const message = `${what} was installed by someone else; choose another helm.releaseName, ${REMEDY}`;
    throw new Blocked(message, { reason: 'Conflict' });
  }
  if (typeof owner === 'string' || !sameRelease(wantedRelease(owner), latest)) return;
  // Two Clusters that are one and the same ask for the same thing.
  const twin = owner.metadata.name === job.deployment.metadata.name;
  if (!twin || owner.spec?.deploymentID !== job.deployment.spec?.deploymentID) throw clash(job, what, owner);
}

const wantedKeys = new WeakMap<Release, Promise<Set<string>>>();

async function newestOf({ site, signal }: Job, release: ReleaseRef): Promise<Release | undefined> {
  if (!release.namespace) return undefined;
  const cached = await site.releases.history(release);
  const newest = (cached.length > 0 ? cached : await site.releases.history(release, { signal })).at(-1);
  return newest && site.releases.read(release, newest.version, signal);
}

async function lists({ site }: Job, release: Release, slot: Slot): Promise<boolean> {
  let keys = await wantedKeys.get(release)?.catch(() => undefined);
  if (!keys) {
    const found = slotsOf(site.discovery, release.manifest.objects, release.namespace);
    const pending = found.then((slots) => new Set(slots.map(({ key }) => key)));
    wantedKeys.set(release, pending);
    keys = await pending;
  }
  return keys.has(slot.key);
}

/** Throws unless the job may write to an existing object: it is ours, or the bundle that made it has let it go. */
export async function assertMayTake(job: Job, slot: Slot, live: Manifest): Promise<void> {
  if (belongsTo(job.release, live, slot.object) || job.options.helm?.takeOwnership) return;
  const what = describeObject(slot);
  const holder = releaseHolding(live);
  if (!holder && slot.kind === 'Namespace' && live.metadata.annotations?.[CREATED_BY]) return;

  const newest = holder && (await newestOf(job, holder));
  // An object that a bundle left behind on purpose has outlived its record.
  const owner = newest ? ownerOf(job, newest) : holder && setHashOf(live) ? 'nobody' : 'stranger';
  if (owner === 'stranger') {
    const whose = holder ? `belongs to Helm release ${keyOf(holder)}` : 'already exists and belongs to no bundle';
    throw new Blocked(`${what} ${whose}; delete it, ${REMEDY}`, { reason: 'Conflict' });
  }
  if (typeof owner !== 'string' && newest && (await lists(job, newest, slot))) throw clash(job, what, owner);
}
