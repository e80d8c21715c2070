import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { keyOf } from '../../api/object.js';
import { sameJson, updateStatus } from '../../kube/update.js';
import { deploymentDisplay } from '../../planning/deployment-state.js';
import { debounceKeys } from '../debounce.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';

/**
 * Fills in `status.display` of agents' BundleDeployments. Our own delivery writes it along with the rest of the status,
 * but Fleet's agent leaves it to the hub, and no agent that is offline can show a change of spec.
 */
export function startDeploymentDisplay(hub: Hub): void {
  const { client, log, signal } = hub;

  function isStale(deployment: BundleDeployment): boolean {
    const { metadata, status } = deployment;
    if (!status || metadata.deletionTimestamp || !hub.owns(deployment)) return false;
    if (hub.members.living(metadata.namespace ?? '')?.mode !== 'Agent') return false;
    return !sameJson(status.display, deploymentDisplay(deployment));
  }

  async function write(key: string): Promise<void> {
    const known = hub.deployments.get(key);
    if (!known || !isStale(known)) return;
    const statusOf = (current: BundleDeployment) => ({ ...current.status, display: deploymentDisplay(current) });
    await updateStatus(client, BUNDLE_DEPLOYMENT, known, statusOf, { signal });
  }

  const queue = new WorkQueue(write, { title: "writing a BundleDeployment's display", concurrency: 4, log, signal });
  const touch = debounceKeys((key) => queue.add(key));
  const review = (deployment: BundleDeployment | undefined) =>
    deployment && isStale(deployment) && touch(keyOf(deployment.metadata));

  hub.deployments.list().forEach(review);
  hub.deployments.onChange(review);
  hub.members.onChange((next, previous) => {
    const arrived = next?.mode !== previous?.mode || next?.namespace !== previous?.namespace;
    if (arrived && next?.namespace) hub.deploymentsIn(next.namespace).forEach(review);
  });
}
