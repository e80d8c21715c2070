import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { findCondition } from '../../api/conditions.js';
import { ANNOTATION, CONDITION, LABEL } from '../../api/keys.js';
import { deploymentMessage, deploymentState } from '../../planning/deployment-state.js';
import { describeModified, describeNonReady } from '../../planning/ready-message.js';
import { commandFor, describeHold, remedyFor, shellWord } from '../../planning/rollout/wording.js';
import type { Hub } from '../hub.js';
import type { Member } from '../members.js';
import { scopeOf } from './losses.js';
import type { Outlook, Planned, Target } from './outlook.js';
import type { Surveyor } from './surveyor.js';

export interface Finding {
  /** One word, for scripts. */
  readonly reason: string;
  readonly message: string;
  /** What would move it on. */
  readonly command?: string;
}

export interface Explanation extends Finding {
  readonly upToDate: boolean;
  /** What the cluster was last promoted to. */
  readonly revision?: string;
  readonly commit?: string;
}

const HOLD_REASONS = {
  paused: 'Paused',
  window: 'Window',
  blocked: 'Error',
  unassigned: 'NoPartition',
  noCreation: 'MaxNew',
  halted: 'Halted',
  sibling: 'Commit',
  budget: 'Budget',
  approval: 'Approval',
  empty: 'EmptyPartition',
  partition: 'Partition',
  soak: 'Soak',
} as const;

/** Why one cluster is where it is, read off the same outlook that a pass acts on. */
export function explain(hub: Hub, surveyor: Surveyor, outlook: Outlook, member: Member): Explanation {
  const { bundle } = outlook;
  const deployment = hub.deploymentsOf(bundle.metadata).find(({ metadata }) => metadata.namespace === member.namespace);
  const target =
    outlook.kind === 'planned' ? outlook.targets.find((candidate) => candidate.member === member) : undefined;

  const finding = (): Finding => {
    if (outlook.kind === 'troubled') return { reason: 'Error', message: `${outlook.problem}; what is deployed stays` };
    if (outlook.kind === 'planned' && target) return targeted(outlook, target);
    const why = outlook.kind === 'planned' ? whyNotTargeted(hub, outlook, member) : 'the Bundle is being deleted';
    if (!deployment) return { reason: 'NotTargeted', message: why };
    const leaving = (reason: string, rest: string, command?: string) => ({
      reason,
      message: `${why}; ${rest}`,
      command,
    });
    if (deployment.metadata.deletionTimestamp || outlook.remove.includes(deployment))
      return leaving('Removing', 'it is being uninstalled');
    if (outlook.kind === 'planned' && outlook.memory.removals?.held?.includes(member.facts.key)) {
      return leaving(
        'RemovalHeld',
        `its removal is held because ${outlook.memory.removals.reason}`,
        commandFor('approve', bundle.metadata, '--removals'),
      );
    }
    const window = surveyor.windowOf(bundle, member, Date.now());
    if (!window.open)
      return leaving('Window', `its removal waits: ${window.reason}`, remedyFor({ kind: 'window' }, bundle.metadata));
    return member.terminating
      ? leaving('Removing', 'its workloads stay')
      : leaving('Paused', 'its removal waits for the pause to end', unpause(outlook, member));
  };

  const found = finding();
  const { annotations, labels } = deployment?.metadata ?? {};
  return {
    upToDate: found.reason === 'Ready',
    ...found,
    revision: annotations?.[ANNOTATION.revision],
    commit: labels?.[LABEL.commit],
  };
}

function whyNotTargeted(hub: Hub, { bundle, inputs }: Planned, { facts, terminating }: Member): string {
  if (terminating) return 'the Cluster is being deleted';
  if (!scopeOf(hub, bundle).includes(facts.namespace))
    return `no BundleNamespaceMapping takes the Bundle to namespace ${facts.namespace}`;
  const placement = inputs.revision.place(facts);
  return `not targeted: ${placement.kind === 'skipped' ? placement.reason : 'no target matches'}`;
}

function unpause({ bundle }: Outlook, { facts }: Member): string {
  if (bundle.spec?.paused) return commandFor('resume', bundle.metadata);
  return [
    'kubectl',
    'patch',
    'clusters.fleet.cattle.io',
    facts.name,
    '-n',
    facts.namespace,
    '--type=merge',
    '-p',
    '{"spec":{"paused":false}}',
  ]
    .map(shellWord)
    .join(' ');
}

function targeted(outlook: Planned, target: Target): Finding {
  const { bundle, plan, memory } = outlook;
  const { deployment, window, member, offline } = target;
  const pausedFinding = () => ({
    reason: 'Paused',
    message: `the ${bundle.spec?.paused ? 'Bundle' : 'Cluster'} is paused`,
    command: unpause(outlook, member),
  });
  const hold = plan.holds.get(target);
  if (hold?.kind === 'paused') return pausedFinding();
  if (hold) {
    const detail = hold.kind === 'halted' ? `: ${memory.rollout.failure}` : '';
    return {
      reason: HOLD_REASONS[hold.kind],
      message: describeHold(hold, target.blocked ?? window.reason) + detail,
      command: remedyFor(hold, bundle.metadata),
    };
  }
  if (target.blocked !== undefined) return { reason: 'Error', message: target.blocked };
  if (offline) return { reason: 'Offline', message: deploymentMessage(deployment, { offline }) };
  if (!target.current || !deployment)
    return { reason: 'Promoting', message: 'nothing holds it back, and the next pass promotes it' };

  const state = deploymentState(deployment, { offline });
  const { rollbackTo, failure } = memory.rollout;
  if (state === 'Ready' && rollbackTo) {
    return {
      reason: 'RolledBack',
      message: `it is ready on rollout ${rollbackTo.number}, because ${failure}`,
      command: commandFor('resume', bundle.metadata),
    };
  }
  if (state === 'Ready')
    return { reason: 'Ready', message: `it is up to date and ready on rollout ${memory.rollout.number}` };
  if (state !== 'WaitApplied' && state !== 'ErrApplied') return unhealthy(deployment, state === 'Modified');
  if (target.paused) return pausedFinding();
  if (!window.open)
    return {
      reason: 'Window',
      message: describeHold({ kind: 'window' }, window.reason),
      command: remedyFor({ kind: 'window' }, bundle.metadata),
    };
  const deployed = findCondition(deployment.status?.conditions, CONDITION.deployed);
  const said = deploymentMessage(deployment);
  if (deployed?.reason === 'Waiting')
    return { reason: deployment.spec?.dependsOn ? 'Dependency' : 'Waiting', message: said };
  if (state === 'ErrApplied')
    return { reason: 'Error', message: said, command: commandFor('reconcile', bundle.metadata) };
  return {
    reason: 'Applying',
    message: said || `promoted, and waiting for ${member.mode === 'Agent' ? 'its agent' : 'the worker'} to apply it`,
  };
}

function unhealthy(deployment: BundleDeployment, drifted: boolean): Finding {
  const { nonReadyStatus = [], modifiedStatus = [] } = deployment.status ?? {};
  const objects = drifted ? modifiedStatus.map(describeModified) : nonReadyStatus.map(describeNonReady);
  const message = objects.slice(0, 5).join('; ') || deploymentMessage(deployment);
  return drifted
    ? {
        reason: 'Drifted',
        message: `applied, and since changed on the cluster: ${message}; set correctDrift.enabled to have that undone`,
      }
    : { reason: 'NotReady', message: `applied, and not ready: ${message}` };
}
