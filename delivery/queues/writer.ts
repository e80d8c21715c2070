import pLimit from 'p-limit';
import { QUEUE_KINDS, type QueueObject } from '../../api/kueue.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError, isConflict } from '../../kube/errors.js';
import { mergePatch, sameJson } from '../../kube/update.js';
import type { Problem } from '../../planning/policy/apply.js';
import { copyOf, type Snapshot, type Step } from '../../planning/policy/snapshot.js';
import type { Vault } from './vault.js';

const CONCURRENCY = 8;
/** Keeps the saved copies far below the size limit of a ConfigMap. */
const SAVES_PER_ROUND = 200;
const WRITE_ATTEMPTS = 5;

type Version = Pick<QueueObject['metadata'], 'uid' | 'resourceVersion'>;

export interface WriteAccess {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  /** Awaited before every step. It throws when the step is no longer wanted. */
  beforeWrite(): Promise<void>;
  onWritten(step: Step): void;
}

const needsCopy = (step: Step): step is Step & { live: QueueObject } =>
  step.action === 'move' || step.action === 'retire';

/** Carries out one pass's steps on one cluster. A step that is refused becomes a problem, and stops no other. */
export class Writer {
  readonly problems: Problem[] = [];
  /** Each step is tried once, so neither a refusal nor someone who undoes our writes can keep a pass going. */
  private readonly tried = new Set<string>();

  constructor(
    private readonly access: WriteAccess,
    private readonly vault: Vault,
  ) {}

  /** Keeps `snapshot` in step with its writes. False when there was nothing new to try. */
  async run(planned: readonly Step[], snapshot: Snapshot): Promise<boolean> {
    let saves = 0;
    const steps = planned
      .filter(({ action, id }) => !this.tried.has(`${action} ${id}`))
      .filter((step) => !needsCopy(step) || ++saves <= SAVES_PER_ROUND);
    if (steps.length === 0) return false;
    for (const { action, id } of steps) if (action !== 'forget') this.tried.add(`${action} ${id}`);

    const save = steps.filter(needsCopy).map(({ live }) => copyOf(live));
    const forget = steps.filter(({ action }) => action === 'forget').map(({ id }) => id);
    await this.access.beforeWrite();
    if (save.length + forget.length > 0) await this.vault.change(save, forget);

    // Nothing may still be writing when the pass ends, so a failure waits for the steps under way.
    const failures: unknown[] = [];
    await pLimit(CONCURRENCY).map(steps, async (step) => {
      if (failures.length > 0 || step.action === 'forget') return;
      try {
        await this.access.beforeWrite();
        await this.perform(step, snapshot);
        this.access.onWritten(step);
      } catch (error) {
        if (error instanceof ApiError) this.problems.push(refusal(step, error));
        else failures.push(error);
      }
    });
    if (failures.length > 0) throw failures[0];
    return true;
  }

  /** The refusals, or else the steps that succeeded and are needed again. */
  unfinished(planned: readonly Step[]): Problem[] {
    if (this.problems.length > 0) return this.problems;
    return planned.map(({ action, id }) => ({
      state: 'Conflict',
      message: `${id} still needs the step "${action}" after it was done; see whether a webhook or controller undoes it`,
    }));
  }

  private async perform(step: Step, { objects }: Snapshot): Promise<void> {
    const { client, signal } = this.access;
    const create = (next: QueueObject, dryRun = false) =>
      client.create(QUEUE_KINDS[next.kind], next, { signal, dryRun });
    switch (step.action) {
      case 'create':
      case 'restore':
        objects.set(step.id, await create(step.next));
        break;
      case 'update':
      case 'adopt':
      case 'disown':
        objects.set(step.id, await this.patch(step.live, step.next));
        break;
      case 'move':
        // Admission runs before the name is checked, so a 409 shows that the cluster will accept the replacement.
        await create(step.next, true).catch((error: unknown) => isConflict(error) || Promise.reject(error));
        await this.remove(step.live);
        objects.delete(step.id);
        objects.set(step.id, await create(step.next));
        break;
      case 'retire':
      case 'delete':
        await this.remove(step.live);
    }
  }

  private patch(live: QueueObject, next: QueueObject): Promise<QueueObject> {
    const { client, signal } = this.access;
    const patch = mergePatch(live, next) as Partial<QueueObject>;
    return this.ifUnchanged(live, (version) => {
      const metadata = { ...patch.metadata, ...version };
      return client.patch(QUEUE_KINDS[live.kind], live.metadata, { ...patch, metadata }, { signal });
    });
  }

  private remove(live: QueueObject): Promise<unknown> {
    const { client, signal } = this.access;
    return this.ifUnchanged(live, (version) =>
      client.delete(QUEUE_KINDS[live.kind], live.metadata, { ...version, signal }),
    );
  }

  /**
   * Writes to the object only as it was planned on, so that a hold or a limit set meanwhile is not lost. Its status
   * may have moved on, since Kueue rewrites that of a busy queue every second.
   */
  private async ifUnchanged<T>(live: QueueObject, write: (version: Version) => Promise<T>): Promise<T> {
    const { client, signal } = this.access;
    let { resourceVersion } = live.metadata;
    for (let attempt = 1; ; attempt++) {
      try {
        return await write({ uid: live.metadata.uid, resourceVersion });
      } catch (error) {
        if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
        const current = await client.get(QUEUE_KINDS[live.kind], live.metadata, { signal });
        if (!current || !sameJson(copyOf(current), copyOf(live))) throw error;
        ({ resourceVersion } = current.metadata);
      }
    }
  }
}

function refusal({ action, id }: Step, error: ApiError): Problem {
  return isConflict(error)
    ? { state: 'Waiting', message: `${id} was changed by someone else just now, and will be read again` }
    : { state: 'Error', message: `cannot ${action} ${id}: ${error.message}` };
}
