import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { messageOf } from '../api/errors.js';
import { refOf, type KubeObject, type ObjectMeta } from '../api/object.js';
import type { Hub } from '../hub/hub.js';
import type { Wake } from '../hub/waker.js';
import type { Informer } from '../kube/informer.js';
import { sameJson } from '../kube/update.js';
import {
  RECONCILE_ANNOTATION,
  taskQueue,
  WORKFLOW_TYPES,
  workflowId,
  type WorkflowKind,
} from '../temporal-config/names.js';
import { ASKED, Signaller } from './signaller.js';
import { prepareNamespace } from './temporal.js';

const IDENTITY_CHECK_MS = 5000;
const AUDIT_MS = 10 * 60_000;
/** Fewer than the signaller allows, so that a live change overtakes a sweep. */
const SWEEP_CONCURRENCY = 4;

/** Sees to it that each object of this shard has one workflow run, and that the run hears of the object's own changes. */
export class Runs {
  readonly stores = new Map<WorkflowKind, Pick<Informer<KubeObject>, 'list' | 'get' | 'refresh'>>();
  readonly signaller: Signaller;

  constructor(
    private readonly client: Client,
    private readonly hub: Hub,
    onSent?: (lagMs: number) => void,
  ) {
    const isOurs = async (kind: WorkflowKind, object: ObjectMeta) => {
      const live = await this.stores.get(kind)?.refresh(object, hub.signal);
      return !!live && live.metadata.uid === object.uid && hub.owns(live);
    };
    this.signaller = new Signaller({ client, isOurs, shard: hub.shard, log: hub.log, signal: hub.signal, onSent });
  }

  /**
   * Wakes an object's workflow when it is created, deleted or moved between shards, when its spec, labels or
   * annotations change, and when `alsoWhen` names a reason. Returns how to wake one for any other cause.
   */
  serve<T extends KubeObject>(
    kind: WorkflowKind,
    store: Informer<T>,
    alsoWhen?: (next: T, previous: T) => string | undefined,
  ): Wake {
    const { hub, signaller } = this;
    this.stores.set(kind, store);
    store.onChange((next, previous) => {
      if (next && hub.owns(next)) {
        const reason = previous ? (ownChange(next, previous) ?? alsoWhen?.(next, previous)) : 'created';
        if (reason) void signaller.post(kind, next.metadata, reason);
      } else if (previous && hub.owns(previous)) {
        void signaller.post(kind, previous.metadata, next ? 'moved to another shard' : 'deleted', true);
      }
    });
    return (object, reason) => {
      const current = store.get(object.metadata);
      if (current && hub.owns(current)) void signaller.post(kind, current.metadata, reason);
    };
  }

  /** Gives every object a pass, then watches for runs that vanish: with Temporal's database, or one by one. */
  async supervise(namespaceId: string): Promise<void> {
    const { signal, log } = this.hub;
    void this.sweep('worker started');
    for (let auditedAt = performance.now(); !signal.aborted;) {
      try {
        await sleep(IDENTITY_CHECK_MS, undefined, { signal });
        const current = await prepareNamespace(this.client, namespaceId);
        if (current !== namespaceId) {
          log.warn({}, "Temporal's database is new; rebuilding the workflows from the hub");
          namespaceId = current;
          void this.sweep("Temporal's database was lost");
        } else if (performance.now() - auditedAt > AUDIT_MS) {
          auditedAt = performance.now();
          await this.audit();
        }
      } catch (error) {
        if (!signal.aborted) log.warn({ error: messageOf(error) }, 'Temporal does not answer');
      }
    }
  }

  private async sweep(reason: string, skip: ReadonlySet<string> = new Set()): Promise<void> {
    const limit = pLimit(SWEEP_CONCURRENCY);
    for (const [kind, store] of this.stores) {
      await limit.map(store.list(), async ({ metadata }) => {
        const object = store.get(metadata);
        if (!object || !this.hub.owns(object) || skip.has(workflowId(kind, metadata))) return;
        // A busy workflow always has another signal waiting, and must not hold the sweep up.
        await Promise.race([this.signaller.post(kind, object.metadata, reason), sleep(1000)]);
      });
    }
  }

  /** Starts the runs that someone terminated, and ends those whose object went while no worker was up. */
  private async audit(): Promise<void> {
    const running = new Set<string>();
    const queue = JSON.stringify(taskQueue(this.hub.shard));
    for await (const run of this.client.workflow.list({
      query: `TaskQueue = ${queue} AND ExecutionStatus = "Running"`,
    })) {
      running.add(run.workflowId);
      const kind = [...this.stores.keys()].find((candidate) => WORKFLOW_TYPES[candidate] === run.type);
      const ref = refOf(run.workflowId.slice(run.workflowId.indexOf('/') + 1));
      if (kind && !this.stores.get(kind)?.get(ref)) void this.signaller.post(kind, ref, 'deleted', true);
    }
    await this.sweep('its run was missing', running);
  }
}

function ownChange({ metadata: next }: KubeObject, { metadata: previous }: KubeObject): string | undefined {
  if (next.uid !== previous.uid) return 'created again';
  if (next.deletionTimestamp !== previous.deletionTimestamp) return 'being deleted';
  if (next.generation !== previous.generation) return `generation ${next.generation}`;
  if (next.annotations?.[RECONCILE_ANNOTATION] !== previous.annotations?.[RECONCILE_ANNOTATION]) return ASKED;
  if (!sameJson(next.labels, previous.labels)) return 'labels changed';
  if (!sameJson(next.annotations, previous.annotations)) return 'annotations changed';
  return undefined;
}
