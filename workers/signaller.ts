import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError, type Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { messageOf } from '../api/errors.js';
import type { Log } from '../api/log.js';
import type { ObjectMeta } from '../api/object.js';
import {
  FIRST_STATE,
  RECONCILE_SIGNAL,
  SEARCH_ATTRIBUTES,
  taskQueue,
  WORKFLOW_TYPES,
  WORKFLOW_VERSION,
  workflowId,
  type WorkflowKind,
} from '../temporal-config/names.js';
import type { Hint } from '../activities/contract.js';

interface Letter {
  readonly kind: WorkflowKind;
  readonly object: ObjectMeta;
  /** The object has left this shard or the hub, so its run should notice and end, and none should be started. */
  readonly gone: boolean;
  readonly reasons: Set<string>;
  readonly postedAt: number;
}

export interface SignallerOptions {
  readonly client: Client;
  readonly shard: string;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** A live read: whether the object is this shard's, as the cache had it. */
  readonly isOurs: (kind: WorkflowKind, object: ObjectMeta) => Promise<boolean>;
  /** Told how long each accepted signal waited, in milliseconds. */
  readonly onSent?: (lagMs: number) => void;
}

/** The reason that stands for a person asking, and earns a full pass. */
export const ASKED = 'asked';

/** A run's first few signals go at once. After that they are spaced, which keeps a storm from filling its history. */
const BURST = 3;
const SPACING_MS = 100;
const MAX_REASONS = 5;
const CONCURRENCY = 16;

/** Delivers "look again" to workflows: one in flight for each, later ones merged, every one retried until accepted. */
export class Signaller {
  private readonly waiting = new Map<string, Letter>();
  private readonly sending = new Map<string, Promise<void>>();
  /** For each workflow ID, the UID whose run is known to be on this shard and at this version. */
  private readonly verified = new Map<string, string | undefined>();
  private readonly limit = pLimit(CONCURRENCY);
  private failing = false;

  constructor(private readonly options: SignallerOptions) {}

  /** Resolves once the workflow has no signal waiting. It never rejects. */
  post(kind: WorkflowKind, object: ObjectMeta, reason: string, gone = false): Promise<void> {
    const id = workflowId(kind, object);
    const { reasons = new Set<string>(), postedAt = performance.now() } = this.waiting.get(id) ?? {};
    if (reasons.size < MAX_REASONS || reason === ASKED) reasons.add(reason);
    if (gone) this.verified.delete(id);
    this.waiting.set(id, { kind, object, gone, reasons, postedAt });
    const sending = this.sending.get(id) ?? this.drain(id);
    this.sending.set(id, sending);
    return sending;
  }

  private async drain(id: string): Promise<void> {
    const { signal, log, onSent } = this.options;
    for (let sent = 0, failures = 0; this.waiting.has(id) && !signal.aborted;) {
      let letter: Letter | undefined;
      try {
        await this.limit(async () => {
          letter = this.waiting.get(id);
          this.waiting.delete(id);
          if (!letter) return;
          await this.send(id, letter);
          onSent?.(performance.now() - letter.postedAt);
        });
        [failures, this.failing] = [0, false];
        await sleep(++sent < BURST ? SPACING_MS / 10 : SPACING_MS);
      } catch (error) {
        if (letter && !this.waiting.has(id)) this.waiting.set(id, letter);
        if (!this.failing && !signal.aborted)
          log.warn({ workflow: id, error: messageOf(error) }, 'cannot signal; retrying');
        this.failing = true;
        await sleep(Math.min(100 * 2 ** failures++, 5000) * (0.5 + Math.random()));
      }
    }
    this.sending.delete(id);
  }

  private async send(id: string, { kind, object, gone, reasons }: Letter): Promise<void> {
    const { client, shard } = this.options;
    const hint: Hint = reasons.has(ASKED) ? {} : { reasons: [...reasons] };
    const handle = client.workflow.getHandle(id);
    if (gone) {
      this.verified.delete(id);
      return handle.signal(RECONCILE_SIGNAL, hint).catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
    }
    const type = WORKFLOW_TYPES[kind];
    const run = describeRun(kind, object, shard);
    // Signal-with-start would leave a run on its old queue, so a run is checked before its first signal.
    if (this.verified.has(id) && this.verified.get(id) === object.uid) {
      await client.workflow.signalWithStart(type, { ...run, signal: RECONCILE_SIGNAL, signalArgs: [hint] });
      return;
    }
    try {
      await client.workflow.start(type, { ...run, requestEagerStart: true });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      const { memo = {}, runId } = await handle.describe();
      if (Object.entries(run.memo).every(([field, value]) => memo[field] === value)) {
        await client.workflow.signalWithStart(type, { ...run, signal: RECONCILE_SIGNAL, signalArgs: [hint] });
      } else {
        // With a cache that is behind, this would end the run of the object's new shard, and leave it with none.
        if (!(await this.options.isOurs(kind, object))) return;
        await client.workflow.getHandle(id, runId).terminate('another shard, object or version takes over');
        await client.workflow.start(type, run);
      }
    }
    this.verified.set(id, object.uid);
  }
}

function describeRun(kind: WorkflowKind, { namespace = '', name, uid = '' }: ObjectMeta, shard: string) {
  const attributes = { kind, namespace, shard: shard || 'default', state: FIRST_STATE };
  return {
    workflowId: workflowId(kind, { namespace, name }),
    taskQueue: taskQueue(shard),
    args: [{ namespace, name, uid, shard }],
    memo: { uid, shard, version: WORKFLOW_VERSION },
    staticSummary: `${kind} ${namespace}/${name}`,
    typedSearchAttributes: (Object.keys(attributes) as (keyof typeof attributes)[]).map((field) => ({
      key: { name: SEARCH_ATTRIBUTES[field], type: 'KEYWORD' as const },
      value: attributes[field],
    })),
  };
}
