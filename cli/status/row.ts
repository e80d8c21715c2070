import type { Bundle } from '../../api/bundle.js';
import { findCondition } from '../../api/conditions.js';
import { CONDITION, LABEL } from '../../api/keys.js';
import { SOURCE_CONDITION } from '../../api/source-sync.js';
import { readyFraction } from '../../planning/summary.js';
import type { Served } from '../subject.js';

/** One object, in a line. */
export interface Row {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly ready?: string;
  readonly state: string;
  readonly commit?: string;
  readonly message?: string;
}

type AnyStatus = Bundle['status'] & {
  commit?: string;
  active?: boolean;
  nextStartTime?: string;
  readyClusters?: number;
  desiredReadyClusters?: number;
};

/** `unserved` outranks all else: without a worker, the status may be long out of date. */
export function rowOf(object: Served, unserved: string | undefined): Row {
  const { kind = '', metadata } = object;
  const status: AnyStatus = object.status ?? {};
  const ready = findCondition(status.conditions, CONDITION.ready);
  const progressing = findCondition(status.conditions, 'Progressing');
  const fraction =
    status.desiredReadyClusters === undefined
      ? status.summary && readyFraction(status.summary)
      : `${status.readyClusters ?? 0}/${status.desiredReadyClusters}`;
  const row = {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    ready: fraction,
    commit: status.commit ?? metadata.labels?.[LABEL.commit],
  };
  if (unserved) return { ...row, state: 'NoWorker', message: unserved };
  if (kind === 'Bundle' || kind === 'ClusterPolicy') {
    const seen =
      status.observedGeneration === metadata.generation || ['Retrying', 'Deleting'].includes(progressing?.reason ?? '');
    return seen && progressing?.reason
      ? { ...row, state: progressing.reason, message: progressing.message ?? ready?.message }
      : { ...row, state: 'Pending' };
  }
  // A source's `display.state` says GitUpdating even when the update has failed.
  const stalled = findCondition(status.conditions, SOURCE_CONDITION.stalled);
  if (stalled?.status === 'True') {
    return { ...row, state: (stalled.reason !== 'Error' && stalled.reason) || 'Stalled', message: stalled.message };
  }
  if (ready?.status === 'False')
    return {
      ...row,
      state: status.display?.state || (ready.reason !== 'Error' && ready.reason) || 'NotReady',
      message: ready.message,
    };
  if (kind === 'Schedule' && object.status)
    return {
      ...row,
      state: status.active ? 'Active' : 'Inactive',
      message: status.nextStartTime && `next starts at ${status.nextStartTime}`,
    };
  return { ...row, state: ready?.status === 'True' ? 'Ready' : 'Pending' };
}
