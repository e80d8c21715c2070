import { setMaxListeners } from 'node:events';
import { InputError, messageOf } from '../../api/errors.js';
import { MAX_LABEL_LENGTH } from '../../api/names.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { recordEvent } from '../../kube/events.js';
import { sameJson, setFinalizer } from '../../kube/update.js';
import type { RemovalLimits } from '../../planning/removals.js';
import { Locks } from '../locks.js';
import type { Wake } from '../waker.js';
import { digestOf } from './fingerprints.js';
import { passOnPause } from './pause.js';
import { Poller, retryDelayMs } from './poller.js';
import { finalize, prune } from './prune.js';
import type { Accept, Accepted, Source } from './source.js';
import type { Sources } from './sources.js';
import { storeStatus, withStanding, type Standing, type Status } from './status.js';
import { isInSync, sync } from './sync.js';
import { endWriting } from './writing.js';

export interface Outcome extends Standing {
  readonly fields?: Status;
  readonly retryAt?: number;
  /** The pass learned nothing, so the status stays as it is. */
  readonly keep?: boolean;
}

interface Memory {
  /** The generation that the poller's question was made from. */
  generation?: number;
  /** The names of the Secrets that the last pass asked for. */
  secrets?: Set<string>;
  failure?: { readonly attempt: string; readonly message: string; readonly count: number; readonly retryAt?: number };
  /** Stops the sync that is under way. */
  interrupt?: AbortController;
}

/** A sync that ends sooner than this is never shown as under way, which saves a write for each commit. */
const SHOW_PROGRESS_AFTER_MS = 1500;

/** One pass over a GitRepo or HelmOp: accept, look, build and check, write, and only then prune. */
export class SourcePass<T extends Source> {
  readonly poller: Poller;
  private readonly locks = new Locks();
  private readonly memories = new Map<string, Memory>();

  constructor(
    private readonly sources: Sources<T>,
    private readonly accept: Accept<T>,
    private readonly wake: Wake,
    private readonly limits: RemovalLimits,
  ) {
    const { hub, cache } = sources;
    this.poller = new Poller(hub.signal);
    cache.onChange((next, previous) => {
      if (!previous) return;
      const key = keyOf(previous.metadata);
      const isGone =
        !next || !hub.owns(next) || next.metadata.deletionTimestamp || next.metadata.uid !== previous.metadata.uid;
      // A fetch from a remote that hangs must not hold up the edit that corrects its URL.
      if (isGone || next.metadata.generation !== previous.metadata.generation)
        this.memories.get(key)?.interrupt?.abort();
      if (!isGone) return;
      this.poller.forget(key);
      this.memories.delete(key);
    });
    hub.secrets.onChange(({ namespace = '', name }) => {
      const readers = sources
        .in(namespace)
        .filter(({ metadata }) => this.memories.get(keyOf(metadata))?.secrets?.has(name));
      for (const source of readers) wake(source, `Secret ${name} changed`);
    });
  }

  /** Returns the source as the pass left it, or undefined if it is gone or no longer ours. */
  run(
    subject: ObjectRef & { readonly uid: string },
    full: boolean,
    signal: AbortSignal,
  ): Promise<(Outcome & { source: T }) | undefined> {
    const { hub, cache, kind, names } = this.sources;
    return this.locks.with(keyOf(subject), async () => {
      const stale = hub.staleCaches();
      if (stale.length > 0)
        throw new Error(`not following the hub's ${stale.join(', ')} just now, so nothing is changed`);
      const found = hub.subject(cache, subject);
      if (found?.metadata.deletionTimestamp) {
        const isDone = await finalize(this.sources, found, signal);
        return isDone ? undefined : this.store(found, { working: 'waiting for its Bundles to be removed' }, signal);
      }
      // Its name could label no Bundle, so there would be nothing for a finalizer to wait for.
      if (found && found.metadata.name.length > MAX_LABEL_LENGTH) {
        return this.store(found, { refused: `the name is over ${MAX_LABEL_LENGTH} characters. Shorten it` }, signal);
      }
      const source = found && (await setFinalizer(hub.client, kind, found, names.finalizer, true, signal));
      if (source) await passOnPause(this.sources, source, signal);
      return source && this.store(source, await this.converge(source, full, signal), signal);
    });
  }

  private async converge(source: T, full: boolean, signal: AbortSignal): Promise<Outcome> {
    const { metadata } = source;
    const key = keyOf(metadata);
    const memory = this.memories.get(key) ?? {};
    this.memories.set(key, memory);
    const asked = (memory.secrets = new Set());
    const readSecret = async (name: string) => {
      const { secrets } = this.sources.hub;
      const ref = { namespace: metadata.namespace, name };
      asked.add(name);
      return (await secrets.watch(ref.namespace ?? '')).get(ref) && secrets.get(ref);
    };
    let accepted: Accepted;
    try {
      accepted = await this.accept(source, readSecret);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.poller.forget(key);
      return { refused: error.message };
    }

    if (typeof accepted.head === 'string') this.poller.forget(key);
    const fresh = full || memory.generation !== metadata.generation;
    memory.generation = metadata.generation;
    const changed = () => this.wake(source, 'the remote changed');
    const answer =
      typeof accepted.head === 'string'
        ? { head: accepted.head }
        : await this.poller.ask(key, accepted.head, changed, fresh);
    if (!answer) return this.unanswered(source);
    if (answer.error !== undefined) return { unreachable: answer.error };
    if (full && !memory.failure?.retryAt) memory.failure = undefined;
    const outcome = await this.follow(source, accepted, answer.head, memory, signal);
    return this.sources.isGit ? { ...outcome, fields: { ...outcome.fields, pollingCommit: answer.head } } : outcome;
  }

