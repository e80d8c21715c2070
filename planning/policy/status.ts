import type { ClusterPolicy, ClusterPolicyStatus, ClusterReport } from '../../api/cluster-policy.js';
import { setCondition } from '../../api/conditions.js';
import { CONDITION } from '../../api/keys.js';
import { compareBytes } from '../../api/order.js';
import { isServing, severityOf } from './report.js';

const MAX_LISTED = 20;
/** Past this, clusters are listed without their details. */
const MAX_DETAIL_BYTES = 48_000;

export interface Headline {
  readonly state: string;
  readonly message?: string;
}

function headlineOf({ metadata, spec }: ClusterPolicy, worstFirst: readonly ClusterReport[]): Headline {
  const [worst] = worstFirst;
  const others = worstFirst.filter(({ state }) => state === worst?.state).length - 1;
  const subject = `${worst?.name}${others > 0 ? ` and ${others} more` : ''}`;
  const message = worst && worst.state !== 'Ready' ? `${subject}: ${worst.message ?? 'being checked'}` : undefined;
  if (metadata.deletionTimestamp) return { state: 'Deleting', message };
  if (message && worst) return { state: worst.state === 'Pending' ? 'Progressing' : worst.state, message };
  if (!spec?.enableKueue) return { state: 'Ready', message: 'no queues are wanted: spec.enableKueue is not true' };
  if (!worst) return { state: 'Ready', message: 'no cluster matches spec.targets' };
  return spec.paused ? { state: 'Paused', message: 'nothing would change' } : { state: 'Ready' };
}

function listed(worstFirst: readonly ClusterReport[]): ClusterReport[] | undefined {
  let bytes = 0;
  const reports = worstFirst.slice(0, MAX_LISTED).map((report) => {
    bytes += JSON.stringify(report).length;
    return bytes > MAX_DETAIL_BYTES ? { name: report.name, state: report.state, message: report.message } : report;
  });
  return reports.length > 0 ? reports : undefined;
}

/** A policy's status, as a function of the one that it has. Its size does not grow with the fleet. */
export function policyStatus(policy: ClusterPolicy, reports: readonly ClusterReport[], problem: string | undefined) {
  const worstFirst = reports.toSorted((a, b) => severityOf(b) - severityOf(a) || compareBytes(a.name, b.name));
  const headline = problem ? { state: 'Invalid', message: problem } : headlineOf(policy, worstFirst);
  const states: Record<string, number> = {};
  for (const { state } of worstFirst) states[state] = (states[state] ?? 0) + 1;
  const readyClusters = reports.filter(isServing).length;
  const ready = !problem && !policy.metadata.deletionTimestamp && readyClusters === reports.length;
  const moving = !problem && Boolean(states.Pending ?? states.Waiting ?? states.Retiring);
  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? 'True' : 'False',
    reason: headline.state,
    message: headline.message,
  });
  const { generation } = policy.metadata;

  const statusFrom = (old: ClusterPolicyStatus | undefined): ClusterPolicyStatus => {
    const own = [condition(CONDITION.ready, ready), condition('Progressing', moving)];
    const conditions = own
      .reduce((all, next) => setCondition(all, next), old?.conditions ?? [])
      .map((each) => (own.some(({ type }) => type === each.type) ? { ...each, observedGeneration: generation } : each));
    return {
      ...old,
      conditions,
      observedGeneration: generation,
      desiredReadyClusters: reports.length,
      readyClusters,
      display: { readyClusters: `${readyClusters}/${reports.length}`, state: headline.state },
      states: reports.length > 0 ? states : undefined,
      clusters: problem ? undefined : listed(worstFirst),
    };
  };
  return { headline, states, statusFrom };
}
