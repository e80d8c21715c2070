import { ANNOTATION } from '../../api/keys.js';
import { Blocked } from '../blocked.js';
import type { Pass } from '../job.js';
import { MARK } from './marks.js';
import type { Release } from './store.js';

/**
 * Throws if the BundleDeployment is from an earlier rollout than the one that it has already brought to the cluster.
 * Only a restored hub says that, and obeying it would prune all that was added since. A rollback is no such case.
 */
export function assertNoSetback({ deployment: { metadata, spec } }: Pass, latest: Release | undefined): void {
  const { marks = {} } = latest ?? {};
  if (marks[MARK.deploymentNamespace] !== metadata.namespace || marks[ANNOTATION.bundleId] !== metadata.name) return;
  if (marks[MARK.deploymentID] === spec?.deploymentID) return;
  const reached = marks[ANNOTATION.rolloutStarted] ?? '';
  const asked = metadata.annotations?.[ANNOTATION.rolloutStarted] ?? metadata.creationTimestamp ?? '';
  if (Date.parse(asked) < Date.parse(reached)) {
    throw new Blocked(
      `the cluster runs a rollout of ${reached}, which the hub has lost, as in a restore; apply the Bundle as it should be, or raise its forceSyncGeneration to go back`,
      { reason: 'Waiting' },
    );
  }
}
