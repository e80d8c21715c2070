import type { BundleStatus, PartitionStatus } from '../../api/bundle.js';
import { outcomeCondition, removeCondition, setCondition, type ConditionUpdate } from '../../api/conditions.js';
import { CONDITION, LABEL } from '../../api/keys.js';
import type { Summary } from '../../api/status.js';
import { countOf, isDone } from '../../planning/rollout/target.js';
import { describeHold, someOf } from '../../planning/rollout/wording.js';
import { readyCondition, readyFraction, summarize, worstState, type SummaryItem } from '../../planning/summary.js';
import type { Hub } from '../hub.js';
import { headlineOf, heldRemovalsMessage, type Headline } from './headline.js';
import type { Outlook, Planned, Target } from './outlook.js';

export const BUNDLE_CONDITION = {
  progressing: 'Progressing',
  removalsHeld: 'RemovalsHeld',
  partitioned: 'Partitioned',
} as const;

/** Partitions past this many, as from `autoPartitionSize: 1`, are left out of status. */
const MAX_PARTITIONS = 100;
const MAX_MESSAGE = 2000;

/** The part of a Bundle's status that follows from its outlook. Rollout memory is not in it: only a pass stores that. */
export interface Projection {
  readonly headline: Headline;
  readonly fields: BundleStatus;
  readonly conditions: readonly ConditionUpdate[];
}

export function project(hub: Hub, outlook: Outlook): Projection {
  const { bundle } = outlook;
  const items =
    outlook.kind === 'planned'
      ? new Map(outlook.targets.map((target) => [target, itemOf(outlook, target)]))
      : undefined;
  const summary = summarize(items?.values() ?? deployedItems(hub, outlook));
  const whole = headlineOf(outlook, summary);
  const headline = { ...whole, message: whole.message?.slice(0, MAX_MESSAGE) };
  const progressing = {
    type: BUNDLE_CONDITION.progressing,
    status: headline.moving ? 'True' : 'False',
    reason: headline.state,
    message: headline.message,
  };
  const display = { readyClusters: readyFraction(summary), state: worstState(summary) };
  const { generation } = bundle.metadata;

  if (outlook.kind !== 'planned') {
    const invalid = outlook.kind === 'troubled' && outlook.invalid;
    const ready = outcomeCondition(CONDITION.ready, headline.message, invalid ? 'Error' : headline.state);
    return {
      headline,
      fields: { summary, display, ...(invalid && { observedGeneration: generation }) },
      conditions: [ready, progressing],
    };
  }

  const { layout, plan, memory, inputs } = outlook;
  // After a rollback the clusters may be healthy, but they do not run what the Bundle says.
  const failed = memory.rollout.failure && outcomeCondition(CONDITION.ready, headline.message, memory.rollout.phase);
  const held = heldRemovalsMessage(outlook);
  const gaps = partitionGaps(outlook);
  return {
    headline,
    fields: {
      summary,
      display,
      observedGeneration: generation,
      resourcesSha256Sum: inputs.digest,
      unavailable: plan.unavailable,
      maxUnavailable: layout.budget,
      unavailablePartitions: plan.unavailablePartitions,
      maxUnavailablePartitions: layout.maxUnavailablePartitions,
      partitions: layout.partitions.slice(0, MAX_PARTITIONS).map(({ name, members, budget }): PartitionStatus => ({
        name,
        count: members.length,
        maxUnavailable: budget,
        unavailable: countOf(members, (target) => !isDone(target)),
        summary: counters(
          members.length === summary.desiredReady
            ? summary
            : summarize(members.flatMap((target) => items?.get(target) ?? [])),
        ),
      })),
    },
    conditions: [
      failed || readyCondition(summary, 'Cluster'),
      progressing,
      ...(held ? [{ type: BUNDLE_CONDITION.removalsHeld, status: 'True', reason: 'TooMany', message: held }] : []),
      ...(gaps ? [outcomeCondition(BUNDLE_CONDITION.partitioned, gaps, 'Gaps')] : []),
    ],
  };
}

/** Lays a projection over a status, keeping other writers' fields and conditions. */
export function withProjection(
  status: BundleStatus | undefined,
  { fields, conditions: ours }: Projection,
): BundleStatus {
  let conditions = status?.conditions;
  for (const condition of ours) conditions = setCondition(conditions, condition);
  // Without a plan we cannot tell whether these still hold, so they stay as they are.
  for (const type of fields.partitions ? Object.values(BUNDLE_CONDITION) : []) {
    if (!ours.some((condition) => condition.type === type)) conditions = removeCondition(conditions, type);
  }
  return { ...status, ...fields, conditions };
}

function counters({ nonReadyResources, ...counts }: Summary): Summary {
  return counts;
}

function itemOf({ plan }: Planned, target: Target): SummaryItem {
  const { facts, deployment, desired, offline, blocked, writeError } = target;
  const item = { name: facts.key, deployment, desiredID: desired?.id, offline };
  const problem = writeError ?? blocked;
  if (problem !== undefined) return { ...item, state: target.settling ? 'Pending' : 'ErrApplied', message: problem };
  const hold = plan.holds.get(target);
  if (!hold || (offline && target.deployed)) return item;
  // An error from the revision that it still runs is not this revision's.
  return { ...item, state: deployment ? 'WaitApplied' : 'Pending', message: describeHold(hold, target.window.reason) };
}

function deployedItems(hub: Hub, { bundle }: Outlook): SummaryItem[] {
  return hub.deploymentsOf(bundle.metadata).map((deployment) => {
    const labels = deployment.metadata.labels ?? {};
    return { name: `${labels[LABEL.clusterNamespace]}/${labels[LABEL.cluster]}`, deployment };
  });
}

function partitionGaps({ layout, targets }: Planned): string | undefined {
  const empty = targets.length > 0 ? layout.partitions.filter(({ members }) => members.length === 0) : [];
  const gaps = [
    layout.unassigned.length > 0 &&
      `in no partition, so never updated: ${someOf(layout.unassigned.map(({ facts }) => facts.name))}`,
    empty.length > 0 && `partitions with no clusters: ${someOf(empty.map(({ name }) => name))}`,
  ];
  return gaps.filter(Boolean).join('; ') || undefined;
}
