import type { BundleDeployment, BundleDeploymentStatus } from '../api/bundle-deployment.js';
import { findCondition, type Condition } from '../api/conditions.js';
import { CONDITION } from '../api/keys.js';
import type { BundleState } from '../api/status.js';
import { isUnreachable } from './delivery-mode.js';

/** What the viewer knows beyond the BundleDeployment itself. */
export interface Viewpoint {
  /** The ID that the Bundle wants there, which a held rollout has not written yet. Defaults to the live ID. */
  readonly desiredID?: string;
  /** From `isOffline`. Defaults to what the BundleDeployment's `Reachable` condition says. */
  readonly offline?: boolean;
}

type Deployment = Pick<BundleDeployment, 'metadata' | 'spec' | 'status'>;

export const OFFLINE_MESSAGE = 'the cluster is offline; waiting for it to return';

/** The `Deployed` condition, unless it is a failure of a revision that has since been replaced. */
function deployedCondition({ spec, status }: Deployment): Condition | undefined {
  const condition = findCondition(status?.conditions, CONDITION.deployed);
  const superseded = status?.attemptedDeploymentID && status.attemptedDeploymentID !== spec?.deploymentID;
  return superseded && condition?.status === 'False' ? undefined : condition;
}

/** What an offline cluster last reported may be long out of date, so it only ever counts as waiting. */
export function deploymentState(deployment: Deployment | undefined, view: Viewpoint = {}): BundleState {
  if (!deployment) return 'Pending';
  const { spec, status } = deployment;
  const wanted = view.desiredID ?? spec?.deploymentID ?? '';
  if (view.offline ?? isUnreachable(deployment)) return 'WaitApplied';
  if ((status?.appliedDeploymentID ?? '') !== wanted) {
    return deployedCondition(deployment)?.status === 'False' ? 'ErrApplied' : 'WaitApplied';
  }
  if (!status?.ready) return 'NotReady';
  if (wanted !== (spec?.stagedDeploymentID ?? '')) return 'OutOfSync';
  return status.nonModified ? 'Ready' : 'Modified';
}

/** Why the BundleDeployment is not ready, in the words of whoever delivers it; empty if they gave none. */
export function deploymentMessage(deployment: Deployment | undefined, view: Viewpoint = {}): string {
  if (!deployment) return '';
  const { spec, status } = deployment;
  const said = (type: string) => findCondition(status?.conditions, type)?.message ?? '';
  if (view.offline ?? isUnreachable(deployment)) {
    const cause = isUnreachable(deployment) && said(CONDITION.reachable);
    return cause ? `${OFFLINE_MESSAGE} (${cause})` : OFFLINE_MESSAGE;
  }
  const applied = status?.appliedDeploymentID === spec?.deploymentID;
  return deployedCondition(deployment)?.message || (applied && said(CONDITION.installed)) || said(CONDITION.monitored);
}

/** The `status.display` that belongs to the rest of this BundleDeployment. */
export function deploymentDisplay(
  deployment: Deployment,
  view: Viewpoint = {},
): NonNullable<BundleDeploymentStatus['display']> {
  const shown = (type: string) => {
    const condition = findCondition(deployment.status?.conditions, type);
    return condition?.reason === 'Error' ? `Error: ${condition.message ?? ''}` : condition?.status;
  };
  const deployed = shown(CONDITION.deployed);
  const monitored = shown(CONDITION.monitored);
  return { ...(deployed && { deployed }), ...(monitored && { monitored }), state: deploymentState(deployment, view) };
}