  /** A slow remote is no news about a source that was settled, so its status stays until the answer comes. */
  private unanswered({ metadata, status }: T): Outcome {
    return status?.observedGeneration === metadata.generation
      ? { keep: true }
      : { working: 'waiting for the remote to answer' };
  }

  private async follow(
    source: T,
    accepted: Accepted,
    head: string,
    memory: Memory,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { sources, limits } = this;
    const inputs = digestOf([head, accepted.settings]);
    const had = source.status?.sync?.bundles ?? sources.bundlesOf(source.metadata).map(({ metadata }) => metadata.name);
    const about = this.sources.isGit ? `commit ${head.slice(0, 12)}: ` : '';
    let fields: Status = { sync: source.status?.sync };

    if (!(await isInSync(sources, source, inputs))) {
      const earlier = memory.failure?.attempt === inputs + accepted.access ? memory.failure : undefined;
      try {
        if (!earlier || (earlier.retryAt ?? Infinity) <= Date.now()) {
          const work = (stop: AbortSignal) => sync(sources, source, { accepted, head, inputs, signal: stop });
          fields = await this.watched(
            source,
            memory,
            earlier ? undefined : `${about}fetching and building`,
            signal,
            work,
          );
          memory.failure = undefined;
        }
      } catch (error) {
        if (signal.aborted || memory.interrupt?.signal.aborted) throw new Error('the sync was interrupted');
        const [message, count] = [about + messageOf(error), (earlier?.count ?? 0) + 1];
        memory.failure = {
          attempt: inputs + accepted.access,
          message,
          count,
          retryAt: error instanceof InputError ? undefined : Date.now() + retryDelayMs(count),
        };
        if (!earlier)
          void recordEvent(sources.hub.client, sources.kind, source, { reason: 'SyncFailed', message, warning: true });
      }
      if (memory.failure)
        return { stalled: { reason: 'SyncFailed', message: memory.failure.message }, retryAt: memory.failure.retryAt };
    }

    await endWriting(sources.hub, sources.bundlesOf(source.metadata), signal);
    const { bundles: wanted = [], misses } = fields.sync ?? {};
    if (misses) {
      const message = `${about}${misses.join('; ')}. Nothing is pruned until the GitRepo's paths are corrected`;
      return { fields, stalled: { reason: 'PathMissing', message } };
    }
    const pruned = await prune(sources, source, { wanted, had, limits, signal });
    return { ...pruned, fields: { ...fields, ...pruned.fields } };
  }

  /** Runs a sync so that an edit can interrupt it, and so that the status shows it if it takes a while. */
  private async watched<R>(
    source: T,
    memory: Memory,
    working: string | undefined,
    signal: AbortSignal,
    work: (stop: AbortSignal) => Promise<R>,
  ): Promise<R> {
    const interrupt = (memory.interrupt = new AbortController());
    setMaxListeners(0, interrupt.signal);
    const abort = () => interrupt.abort(signal.reason);
    signal.addEventListener('abort', abort);
    let shown: Promise<unknown> | undefined;
    const show = () => (shown = this.store(source, { working }, signal).catch(() => undefined));
    const timer = working ? setTimeout(() => void show(), SHOW_PROGRESS_AFTER_MS) : undefined;
    try {
      return await work(interrupt.signal);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      await shown;
    }
  }

  private async store(
    source: T,
    outcome: Outcome,
    signal: AbortSignal,
  ): Promise<(Outcome & { source: T }) | undefined> {
    const { refused, unreachable, stalled, working, fields, keep } = outcome;
    if (keep) return { source };
    const failed = refused ?? unreachable ?? (stalled?.reason === 'SyncFailed' || undefined);
    const job = source.metadata.deletionTimestamp
      ? 'Terminating'
      : failed
        ? 'Failed'
        : working && !fields
          ? 'InProgress'
          : 'Current';
    const edit = (status: Status): Status => {
      // An approval that arrived during the pass is the next pass's to judge.
      const isNewer = !sameJson(status.removalApproval, source.status?.removalApproval);
      return {
        ...withStanding({ ...status, ...fields }, this.sources.names.pollCondition, outcome),
        ...(isNewer && { removalApproval: status.removalApproval }),
        ...(this.sources.isGit && { gitJobStatus: job }),
        observedGeneration: source.metadata.generation,
      };
    };
    const stored = await storeStatus(this.sources, source, edit, signal);
    return stored && { ...outcome, source: stored };
  }
}
