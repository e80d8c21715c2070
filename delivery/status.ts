import type { BundleDeployment, BundleDeploymentStatus } from '../api/bundle-deployment.js';
import {
  findCondition,
  outcomeCondition,
  removeCondition,
  setCondition,
  type Condition,
  type ConditionUpdate,
} from '../api/conditions.js';
import { CONDITION } from '../api/keys.js';
import { deploymentDisplay } from '../planning/deployment-state.js';
import { describeModified, describeNonReady } from '../planning/ready-message.js';
import type { Health } from './health/report.js';

const PRUNED = 'Pruned';
const MAX_MESSAGE = 2000;

export interface Problem {
  readonly message: string;
  /** `Waiting` is no failure. */
  readonly reason: string;
  /** Trying again cannot help. */
  readonly final?: boolean;
}

/** What status says of the last deployment that ran to the end. */
export type Completion = Pick<
  BundleDeploymentStatus,
  'appliedDeploymentID' | 'release' | 'syncGeneration' | 'downstreamResourcesGeneration'
>;

/** All that the engine knows about one BundleDeployment. */
export interface Report {
  readonly completion: Completion;
  /** The last attempt that this process knows of. */
  readonly attempt?: { readonly id: string | undefined; readonly problem?: Problem };
  readonly health?: Health;
  readonly monitoring?: string;
  readonly pruning?: Problem;
  readonly correcting?: string;
}

function conditionOf(type: string, problem: Problem | undefined): ConditionUpdate {
  const condition = outcomeCondition(type, problem?.message.slice(0, MAX_MESSAGE), problem?.reason);
  return problem?.reason === 'Waiting' ? { ...condition, status: 'Unknown' } : condition;
}

/** An error about a revision that has since been replaced would only mislead. */
function withoutOldError({ spec }: BundleDeployment, status: BundleDeploymentStatus): Condition[] | undefined {
  const old = status.attemptedDeploymentID && status.attemptedDeploymentID !== spec?.deploymentID;
  const failed = findCondition(status.conditions, CONDITION.deployed)?.status === 'False';
  const waiting = { type: CONDITION.deployed, status: 'Unknown', reason: 'Waiting' };
  return old && failed ? setCondition(status.conditions, waiting) : status.conditions;
}

function finished(deployment: BundleDeployment, status: BundleDeploymentStatus): BundleDeploymentStatus {
  const current = { ...status, conditions: withoutOldError(deployment, status) };
  return { ...current, display: deploymentDisplay({ ...deployment, status: current }) };
}

/** The status that a report calls for. Whatever others have written is kept, and the same report changes nothing. */
export function statusFor(deployment: BundleDeployment, report: Report): BundleDeploymentStatus {
  const { completion, attempt, health, monitoring, pruning, correcting } = report;
  const status = { ...deployment.status, ...completion, ...health };
  const set = (update: ConditionUpdate) => (status.conditions = setCondition(status.conditions, update));
  if (findCondition(status.conditions, CONDITION.reachable)) set(outcomeCondition(CONDITION.reachable));
  if (attempt) {
    const { problem } = attempt;
    status.attemptedDeploymentID = attempt.id;
    set(conditionOf(CONDITION.deployed, problem));
    if (!problem || problem.final) set(conditionOf(CONDITION.installed, problem));
    else if (findCondition(status.conditions, CONDITION.installed)?.status === 'False') {
      status.conditions = removeCondition(status.conditions, CONDITION.installed);
    }
  }
  if (health || monitoring) {
    const [unready] = health?.nonReadyStatus ?? [];
    const [modified] = health?.modifiedStatus ?? [];
    // When the failed revision is the one that was applied before, only this keeps it from reading as ready.
    const broken = attempt?.id === status.appliedDeploymentID ? attempt?.problem?.message : undefined;
    const trouble = monitoring ?? broken ?? (unready && describeNonReady(unready));
    const drift = modified && [describeModified(modified), correcting].filter(Boolean).join('; ');
    status.ready = !trouble || undefined;
    if (health) status.nonModified = !modified || undefined;
    set(outcomeCondition(CONDITION.monitored, monitoring));
    set(outcomeCondition(CONDITION.ready, (trouble ?? drift)?.slice(0, MAX_MESSAGE)));
  } else if (findCondition(status.conditions, CONDITION.ready)?.reason === 'Unreachable') {
    status.conditions = removeCondition(status.conditions, CONDITION.ready);
  }
  if (pruning) set(conditionOf(PRUNED, pruning));
  else if (findCondition(status.conditions, PRUNED)) status.conditions = removeCondition(status.conditions, PRUNED);
  return finished(deployment, status);
}

/** The status of a BundleDeployment whose cluster cannot be reached, for the given cause. */
export function unreachableStatus(deployment: BundleDeployment, cause: string): BundleDeploymentStatus {
  const conditions = [CONDITION.reachable, CONDITION.ready].reduce(
    (all, type) => setCondition(all, outcomeCondition(type, cause, 'Unreachable')),
    deployment.status?.conditions,
  );
  return finished(deployment, { ...deployment.status, ready: undefined, conditions });
}
