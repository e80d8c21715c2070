import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../api/errors.js';
import { silentLog, type Log } from '../api/log.js';
import { keyOf, type Kind, type KubeObject, type ObjectRef } from '../api/object.js';
import type { KubeClient, ListOptions, WatchEvent } from './client.js';
import { ApiError, hasCode } from './errors.js';
import { Store } from './store.js';

export interface InformerOptions<T> extends Omit<ListOptions, 'timeoutMs'> {
  /** Trims an object before it is kept. The default drops `managedFields`. It must not modify its argument. */
  readonly transform?: (object: T) => T;
  /** With a selector, says which of the client's own writes belong in the cache. Without this, none do. */
  readonly accepts?: (object: T) => boolean;
  /** About how long each watch lasts, and so how long a silent connection can go unnoticed. */
  readonly watchSeconds?: number;
  /** Called when lists or watches start to fail, and with undefined when they work again. */
  readonly onHealth?: (error: unknown) => void;
  readonly log?: Log;
}

const MAX_BACKOFF_MS = 10_000;

/** Versions of one resource type are integers that only rise. They can outgrow a double. */
function isNewer(version = '', than = ''): boolean {
  return version.length === than.length ? version > than : version.length > than.length;
}

function withoutManagedFields<T extends KubeObject>(object: T): T {
  const { managedFields, ...metadata } = object.metadata;
  return managedFields ? { ...object, metadata } : object;
}

/**
 * A cache of one kind, kept current by list and watch until `stop` or its signal. A failed list changes nothing, so
 * the cache is never falsely empty once `synced`. The client's own writes enter it at once.
 */
export class Informer<T extends KubeObject> extends Store<T> {
  synced = false;
  /** Why the cache is not following the server just now. */
  error: unknown;

  private readonly stopped = new AbortController();
  private waiters: { resolve: () => void; reject: (error: unknown) => void }[] = [];
  /** How far the watch has read. Anything at or below it is old news. */
  private position = '';
  /** Objects that a live read found gone, until the watch catches up. */
  private readonly goneAt = new Map<string, string>();
  private started = false;

  constructor(
    private readonly client: KubeClient,
    readonly kind: Kind<T>,
    private readonly options: InformerOptions<T> = {},
  ) {
    super();
  }

  start(): this {
    if (this.started) return this;
    this.started = true;
    const { signal, namespace, labelSelector, fieldSelector, accepts, metadataOnly } = this.options;
    const forget = this.client.observeWrites(this.kind, (written, partial) => {
      const object = written as T;
      const selected = accepts?.(object) ?? !(labelSelector || fieldSelector);
      const inScope = !namespace || object.metadata.namespace === namespace;
      if (selected && inScope && (metadataOnly || !partial)) this.record(object);
    });
    const stop = () => this.stop();
    signal?.addEventListener('abort', stop);
    if (signal?.aborted) stop();
    void this.run().finally(() => {
      forget();
      signal?.removeEventListener('abort', stop);
    });
    return this;
  }

  stop(): void {
    this.stopped.abort(new Error(`the cache of ${this.kind.plural} was stopped`));
    for (const waiter of this.waiters.splice(0)) waiter.reject(this.stopped.signal.reason);
  }

  /** Starts the cache and waits for its first list. It throws if that list fails, though the cache keeps trying. */
  ready(): Promise<void> {
    this.start();
    if (this.synced) return Promise.resolve();
    if (this.stopped.signal.aborted) return Promise.reject(this.stopped.signal.reason);
    return new Promise((resolve, reject) => this.waiters.push({ resolve, reject }));
  }

  /** Takes in an object that was read or written elsewhere, unless the cache already knows better. */
  record(object: T): void {
    if (isNewer(object.metadata.resourceVersion, this.position)) this.put(object);
  }

  /** A live read of one object, which also brings the cache up to date with it. */
  async refresh(ref: ObjectRef, signal?: AbortSignal): Promise<T | undefined> {
    const before = this.get(ref);
    const live = await this.client.get(this.kind, ref, { signal, metadataOnly: this.options.metadataOnly });
    if (live) this.record(live);
    else if (before && this.get(ref) === before) this.forget(before);
    return live && this.get(ref);
  }

  /** A live list of part of the cache. `cached` is that part as the cache has it now; those not listed are dropped. */
  async refreshList(
    scope: Pick<ListOptions, 'namespace' | 'labelSelector' | 'signal'>,
    cached: readonly T[],
  ): Promise<void> {
    const live = await this.client.list(this.kind, { ...scope, metadataOnly: this.options.metadataOnly });
    const listed = new Set(live.map((object) => keyOf(object.metadata)));
    for (const object of live) this.record(object);
    for (const object of cached) {
      // An object can leave a selector without being deleted, so ask for it by name.
      if (!listed.has(keyOf(object.metadata))) await this.refresh(object.metadata, scope.signal);
    }
  }

