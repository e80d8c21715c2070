import { CLUSTER_STATES, type ClusterReport, type ClusterState } from '../../api/cluster-policy.js';
import { compareBytes } from '../../api/order.js';
import type { Problem } from './apply.js';
import type { Capacity } from './capacity.js';

/** What a pass learnt of one cluster. */
export interface Findings extends Pick<ClusterReport, 'capacity' | 'quotas' | 'warnings' | 'retiring' | 'changes'> {
  readonly problems?: readonly Problem[];
}

export interface Outcome {
  readonly findings: Findings;
  readonly capacity?: Capacity;
  /** Whether anything of the policy's is on the cluster. Undefined when the pass could not tell. */
  readonly present?: boolean;
  /** Some of it is unwanted. */
  readonly leftovers?: boolean;
}

const MAX_ROWS = 200;
const MAX_LINES = 50;
const MAX_LINE_LENGTH = 500;

export const severityOf = ({ state }: { readonly state: ClusterState }): number => -CLUSTER_STATES.indexOf(state);

/** Its wanted queues are all in place, whatever else is still draining. */
export const isServing = ({ state }: ClusterReport): boolean => state === 'Ready' || state === 'Retiring';

const andMore = (first: string, count: number) => (count > 1 ? `${first} (and ${count - 1} more)` : first);

/** Bounded in size, and the same for the same findings in any order. */
export function reportOf(name: string, findings: Findings): ClusterReport {
  const { changes = [], retiring = [] } = findings;
  let omitted = 0;
  const capped = <T>(list: readonly T[] = [], most = MAX_LINES) => {
    omitted += Math.max(0, list.length - most);
    return list.length > 0 ? list.slice(0, most) : undefined;
  };
  const problems = (findings.problems ?? [])
    .map(({ state, message }) => ({ state, message: message.slice(0, MAX_LINE_LENGTH) }))
    .sort((a, b) => severityOf(b) - severityOf(a) || compareBytes(a.message, b.message));
  const warnings = [...(findings.warnings ?? [])];
  if (findings.quotas?.length && retiring.some(({ kind }) => kind === 'ClusterQueue'))
    warnings.push('a retiring ClusterQueue keeps its last quota, so quotas may total more than the hardware');

  function headline(): Pick<ClusterReport, 'state' | 'message'> {
    const [[worst], [change], [leaving]] = [problems, changes, retiring];
    if (worst) return { state: worst.state, message: andMore(worst.message, problems.length) };
    if (change) return { state: 'Paused', message: andMore(`would ${change}`, changes.length) };
    if (!leaving) return { state: 'Ready', message: warnings[0] };
    const message = `${leaving.kind} ${leaving.name} is retiring: ${leaving.reason}`;
    return { state: 'Retiring', message: andMore(message, retiring.length) };
  }

  return {
    name,
    ...headline(),
    problems: problems.length > 1 ? capped(problems.map(({ message }) => message)) : undefined,
    warnings: capped(warnings),
    capacity: capped(findings.capacity, MAX_ROWS),
    quotas: capped(findings.quotas, MAX_ROWS),
    retiring: capped(retiring),
    changes: capped(changes, MAX_ROWS),
    omitted: omitted || undefined,
  };
}
