import { InputError } from '../api/errors.js';
import type { Kind, KubeObject, ObjectRef } from '../api/object.js';
import { yamlSafeJson } from '../api/yaml-json.js';
import { ApiError, hasCode, isNotFound, UnreachableError, type Status } from './errors.js';
import { Transport, type Connection, type HttpRequest, type TransportOptions } from './transport.js';

export interface CallOptions {
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
  /** The reply holds `metadata` alone, which spares both sides the rest. */
  readonly metadataOnly?: boolean;
}

export interface ListOptions extends CallOptions {
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly pageSize?: number;
  /**
   * For reports: answer from the API server's watch cache, which may lag by a moment. On an older etcd, any other list
   * has the server decode every object in scope, however few the selector keeps.
   */
  readonly cached?: boolean;
}

export interface WriteOptions extends CallOptions {
  readonly subresource?: string;
  readonly fieldManager?: string;
  readonly fieldValidation?: 'Strict' | 'Warn' | 'Ignore';
  readonly dryRun?: boolean;
}

export interface DeleteOptions extends CallOptions {
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan';
}

export interface RequestOptions extends CallOptions {
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
}

export interface Page<T> {
  readonly items: T[];
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

export interface WatchEvent<T> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: T;
}

type WriteObserver = (object: KubeObject, metadataOnly: boolean) => void;

const APPLY_TYPE = 'application/apply-patch+yaml';

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};

/** Version 0 would ask for the cache too, but in one page of any size. */
const FROM_WATCH_CACHE = { resourceVersion: 1, resourceVersionMatch: 'NotOlderThan' };

const metadataAs = (kind: string) => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

/** Typed requests to one API server. A refusal throws `ApiError`, and silence `UnreachableError`. */
export class KubeClient {
  private readonly observers = new Map<Kind, Set<WriteObserver>>();

  constructor(
    readonly connection: Connection,
    options: TransportOptions = {},
    private readonly transport = new Transport(connection, options),
    private readonly headers: Readonly<Record<string, string>> = {},
  ) {}

  /** The same connections, acting as another user. */
  impersonating(user: string): KubeClient {
    return new KubeClient(this.connection, {}, this.transport, { 'impersonate-user': user });
  }

  /** Tells a cache of each object that this client writes through the same `Kind` constant. */
  observeWrites(kind: Kind, observer: WriteObserver): () => void {
    const observers = this.observers.get(kind) ?? new Set();
    this.observers.set(kind, observers.add(observer));
    return () => observers.delete(observer);
  }

  async request<T>(method: HttpRequest['method'], path: string, options: RequestOptions = {}): Promise<T> {
    const text = await this.transport.text(this.describe(method, path, options));
    return this.parse(text);
  }

