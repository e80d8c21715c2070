import {
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  rootCause,
  setCurrentDetails,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { RECONCILE_SIGNAL, SEARCH_ATTRIBUTES } from '../temporal-config/names.js';
import { HISTORY_EVENTS, RETRY } from '../temporal-config/timeouts.js';
import { Alarm } from './alarm.js';
import type { Carried, Hint, Pass, PassRequest, Report, Subject } from '../activities/contract.js';
import { catchUpDelay, keepOrDraw } from './resync.js';

export const reconcileSignal = defineSignal<[Hint?]>(RECONCILE_SIGNAL);
export const resyncQuery = defineQuery<{ lastAt?: string; nextAt?: string }>('resync');

const STATE = { name: SEARCH_ATTRIBUTES.state, type: 'KEYWORD' } as const;

export interface Loop {
  /** Asks for another pass. */
  wake(): void;
}

export interface Behaviour<R extends Report> {
  pass(request: PassRequest, loop: Loop): Promise<Pass<R>>;
  /** True while work runs beside the loop, which a new run would interrupt. */
  busy?(): boolean;
}

export function backoffMs(failures: number): number {
  return Math.ceil(Math.min(RETRY.firstMs * 2 ** (failures - 1), RETRY.longestMs) * (1 + Math.random() / 4));
}

/**
 * Keeps one object converged for as long as it exists. A signal only says "look again", so a burst costs one pass and
 * a lost one is made good by the next. A failed pass is retried, and never fails the workflow.
 */
export async function keepConverged<R extends Report>(
  subject: Subject,
  carried: Carried,
  behaviour: Behaviour<R>,
): Promise<void> {
  let { resync, lastResyncAt, full = true, due = false, failures = 0 } = carried;
  let stale = true;
  let delayed = false;

  const loop = { wake: () => void (stale = true) };
  const wakeAlarm = new Alarm('look again', loop.wake);
  const resyncAlarm: Alarm = new Alarm('resync', () => {
    const delay = resync && !delayed ? catchUpDelay(resync, Date.now(), Math.random) : 0;
    delayed = delay > 0;
    if (resync && delayed) resyncAlarm.set((resync = { ...resync, at: Date.now() + delay }).at);
    else due = stale = true;
  });
  setHandler(reconcileSignal, (hint) => {
    stale = true;
    full ||= !hint?.reasons;
  });
  setHandler(resyncQuery, () => ({ lastAt: timeOf(lastResyncAt), nextAt: timeOf(resync?.at) }));

  for (;;) {
    // Cleared before reading, so a change that lands during the pass earns another.
    const asked = { full: full || due, due };
    stale = full = due = false;
    try {
      const report = await behaviour.pass({ ...subject, full: asked.full }, loop);
      if (report.gone && !stale) return;
      if (!report.gone) {
        if (asked.full) lastResyncAt = Date.now();
        resync = keepOrDraw(asked.due ? undefined : resync, report.resyncMs, Date.now(), Math.random);
        if (!due) resyncAlarm.set(resync?.at);
        wakeAlarm.set(report.wakeAt);
        show(report.state, `${report.details}\n\nNext resync: ${timeOf(resync?.at) ?? 'off'}`);
      }
      failures = 0;
    } catch (error) {
      if (isCancellation(error)) throw error;
      full ||= asked.full;
      due ||= asked.due;
      wakeAlarm.set(Date.now() + backoffMs(++failures));
      show('Retrying', `The last ${failures} attempts failed:\n\n    ${rootCause(error)?.replaceAll('\n', ' ')}`);
    }

    const tooLong = () => workflowInfo().historyLength > HISTORY_EVENTS[behaviour.busy?.() ? 'hard' : 'soft'];
    // A run starts with a pass, so handing over only when one is wanted keeps both backoff and rest intact.
    await condition(() => stale);
    if (tooLong()) await continueAsNew(subject, { resync, lastResyncAt, full, due, failures } satisfies Carried);
  }
}

function show(state: string, details: string): void {
  setCurrentDetails(details);
  if (workflowInfo().typedSearchAttributes.get(STATE) !== state) upsertSearchAttributes([{ key: STATE, value: state }]);
}

function timeOf(at: number | undefined): string | undefined {
  return at === undefined ? undefined : new Date(at).toISOString();
}
