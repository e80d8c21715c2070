import { BUNDLE_DEPLOYMENT, type BundleDeployment, type BundleDeploymentStatus } from '../api/bundle-deployment.js';
import { CONDITION } from '../api/keys.js';
import { keyOf } from '../api/object.js';
import type { Trial } from './trial.js';

const RETRY_MS = 200;

export function appliedStatus({ spec }: BundleDeployment): BundleDeploymentStatus {
  const types = [CONDITION.deployed, CONDITION.installed, CONDITION.monitored, CONDITION.ready];
  return {
    appliedDeploymentID: spec?.deploymentID,
    ready: true,
    nonModified: true,
    display: { deployed: 'True', monitored: 'True', state: 'Ready' },
    conditions: types.map((type) => ({ type, status: 'True' })),
  };
}

/** Keeps only what the stand-ins and the scenarios read. */
function trim({ metadata, spec, status }: BundleDeployment): BundleDeployment {
  const { namespace, name, resourceVersion } = metadata;
  return {
    metadata: { namespace, name, resourceVersion },
    spec: { deploymentID: spec?.deploymentID },
    status: { appliedDeploymentID: status?.appliedDeploymentID },
  };
}

/** Agents without clusters: each reports whatever it is given as applied and ready, at once and in one write. */
export async function startStandInAgents(trial: Trial) {
  const cache = await trial.watch(trial.hub, BUNDLE_DEPLOYMENT, { transform: trim });
  const reporting = new Set<string>();
  const applied = cache.index(({ status }) => status?.appliedDeploymentID?.split(':')[0]);
  let stopped = false;

  function report(key: string): void {
    const deployment = cache.get(key);
    const wanted = deployment?.spec?.deploymentID;
    if (stopped || !wanted || wanted === deployment.status?.appliedDeploymentID || reporting.has(key)) return;
    const again = () => reporting.delete(key) && report(key);
    reporting.add(key);
    trial.hub
      .patch(BUNDLE_DEPLOYMENT, deployment.metadata, { status: appliedStatus(deployment) }, { subresource: 'status' })
      .then(again, () => setTimeout(again, RETRY_MS));
  }

  cache.onChange((deployment) => deployment && report(keyOf(deployment.metadata)));
  for (const { metadata } of cache.list()) report(keyOf(metadata));
  const stop = () => {
    stopped = true;
    cache.stop();
  };
  trial.sandbox.onStop(() => Promise.resolve(stop()));
  return {
    stop,
    inNamespace: cache.index(({ metadata }) => metadata.namespace),
    /** How many clusters run the Content of this name. */
    running: (content: string) => applied(content).length,
  };
}
