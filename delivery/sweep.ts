import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../api/bundle-deployment.js';
import { CLUSTER, type Cluster, type PendingUninstall } from '../api/cluster.js';
import { messageOf } from '../api/errors.js';
import { LABEL } from '../api/keys.js';
import type { Log } from '../api/log.js';
import { AGENT_BUNDLE_PREFIX } from '../api/names.js';
import { keyOf, type Labels } from '../api/object.js';
import { recordOrNone } from '../api/records.js';
import { hasCode, isConflict } from '../kube/errors.js';
import { mergePatch } from '../kube/update.js';
import { releaseText, type Pass } from './job.js';
import { inheritedReleases } from './release/inherited.js';
import { MARK } from './release/marks.js';
import type { Revision } from './release/store.js';
import { holdOn, isAboutToApply, isLive } from './siblings.js';
import { uninstall } from './uninstall.js';

/** One Cluster's share of the hub. */
export interface SweepScope extends Pick<Pass, 'placement'> {
  /** Its status says what to uninstall, and is told what came of it. */
  readonly cluster: Cluster;
  /** Where its BundleDeployments live. */
  readonly namespace: string;
  /** Fleet's releases name no Cluster. Those written from this time on count as this one's. */
  readonly inheritsSince?: string;
}

interface Sweep extends SweepScope, Omit<Pass, 'deployment'> {
  /** Whether a BundleDeployment of this name is being worked on, and so may yet write a release. */
  readonly isBusy: (name: string) => boolean;
}

/** `kept` is a release that someone else answers for. */
type Fate = 'swept' | 'kept' | 'later' | 'unclaimed';

const MAX_UNCLAIMED = 1000;

async function settle(sweep: Sweep, name: string, revision: Revision, order?: PendingUninstall): Promise<Fate> {
  const { site, hub, namespace, signal } = sweep;
  const { marks } = (await site.releases.read(revision, revision.version, signal)) ?? {};
  if (!marks || (marks[MARK.deploymentNamespace] ?? namespace) !== namespace) return 'kept';
  const labels = { [LABEL.repoName]: marks[MARK.repo], [LABEL.bundleNamespace]: marks[MARK.bundleNamespace] } as Labels;
  const deployment: BundleDeployment = {
    metadata: { namespace, name, labels, deletionTimestamp: order?.deletedAt },
    spec: { options: { keepResources: order?.keepResources } },
    status: { release: releaseText(revision) },
  };
  // A cluster that waits its turn for a new BundleDeployment keeps running what it has.
  if (hub.isTargeted?.(deployment)) return 'later';
  // A restored hub can hold an order that was meant for an earlier release of this name.
  const since = marks[MARK.deploymentCreated] ?? revision.secret.creationTimestamp ?? '';
  if (!order?.deletedAt || order.deletedAt < since) return 'unclaimed';
  if (!hub.windowOpen(deployment) || holdOn(hub, deployment)?.brief === false) return 'later';
  if (await hub.client.get(BUNDLE_DEPLOYMENT, deployment.metadata, { metadataOnly: true, signal })) return 'later';
  if (!(await hub.clusterStands(deployment, signal))) return 'later';
  await uninstall({ ...sweep, deployment });
  return 'swept';
}

/** Whether an order has nothing left to do, because its release is gone or a new BundleDeployment has taken it up. */
async function isSpent({ hub, namespace, signal }: Sweep, name: string, gone: boolean): Promise<boolean> {
  if (!hub.deployment({ namespace, name })) return gone;
  return isLive(await hub.client.get(BUNDLE_DEPLOYMENT, { namespace, name }, { metadataOnly: true, signal }));
}

/** It fails with 409 if the Cluster has changed since the sweep began, so that no new order is struck off. */
async function report({ hub, cluster, signal }: Sweep, spent: Set<string>, unclaimed: [string, string][]) {
  const { metadata, status = {} } = cluster;
  const patch = mergePatch(status, {
    ...status,
    pendingUninstalls: recordOrNone(
      Object.entries(status.pendingUninstalls ?? {}).filter(([name]) => !spent.has(name)),
    ),
    unclaimedReleases: recordOrNone(unclaimed.sort().slice(0, MAX_UNCLAIMED)),
  });
  if (!patch) return;
  const body = { metadata: { resourceVersion: metadata.resourceVersion }, status: patch };
  await hub.client.patch(CLUSTER, metadata, body, { subresource: 'status', signal });
}

/**
 * Deals with this Cluster's releases that have no BundleDeployment. It uninstalls those that the hub has ordered it to.
 * The rest it only reports, since a hub that was restored from a snapshot lacks BundleDeployments that nobody deleted.
 * One that fails, or must wait, stops no other, and makes the answer false: the sweep must be repeated.
 */
export async function sweepOrphans(sweep: Sweep, log: Log): Promise<boolean> {
  const { site, hub, cluster, namespace, placement, inheritsSince } = sweep;
  const orders = new Map(Object.entries(cluster.status?.pendingUninstalls ?? {}));
  const busy = new Set([...orders.keys()].filter(sweep.isBusy));
  // A narrow credential is swept in the namespaces that are watched already.
  const seesAll = await site.releases.watchAll().then(
    () => true,
    (error: unknown) => (hasCode(error, 403) ? false : Promise.reject(error)),
  );
  const revisions = site.releases.find('cluster', placement.identity).sort((a, b) => a.version - b.version);
  const labelled = new Map(revisions.map((found) => [found.secret.labels?.[LABEL.bundleName], found]));
  const inherited = inheritsSince ? await inheritedReleases(sweep, namespace, inheritsSince, orders) : [];
  // Nothing says which repository those came from, so any deployment may be about to adopt their objects.
  const adopting = new Set(hub.deploymentsIn(namespace).some(isAboutToApply) ? inherited.map(([, one]) => one) : []);

  const fates = new Map<string, Fate>();
  const unclaimed: [string, string][] = [];
  for (const [name, revision] of [...labelled, ...inherited]) {
    if (!name || name.startsWith(AGENT_BUNDLE_PREFIX) || hub.deployment({ namespace, name })) continue;
    const fields = { deployment: `${namespace}/${name}`, release: keyOf(revision) };
    let fate: Fate = 'later';
    try {
      if (!adopting.has(revision) && !sweep.isBusy(name)) fate = await settle(sweep, name, revision, orders.get(name));
      if (fate === 'swept') log.info(fields, 'swept an orphaned release');
      if (fate === 'later' && orders.has(name)) log.info(fields, 'an orphaned release waits to be uninstalled');
      if (fate === 'unclaimed') log.warn(fields, 'no Bundle claims this release, and none removed it, so it is kept');
    } catch (error) {
      log.warn({ ...fields, error: messageOf(error) }, 'an orphaned release could not be removed');
    }
    if (fate === 'unclaimed') unclaimed.push([name, fields.release]);
    if (fates.get(name) !== 'later') fates.set(name, fate);
  }

  const spent = new Set<string>();
  for (const name of orders.keys()) {
    const gone = fates.has(name) ? fates.get(name) !== 'later' : seesAll && !busy.has(name);
    if (await isSpent(sweep, name, gone)) spent.add(name);
  }
  const reported = await report(sweep, spent, unclaimed).then(
    () => true,
    (error: unknown) => (isConflict(error) ? false : Promise.reject(error)),
  );
  const awaited = [...orders.keys()].some(
    (name) => !spent.has(name) && (seesAll || hub.deployment({ namespace, name })),
  );
  return reported && !awaited && ![...fates.values()].includes('later');
}
