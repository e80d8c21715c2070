import type { Schedule } from '../api/schedule.js';
import type { ClusterFacts } from './cluster-facts.js';
import { compileSchedule } from './schedule.js';
import { nextFlip, type Timeline } from './timeline.js';

/** Where one Schedule stands, apart from all others. With local time, it is active while it is so in any cluster. */
export interface ScheduleOutlook {
  readonly active: boolean;
  readonly clusters: readonly string[];
  /** The next time that a window opens after a gap. Starts inside a window change nothing, and do not count. */
  readonly nextStartAt?: number;
  /** When any of this may next change without an edit. */
  readonly changesAt?: number;
  readonly problem?: string;
}

const earliest = (times: number[]) => times.filter(Number.isFinite).sort((a, b) => a - b)[0];

export function scheduleOutlook(
  schedule: Schedule,
  candidates: readonly ClusterFacts[],
  nowMs: number,
): ScheduleOutlook {
  const compiled = compileSchedule(schedule);
  const clusters: string[] = [];
  const timelines = new Set<Timeline>(compiled.timeline && [compiled.timeline]);
  const troubled: { name: string; problem: string }[] = [];
  for (const facts of candidates) {
    const coverage = compiled.coverage(facts);
    if (!coverage) continue;
    clusters.push(facts.name);
    if ('problem' in coverage) troubled.push({ name: facts.name, problem: coverage.problem });
    else timelines.add(coverage);
  }

  const zones = [...timelines].map((timeline) => {
    const { active } = timeline.spanAt(nowMs);
    const { at, certain } = nextFlip((instant) => timeline.spanAt(instant), nowMs);
    return { active, at, start: !certain ? Infinity : active ? timeline.nextStart(at) : at };
  });
  const [first] = troubled;
  const others = troubled.length > 1 ? ` and ${troubled.length - 1} more` : '';
  return {
    active: zones.some(({ active }) => active),
    clusters,
    nextStartAt: earliest(zones.map(({ start }) => start)),
    changesAt: earliest(zones.map(({ at }) => at)),
    problem: compiled.problem
      ? `${compiled.problem}. Its clusters are closed until it is fixed`
      : first && `closed for cluster ${first.name}${others}: ${first.problem}`,
  };
}
