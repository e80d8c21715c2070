import { timestamp } from '../api/conditions.js';
import { byName } from '../api/order.js';
import type { Schedule } from '../api/schedule.js';
import type { ClusterFacts } from './cluster-facts.js';
import { compileSchedule, type CompiledSchedule } from './schedule.js';
import { nextFlip, type Span, type Timeline } from './timeline.js';

export interface WindowState {
  /** Some Schedule covers the cluster. */
  readonly scheduled: boolean;
  /** The cluster may change now. It is true where no Schedule covers it. */
  readonly open: boolean;
  /**
   * When to look again, in epoch milliseconds and always after now: `open` cannot flip earlier. It is the flip itself
   * except after a very long run of overlapping windows. Unset if only an edit can change anything.
   */
  readonly changesAt?: number;
  /** Why it is closed, in plain words that name the Schedule. */
  readonly reason?: string;
}

export interface Windows {
  at(facts: ClusterFacts, nowMs: number): WindowState;
}

interface Gate {
  readonly name: string;
  readonly deny: boolean;
  readonly timeline: Timeline;
}

const UNSCHEDULED: WindowState = { scheduled: false, open: true };
/** By a namespace's first Schedule, so that all callers share one set of results until a Schedule changes. */
const lastCompiled = new WeakMap<CompiledSchedule, { compiled: readonly CompiledSchedule[]; windows: Windows }>();

/**
 * Decides whether clusters may change, from all the Schedules of their namespace, whatever their shard. A cluster is
 * open when it is inside some Allow window, or has none, and outside every Deny window. Anything invalid closes it.
 */
export function compileWindows(schedules: Iterable<Schedule>): Windows {
  const compiled = [...schedules]
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .sort(byName)
    .map(compileSchedule);
  const [first] = compiled;
  if (!first) return { at: () => UNSCHEDULED };
  const last = lastCompiled.get(first);
  if (last?.compiled.length === compiled.length && last.compiled.every((one, index) => one === compiled[index])) {
    return last.windows;
  }
  const windows = windowsOf(compiled);
  lastCompiled.set(first, { compiled, windows });
  return windows;
}

function windowsOf(compiled: readonly CompiledSchedule[]): Windows {
  const known = new Map<string, { readonly from: number; readonly state: WindowState }>();
  return {
    at(facts, nowMs) {
      const gates: Gate[] = [];
      for (const { name, deny, coverage } of compiled) {
        const timeline = coverage(facts);
        if (timeline && 'problem' in timeline) return { scheduled: true, open: false, reason: timeline.problem };
        if (timeline) gates.push({ name, deny, timeline });
      }
      if (gates.length === 0) return UNSCHEDULED;
      const key = `${gates.map(({ name }) => name).join()} ${facts.timeZone}`;
      const recent = known.get(key);
      if (recent && recent.from <= nowMs && nowMs < (recent.state.changesAt ?? Infinity)) return recent.state;
      const state = stateAt(gates, nowMs);
      known.set(key, { from: nowMs, state });
      return state;
    },
  };
}

function stateAt(gates: readonly Gate[], nowMs: number): WindowState {
  const now = stepAt(gates, nowMs);
  const { at: edge, certain } = nextFlip((instant) => stepAt(gates, instant), nowMs);
  const state = { scheduled: true, open: now.active, ...(edge < Infinity && { changesAt: edge }) };
  if (now.active) return state;
  const outlook = certain ? `; it opens at ${timestamp(edge)}` : edge === Infinity ? '; no window lies ahead' : '';
  const names = `Schedule${now.blockers.length > 1 ? 's' : ''} ${now.blockers.map(({ name }) => name).join(', ')}`;
  return { ...state, reason: `${now.blockers[0]?.deny ? 'frozen by' : 'outside the window of'} ${names}${outlook}` };
}

/** A span that is active while the gates are open, and the gates that close them. */
function stepAt(gates: readonly Gate[], instant: number): Span & { blockers: readonly Gate[] } {
  const spans = gates.map((gate) => ({ ...gate, ...gate.timeline.spanAt(instant) }));
  const pick = (deny: boolean, active: boolean) => spans.filter((span) => span.deny === deny && span.active === active);
  const ends = (list: typeof spans) => list.map(({ until }) => until);
  const [freezing, allowing, waiting] = [pick(true, true), pick(false, true), pick(false, false)];
  const outside = allowing.length === 0 && waiting.length > 0;
  if (freezing.length > 0 || outside) {
    const until = Math.max(...ends(freezing), outside ? Math.min(...ends(waiting)) : 0);
    return { active: false, until, blockers: freezing.length > 0 ? freezing : waiting };
  }
  const allowedUntil = allowing.length > 0 ? Math.max(...ends(allowing)) : Infinity;
  return { active: true, until: Math.min(allowedUntil, ...ends(pick(true, false))), blockers: [] };
}
