import type { BundleDeployment } from '../api/bundle-deployment.js';
import { LABEL } from '../api/keys.js';
import type { Dependency } from '../api/options.js';
import { byName } from '../api/order.js';
import { deploymentState } from '../planning/deployment-state.js';
import { compileSelector, selectorQuery } from '../planning/selectors.js';
import { Blocked } from './blocked.js';
import type { Hub } from './hub.js';
import { isLive, liveBeside } from './siblings.js';

type Siblings = Pick<Hub, 'deployment' | 'deploymentsIn'>;

const acceptedBy = ({ acceptedStates }: Dependency) => (acceptedStates?.length ? acceptedStates : ['Ready']);

/** A selector never matches the bundle that it is written in. */
function matchesOf(hub: Siblings, deployment: BundleDeployment, { name, selector }: Dependency): BundleDeployment[] {
  const { namespace, labels } = deployment.metadata;
  const selected = selector ? compileSelector(selector, 'dependsOn.selector') : () => true;
  const atHome = ({ metadata }: BundleDeployment) =>
    metadata.labels?.[LABEL.bundleNamespace] === labels?.[LABEL.bundleNamespace];
  const candidates = name
    ? [hub.deployment({ namespace, name })].filter(isLive).filter(atHome)
    : liveBeside(hub, deployment).filter(({ metadata }) => metadata.name !== deployment.metadata.name);
  return candidates.filter(({ metadata }) => selected(metadata.labels));
}

/** The dependencies that are not met, each with the bundles in its way: none when nothing matches it yet. */
function unmet(hub: Siblings, deployment: BundleDeployment) {
  return (deployment.spec?.dependsOn ?? []).flatMap((dependency) => {
    if (!dependency.name && !dependency.selector) return [];
    const matches = matchesOf(hub, deployment, dependency);
    const blockers = matches.filter((match) => !acceptedBy(dependency).includes(deploymentState(match)));
    return matches.length > 0 && blockers.length === 0 ? [] : [{ dependency, blockers: blockers.sort(byName) }];
  });
}

/** A chain of waits that leads back to `start`. A bundle that has applied its revision waits for nobody. */
function cycleThrough(hub: Siblings, start: BundleDeployment): string[] | undefined {
  const paths = new Map([[start.metadata.name, [start]]]);
  for (const path of paths.values()) {
    const last = path.at(-1)!;
    if (last !== start && last.status?.appliedDeploymentID === last.spec?.deploymentID) continue;
    for (const next of unmet(hub, last).flatMap(({ blockers }) => blockers)) {
      if (next.metadata.name === start.metadata.name) return [...path, next].map(({ metadata }) => metadata.name);
      if (!paths.has(next.metadata.name)) paths.set(next.metadata.name, [...path, next]);
    }
  }
  return undefined;
}

function describeWait(hub: Siblings, deployment: BundleDeployment): { message: string; cycle: boolean } | undefined {
  const [first] = unmet(hub, deployment);
  if (!first) return undefined;
  const cycle = cycleThrough(hub, deployment);
  if (cycle) return { message: `dependsOn forms a cycle: ${cycle.join(' -> ')}; remove one of its links`, cycle: true };
  const { dependency, blockers } = first;
  const wanted = dependency.name
    ? `bundle ${dependency.name}`
    : `a bundle with ${selectorQuery(dependency.selector ?? {})}`;
  const message = blockers[0]
    ? `waiting for bundle ${blockers[0].metadata.name} to be ${acceptedBy(dependency).join(' or ')}`
    : `waiting for ${wanted}, which is not deployed to this cluster`;
  return { message, cycle: false };
}

export function assertDependenciesMet(hub: Siblings, deployment: BundleDeployment): void {
  const wait = describeWait(hub, deployment);
  if (!wait) return;
  throw new Blocked(wait.message, {
    reason: wait.cycle ? 'Error' : 'Waiting',
    stillSo: () => describeWait(hub, deployment)?.message === wait.message,
    patient: true,
  });
}