  private async run(): Promise<void> {
    const { signal } = this.stopped;
    let mustList = true;
    let failures = 0;
    while (!signal.aborted) {
      const began = performance.now();
      try {
        if (mustList || (this.error && (await this.serverWentBack()))) await this.relist();
        mustList = false;
        const seconds = Math.ceil((this.options.watchSeconds ?? 300) * (0.75 + Math.random() / 2));
        const opened = () => this.setHealth(undefined);
        const watch = { ...this.options, signal, seconds, opened, resourceVersion: this.position };
        await this.client.watch(this.kind, watch, (event) => this.handle(event));
      } catch (error) {
        if (signal.aborted) return;
        // Any refusal may mean that our position is of no use: it was compacted away, or the server was restored.
        if (error instanceof ApiError && !hasCode(error, 429)) mustList = true;
        if (!hasCode(error, 410)) this.setHealth(error);
      }
      failures = performance.now() - began > 5000 ? 0 : failures + 1;
      const backoff = Math.min(50 * 2 ** failures, MAX_BACKOFF_MS) * (0.5 + Math.random() / 2);
      await sleep(backoff, undefined, { signal }).catch(() => undefined);
    }
  }

  /** A server that was restored from a backup accepts a watch from its future, and then reports nothing. */
  private async serverWentBack(): Promise<boolean> {
    const { namespace, fieldSelector } = this.options;
    const probe = { namespace, fieldSelector, pageSize: 1, metadataOnly: true, signal: this.stopped.signal };
    for await (const { metadata } of this.client.pages(this.kind, probe))
      return isNewer(this.position, metadata.resourceVersion);
    return false;
  }

  private async relist(): Promise<void> {
    const before = this.list();
    const listed = new Map<string, T>();
    let version = '';
    for await (const page of this.client.pages(this.kind, { ...this.options, signal: this.stopped.signal })) {
      version = page.metadata.resourceVersion;
      for (const item of page.items) listed.set(keyOf(item.metadata), this.trim(item));
    }
    // The list outranks whatever was cached before it began, even a higher version: etcd may have been restored.
    const outranked = new Set(before);
    const yields = (cached: T) => outranked.has(cached) || !isNewer(cached.metadata.resourceVersion, version);
    this.position = version;
    this.goneAt.clear();
    for (const cached of this.list()) {
      const key = keyOf(cached.metadata);
      if (!listed.has(key) && yields(cached)) this.set(key, undefined);
    }
    for (const [key, object] of listed) {
      const cached = this.get(key);
      const differs = cached?.metadata.resourceVersion !== object.metadata.resourceVersion;
      if (!cached || (differs && yields(cached))) this.set(key, object);
    }
    this.synced = true;
    for (const waiter of this.waiters.splice(0)) waiter.resolve();
  }

  private handle({ type, object }: WatchEvent<T>): void {
    this.position = object.metadata.resourceVersion ?? this.position;
    if (type === 'BOOKMARK') return;
    if (type !== 'DELETED') return this.put(object);
    const key = keyOf(object.metadata);
    this.goneAt.delete(key);
    if (!isNewer(this.get(key)?.metadata.resourceVersion, this.position)) this.set(key, undefined);
  }

  private put(object: T): void {
    const key = keyOf(object.metadata);
    const known = this.get(key)?.metadata.resourceVersion ?? this.goneAt.get(key);
    if (isNewer(object.metadata.resourceVersion, known)) this.set(key, this.trim(object));
  }

  private forget(object: T): void {
    const key = keyOf(object.metadata);
    this.goneAt.set(key, object.metadata.resourceVersion ?? '');
    this.set(key, undefined);
  }

  private trim(object: T): T {
    const kept = this.options.metadataOnly ? ({ metadata: object.metadata } as T) : object;
    return (this.options.transform ?? withoutManagedFields)(kept);
  }

  private set(key: string, object: T | undefined): void {
    this.change(key, object, (error) => {
      (this.options.log ?? silentLog).error({ kind: this.kind.kind, key, err: error }, 'a cache listener failed');
    });
  }

  private setHealth(error: unknown): void {
    if (error) for (const waiter of this.waiters.splice(0)) waiter.reject(error);
    const changed = !error !== !this.error;
    this.error = error;
    if (!changed) return;
    if (error) this.options.log?.warn({ kind: this.kind.kind, error: messageOf(error) }, 'watch interrupted');
    this.options.onHealth?.(error);
  }
}
