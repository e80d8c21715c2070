import { formatDuration } from '../../api/duration.js';
import type { Rollout } from '../../api/rollout.js';
import { isGranted, toleranceOf, type GateContext } from './gates.js';
import { approvalsFor, revisionRef, rollingBack, type Memory } from './lifecycle.js';
import { DEFAULT_DEADLINE_MS, type Layout } from './partitions.js';
import { countOf, isDone, isFailing, isUnavailable, type Hold, type Standing } from './target.js';
import { planWave, type Wave } from './wave.js';

export interface RolloutPlan<T> extends Wave<T> {
  /** To be stored before anything is promoted. */
  readonly memory: Memory;
  /** When the plan would change with no event: the end of a soak or of the progress deadline. */
  readonly wakeAt?: number;
}

/** Holds that are the operator's choice for that cluster, and so do not keep a rollout from completing. */
const SET_ASIDE: readonly Hold['kind'][] = ['paused', 'unassigned', 'noCreation', 'blocked'];

/** One step of a rollout. It is a function of the hub's state and the clock alone, so it is safe to repeat. */
export function planRollout<T extends Standing>(
  targets: readonly T[],
  layout: Layout<T>,
  memory: Memory,
  bundlePaused: boolean,
  now: number,
): RolloutPlan<T> {
  const { rollout } = memory;
  const context = { now, approvals: approvalsFor(memory), complete: rollout.phase === 'Complete' };
  const wave = planWave(targets, layout, rollout, context);
  const ending = (next: Partial<Rollout>, rest: Partial<RolloutPlan<T>> = {}): RolloutPlan<T> => ({
    ...wave,
    memory: { ...memory, rollout: { ...rollout, gates: wave.gates, progress: undefined, ...next } },
    wakeAt: wave.barrier?.kind === 'soak' ? wave.barrier.until : undefined,
    ...rest,
  });
  // With every cluster paused each partition looks empty, which must not count for or against its gate.
  if (bundlePaused) return ending({ gates: rollout.gates }, { barrier: undefined, wakeAt: undefined });

  const waiting = [...wave.holds.values()].filter(({ kind }) => !SET_ASIDE.includes(kind));
  const allPromoted = wave.promote.length === 0 && waiting.length === 0;
  if (rollout.phase === 'RollingBack') {
    const returning = targets.some((target) => target.current && isUnavailable(target) && !target.offline);
    return ending({ phase: allPromoted && !returning ? 'RolledBack' : 'RollingBack' });
  }
  if (rollout.phase !== 'Progressing') return ending({});

  const unassigned = new Set(layout.unassigned);
  const counted = targets.filter((target) => !target.paused && !unassigned.has(target));
  const ready = countOf(counted, isDone);
  const failing = countOf(counted, isFailing);
  const complete = (): RolloutPlan<T> => {
    const plan = ending({ phase: 'Complete' });
    return { ...plan, memory: { ...plan.memory, lastGood: revisionRef(rollout) } };
  };
  const soaking = wave.barrier?.kind === 'soak';
  if (allPromoted && !soaking && ready > 0 && ready === counted.length) return complete();

  // The deadline runs only while health is what holds the rollout up: not during a soak, an approval or a closed window.
  const heldBy = (kind: Hold['kind']) => waiting.some((hold) => hold.kind === kind);
  const inFlight = failing > 0 || wave.promote.length > 0;
  const stalled = heldBy('budget') || (inFlight && (heldBy('partition') || (waiting.length === 0 && !soaking)));
  const tolerable = allPromoted && failing * 2 < counted.length && withinTolerance(layout, context);
  const patience = layout.deadlineMs ?? (tolerable ? DEFAULT_DEADLINE_MS : undefined);
  if (!stalled || patience === undefined) return ending({});

  const kept =
    wave.promote.length === 0 && rollout.progress && ready <= rollout.progress.ready ? rollout.progress : undefined;
  const progress = kept ?? { at: new Date(now).toISOString(), ready };
  const deadline = Date.parse(progress.at) + patience;
  if (now < deadline) return ending({ progress }, { wakeAt: deadline });
  if (tolerable) return complete();

  const failure = `no cluster became ready for ${formatDuration(patience)}, with ${ready} of ${counted.length} ready`;
  const { lastGood } = memory;
  if (layout.onFailure === 'Rollback' && lastGood && lastGood.revision !== rollout.revision) {
    return { ...ending({}), memory: { ...memory, ...rollingBack(rollout, lastGood, failure) } };
  }
  const noWayBack = layout.onFailure === 'Rollback' ? '; there is no earlier good revision to return to' : '';
  return ending({ phase: 'Halted', failure: failure + noWayBack });
}

/** In a partition that is no gate, clusters that are offline do not speak against the revision. */
function withinTolerance(layout: Layout<Standing>, context: GateContext): boolean {
  return layout.partitions.every((partition) => {
    const against = countOf(partition.members, (target) => isFailing(target) && (partition.gates || !target.offline));
    return against <= toleranceOf(partition) || isGranted(context, 'Skip', partition.name);
  });
}
