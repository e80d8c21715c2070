import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../api/bundle-deployment.js';
import { messageOf } from '../api/errors.js';
import { LABEL } from '../api/keys.js';
import type { Log } from '../api/log.js';
import { keyOf, type Labels } from '../api/object.js';
import { hasCode } from '../kube/errors.js';
import { releaseText, type Pass } from './job.js';
import { inheritedReleases } from './release/inherited.js';
import { MARK } from './release/marks.js';
import type { Revision } from './release/store.js';
import { holdOn, isAboutToApply } from './siblings.js';
import { uninstall } from './uninstall.js';

/** One Cluster's share of the hub. */
export interface SweepScope extends Pick<Pass, 'placement'> {
  /** Where its BundleDeployments live. */
  readonly namespace: string;
  /** Fleet's releases name no Cluster. Those written from this time on count as this one's. */
  readonly inheritsSince?: string;
}

type Sweep = SweepScope & Omit<Pass, 'deployment'>;

async function removeIfOrphaned(sweep: Sweep, name: string, revision: Revision): Promise<'swept' | 'kept' | 'later'> {
  const { site, hub, namespace, signal } = sweep;
  const { marks } = (await site.releases.read(revision, revision.version, signal)) ?? {};
  if (!marks || (marks[MARK.deploymentNamespace] ?? namespace) !== namespace) return 'kept';
  const labels = { [LABEL.repoName]: marks[MARK.repo], [LABEL.bundleNamespace]: marks[MARK.bundleNamespace] } as Labels;
  const deployment: BundleDeployment = {
    metadata: { namespace, name, labels, deletionTimestamp: 'past' },
    status: { release: releaseText(revision) },
  };
  // A cluster that waits its turn for a new BundleDeployment keeps running what it has.
  if (hub.isTargeted?.(deployment) || !hub.windowOpen(deployment)) return 'later';
  if (holdOn(hub, deployment)?.brief === false) return 'later';
  if (await hub.client.get(BUNDLE_DEPLOYMENT, deployment.metadata, { metadataOnly: true, signal })) return 'kept';
  if (!(await hub.clusterStands(deployment, signal))) return 'kept';
  await uninstall({ ...sweep, deployment });
  return 'swept';
}

/**
 * Uninstalls the releases that this Cluster's BundleDeployments left behind. One that fails, or must wait,
 * stops no other, and makes the answer false: the sweep must be repeated.
 */
export async function sweepOrphans(sweep: Sweep, log: Log): Promise<boolean> {
  const { site, hub, namespace, placement, inheritsSince } = sweep;
  // A narrow credential is swept in the namespaces that are watched already.
  await site.releases.watchAll().catch((error: unknown) => hasCode(error, 403) || Promise.reject(error));
  const revisions = site.releases.find('cluster', placement.identity).sort((a, b) => a.version - b.version);
  const labelled = new Map(revisions.map((found) => [found.secret.labels?.[LABEL.bundleName], found]));
  const inherited = inheritsSince ? await inheritedReleases(sweep, namespace, inheritsSince) : [];
  // Nothing says which repository those came from, so any deployment may be about to adopt their objects.
  let complete = inherited.length === 0 || !hub.deploymentsIn(namespace).some(isAboutToApply);
  for (const [name, revision] of [...labelled, ...(complete ? inherited : [])]) {
    if (!name || hub.deployment({ namespace, name })) continue;
    const fields = { deployment: `${namespace}/${name}`, release: keyOf(revision) };
    try {
      const outcome = await removeIfOrphaned(sweep, name, revision);
      if (outcome === 'later') complete = false;
      if (outcome === 'swept') log.info(fields, 'swept an orphaned release');
    } catch (error) {
      log.warn({ ...fields, error: messageOf(error) }, 'an orphaned release could not be removed');
      complete = false;
    }
  }
  return complete;
}