  /** Undefined only when the server says that there is no such object. */
  async get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, options: CallOptions = {}): Promise<T | undefined> {
    try {
      return await this.request<T>('GET', objectPath(kind, ref), options);
    } catch (error) {
      if (isNotFound(error) && (error as ApiError).status.reason === 'NotFound') return undefined;
      throw error;
    }
  }

  /**
   * One consistent snapshot, a page at a time. It throws 410 if the snapshot is compacted away meanwhile. That of a
   * quiet kind's cache can be gone from the start, so a `cached` list goes on in a newer one.
   */
  async *pages<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    const { labelSelector, fieldSelector, pageSize = 500, cached } = options;
    const accept = options.metadataOnly ? metadataAs('PartialObjectMetadataList') : undefined;
    const read = (from: string | undefined) => {
      const start = cached && !from ? FROM_WATCH_CACHE : { continue: from };
      const query = { labelSelector, fieldSelector, limit: pageSize, ...start };
      return this.request<Page<T>>('GET', collectionPath(kind, options.namespace), { ...options, accept, query });
    };
    let next: string | undefined;
    do {
      const page = await read(next).catch((error: unknown) => {
        const newer = cached && hasCode(error, 410) && error.status.metadata?.continue;
        return newer ? read(newer) : Promise.reject(error);
      });
      // Lists of built-in kinds leave the type off their items, and an empty list of metadata has null for them.
      const type = { apiVersion: kind.apiVersion, kind: kind.kind };
      yield { metadata: page.metadata, items: (page.items ?? []).map((item) => Object.assign(item, type)) };
      next = page.metadata.continue;
    } while (next);
  }

  async list<T extends KubeObject>(kind: Kind<T>, options: ListOptions = {}): Promise<T[]> {
    const pages: T[][] = [];
    for await (const page of this.pages(kind, options)) pages.push(page.items);
    return pages.flat();
  }

  /** Ends when the server ends the watch, after about `seconds`. */
  async watch<T extends KubeObject>(
    kind: Kind<T>,
    options: ListOptions & { readonly resourceVersion: string; readonly seconds: number; readonly opened?: () => void },
    handle: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const { labelSelector, fieldSelector, resourceVersion, seconds } = options;
    const query = {
      watch: true,
      allowWatchBookmarks: true,
      timeoutSeconds: seconds,
      labelSelector,
      fieldSelector,
      resourceVersion,
    };
    const path = collectionPath(kind, options.namespace);
    const request = this.describe('GET', path, { ...options, query, timeoutMs: (seconds + 10) * 1000 });
    for await (const lines of this.transport.lines(request, options.opened)) {
      for (const line of lines) {
        if (!line) continue;
        const event = this.parse<WatchEvent<T> | { type: 'ERROR'; object: Status }>(line);
        if (event.type === 'ERROR') throw new ApiError(event.object.code ?? 500, event.object);
        handle(event);
      }
    }
  }

  create<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    return this.write(kind, 'POST', collectionPath(kind, object.metadata.namespace), typed(kind, object), options);
  }

  replace<T extends KubeObject>(kind: Kind<T>, object: T, options: WriteOptions = {}): Promise<T> {
    return this.write(kind, 'PUT', objectPath(kind, object.metadata), typed(kind, object), options);
  }

  /** Server-side apply. */
  apply<T extends KubeObject>(
    kind: Kind<T>,
    object: T,
    options: WriteOptions & { readonly force?: boolean } = {},
  ): Promise<T> {
    const path = objectPath(kind, object.metadata);
    return this.write(kind, 'PATCH', path, typed(kind, object), options, APPLY_TYPE);
  }

  /** A JSON merge patch unless `type` says otherwise. A `metadata.resourceVersion` or `uid` in it is a precondition. */
  patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    patch: unknown,
    options: WriteOptions & { readonly type?: keyof typeof PATCH_TYPES } = {},
  ): Promise<T> {
    return this.write(kind, 'PATCH', objectPath(kind, ref), patch, options, PATCH_TYPES[options.type ?? 'merge']);
  }

  /** False when the object was already gone. A failed precondition throws 409. */
  async delete(kind: Kind, ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    const { uid, resourceVersion, propagation = 'Background' } = options;
    const body = { propagationPolicy: propagation, preconditions: { uid, resourceVersion } };
    try {
      const reply = await this.request<KubeObject>('DELETE', objectPath(kind, ref), { ...options, body });
      if (reply.metadata?.deletionTimestamp) this.announce(kind, reply, options);
      return true;
    } catch (error) {
      if (isNotFound(error)) return false;
      throw error;
    }
  }

  close(): Promise<void> {
    return this.transport.close();
  }

  private async write<T extends KubeObject>(
    kind: Kind<T>,
    method: HttpRequest['method'],
    path: string,
    body: unknown,
    options: WriteOptions & { readonly force?: boolean },
    contentType?: string,
  ): Promise<T> {
    const { subresource, fieldManager = 'fairlead', fieldValidation, force, dryRun } = options;
    const query = { fieldManager, fieldValidation, force: force || undefined, dryRun: dryRun ? 'All' : undefined };
    const target = subresource ? `${path}/${subresource}` : path;
    const written = await this.request<T>(method, target, { ...options, query, body, contentType });
    if (!dryRun && (subresource ?? 'status') === 'status') this.announce(kind, written, options);
    return written;
  }

  private announce(kind: Kind, object: KubeObject, { metadataOnly = false }: CallOptions): void {
    for (const observer of this.observers.get(kind) ?? []) observer(object, metadataOnly);
  }

  private describe(method: HttpRequest['method'], path: string, options: RequestOptions): HttpRequest {
    const query = Object.entries(options.query ?? {})
      .flatMap(([name, value]) => (value === undefined ? [] : `${name}=${encodeURIComponent(value)}`))
      .join('&');
    const accept = options.accept ?? (options.metadataOnly ? metadataAs('PartialObjectMetadata') : 'application/json');
    const encode = options.contentType === APPLY_TYPE ? yamlSafeJson : JSON.stringify;
    const body = options.body === undefined ? undefined : encode(options.body);
    const headers = {
      ...this.headers,
      accept,
      ...(body && { 'content-type': options.contentType ?? 'application/json' }),
    };
    return {
      method,
      path: query ? `${path}?${query}` : path,
      headers,
      body,
      signal: options.signal,
      timeoutMs: options.timeoutMs,
    };
  }

  /** The parser's own message quotes the text, which may be a Secret's. */
  private parse<T>(text: string): T {
    try {
      return JSON.parse(text) as T;
    } catch {
      throw new UnreachableError(`${this.connection.server} did not answer as a Kubernetes API server does`);
    }
  }
}

function typed<T extends KubeObject>(kind: Kind<T>, object: T): T {
  return { ...object, apiVersion: kind.apiVersion, kind: kind.kind };
}

/** Names come from users, so none may step out of its place in the path. */
function segment(name: string): string {
  if (!name || name === '.' || name === '..' || /[/%]/.test(name)) {
    throw new InputError(`${JSON.stringify(name)} is not a valid Kubernetes name`);
  }
  return encodeURIComponent(name);
}

export function apiPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion.split('/').map(segment).join('/')}`;
}

function collectionPath(kind: Kind, namespace?: string): string {
  const scope = kind.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${apiPath(kind.apiVersion)}${scope}/${segment(kind.plural)}`;
}

function objectPath(kind: Kind, { namespace, name }: ObjectRef): string {
  return `${collectionPath(kind, namespace)}/${segment(name)}`;
}
