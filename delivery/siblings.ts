import type { BundleDeployment } from '../api/bundle-deployment.js';
import { findCondition } from '../api/conditions.js';
import { CONDITION, LABEL } from '../api/keys.js';
import { byName } from '../api/order.js';
import type { Hub } from './hub.js';

const labelOf = ({ metadata }: BundleDeployment, label: string) => metadata.labels?.[label];
const deployedOf = ({ status }: BundleDeployment) => findCondition(status?.conditions, CONDITION.deployed);

/** How a conflict names the bundle in its way. That bundle looks for these words before it deletes anything. */
export const heldBy = (name: string): string => `belongs to bundle ${name};`;

export function isLive(deployment: BundleDeployment | undefined): deployment is BundleDeployment {
  return Boolean(deployment && !deployment.metadata.deletionTimestamp);
}

/** The BundleDeployments of the same cluster that are not being removed. That may include this one. */
export function liveBeside(hub: Pick<Hub, 'deploymentsIn'>, { metadata }: BundleDeployment): BundleDeployment[] {
  return hub.deploymentsIn(metadata.namespace ?? '').filter(isLive);
}

function isTried({ spec, status }: BundleDeployment): boolean {
  return [status?.appliedDeploymentID, status?.attemptedDeploymentID].includes(spec?.deploymentID);
}

function sameRepo(a: BundleDeployment, b: BundleDeployment): boolean {
  const same = (label: string) => labelOf(a, label) === labelOf(b, label);
  return labelOf(a, LABEL.repoName) !== undefined && same(LABEL.repoName) && same(LABEL.bundleNamespace);
}

/** Whether `other`, from the same repository, has a change that it has yet to attempt. */
export function lagsBehind(other: BundleDeployment, deployment: BundleDeployment): boolean {
  if (!sameRepo(other, deployment)) return false;
  const { deploymentID, stagedDeploymentID = deploymentID } = other.spec ?? {};
  return stagedDeploymentID !== deploymentID || !isTried(other) || deployedOf(other)?.reason === 'Waiting';
}

export function isAboutToApply(deployment: BundleDeployment): boolean {
  const { deploymentID, paused, offSchedule } = deployment.spec ?? {};
  return Boolean(deploymentID) && !paused && !offSchedule && !isTried(deployment);
}

export interface Hold {
  readonly message: string;
  /** Nothing ties the two bundles together, so the wait must be a short one. */
  readonly brief: boolean;
}

/** Why a deployment should delete nothing just now: a sibling may be about to adopt what it no longer wants. */
export function holdOn(hub: Hub, deployment: BundleDeployment): Hold | undefined {
  const siblings = liveBeside(hub, deployment).filter((other) => other.metadata.name !== deployment.metadata.name);
  const related = siblings.filter((other) => lagsBehind(other, deployment));
  const wantsOurs = (other: BundleDeployment) => deployedOf(other)?.message?.includes(heldBy(deployment.metadata.name));
  const holders = related.length > 0 ? related : siblings.filter((other) => isAboutToApply(other) || wantsOurs(other));
  const coming = related.length > 0 ? undefined : hub.incoming?.(deployment);
  const name = coming ?? holders.sort(byName)[0]?.metadata.name;
  const message = `waiting for bundle ${name}, which may take over objects that this one no longer has`;
  return name ? { message, brief: related.length === 0 && !coming } : undefined;
}
