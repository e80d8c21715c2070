import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import { Pool, ProxyAgent, type Dispatcher } from 'undici';
import { messageOf } from '../api/errors.js';
import { ApiError, UnreachableError, type Status } from './errors.js';
import { assertMayWrite } from './fence.js';

export interface Credentials {
  readonly headers: Readonly<Record<string, string>>;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** How to reach one API server. */
export interface Connection {
  readonly server: string;
  readonly insecure?: boolean;
  readonly serverName?: string;
  readonly proxyUrl?: string;
  /** The namespace of the kubeconfig's context. */
  readonly namespace?: string;
  /** Asked again every minute and after a 401, so rotated tokens and certificates are picked up. */
  credentials(): Promise<Credentials>;
  /** A kubeconfig for this connection alone, to hand to `helm`. It holds secrets. */
  kubeconfig(): string;
}

export interface TransportOptions {
  /** Requests beyond this many wait for a free connection. Watches do not count. */
  readonly connections?: number;
  readonly timeoutMs?: number;
}

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

interface Session {
  readonly credentials: Credentials;
  readonly requests: Dispatcher;
  readonly watches: Dispatcher;
}

const CREDENTIALS_TTL_MS = 60_000;
const MAX_ATTEMPTS = 6;
const MAX_RETRY_AFTER_S = 10;
/** One page of the largest objects that an API server stores stays well below this. */
const MAX_REPLY_BYTES = 400 * 2 ** 20;
const DROPPED = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** Keeps connections to one API server alive, and retries what the server asks to have retried. */
export class Transport {
  private readonly url: URL;
  private current?: Session;
  private loading?: Promise<Session>;
  private loadedAt = -Infinity;
  private closed = false;

  constructor(
    private readonly connection: Connection,
    private readonly options: TransportOptions = {},
  ) {
    this.url = new URL(connection.server);
  }

  async text(request: HttpRequest): Promise<string> {
    const body = await this.send(request, 'requests');
    return body.text().catch((error: unknown) => Promise.reject(this.explain(error, request)));
  }

  /** Yields the complete lines of each chunk. `timeoutMs` is the longest silence allowed. */
  async *lines(request: HttpRequest, opened?: () => void): AsyncGenerator<string[]> {
    const body = await this.send(request, 'watches');
    opened?.();
    let partial = '';
    try {
      const decoder = new TextDecoder();
      for await (const chunk of body as AsyncIterable<Buffer>) {
        const lines = decoder.decode(chunk, { stream: true }).split('\n');
        lines[0] = partial + lines[0];
        partial = lines.pop() ?? '';
        if (partial.length > MAX_REPLY_BYTES) throw new Error('a watch event has no end');
        yield lines;
      }
    } catch (error) {
      throw this.explain(error, request);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([this.current?.requests.destroy(), this.current?.watches.destroy()]);
  }

  private async send(request: HttpRequest, pool: 'requests' | 'watches'): Promise<Dispatcher.ResponseData['body']> {
    const timeout = request.timeoutMs ?? this.options.timeoutMs ?? 65_000;
    for (let attempt = 1; ; attempt++) {
      const session = await this.session();
      if (request.method !== 'GET') assertMayWrite();
      let reply: Dispatcher.ResponseData;
      let text: string;
      try {
        const pending = session[pool].request({
          origin: this.url.origin,
          path: this.url.pathname.replace(/\/$/, '') + request.path,
          method: request.method,
          headers: { 'user-agent': 'fairlead', ...session.credentials.headers, ...request.headers },
          body: request.body,
          signal: request.signal,
          headersTimeout: timeout,
          bodyTimeout: timeout,
        });
        reply = await (request.signal ? unlessAborted(pending, request.signal) : pending);
        if (reply.statusCode < 300) return reply.body;
        text = await reply.body.text();
      } catch (error) {
        // The server may close an idle connection just as we reuse it. Only a read is surely safe to repeat.
        const dropped = DROPPED.includes((error as { code?: string }).code ?? '');
        if (dropped && request.method === 'GET' && attempt === 1) continue;
        throw this.explain(error, request);
      }
      const retryAfter = Number(reply.headers['retry-after']);
      const askedToRetry = reply.statusCode === 429 || (reply.statusCode >= 500 && retryAfter >= 0);
      if (reply.statusCode === 401 && attempt === 1) {
        this.loadedAt = -Infinity;
      } else if (askedToRetry && attempt < MAX_ATTEMPTS) {
        const seconds = Math.min(retryAfter >= 0 ? retryAfter : 0.1 * attempt, MAX_RETRY_AFTER_S);
        await sleep(seconds * 1000 * (1 + Math.random() / 4), undefined, { signal: request.signal });
      } else {
        throw new ApiError(reply.statusCode, statusOf(text, reply.headers['content-type']));
      }
    }
  }

  private explain(error: unknown, { signal }: HttpRequest): unknown {
    if (signal?.aborted && (signal.reason as Error | undefined)?.name !== 'TimeoutError') return signal.reason;
    return new UnreachableError(`${this.url.origin} does not answer: ${messageOf(error)}`, { cause: error });
  }

  private session(): Session | Promise<Session> {
    if (this.current && performance.now() - this.loadedAt < CREDENTIALS_TTL_MS) return this.current;
    return (this.loading ??= this.load().finally(() => (this.loading = undefined)));
  }

  private async load(): Promise<Session> {
    const credentials = await this.connection.credentials();
    if (this.closed) throw new UnreachableError(`the connection to ${this.url.origin} was closed`);
    const old = this.current;
    if (old && (['ca', 'cert', 'key'] as const).every((part) => old.credentials[part] === credentials[part])) {
      this.current = { ...old, credentials };
    } else {
      const context = this.contextOf(credentials);
      for (const pool of old ? [old.requests, old.watches] : []) pool.close().catch(() => undefined);
      const requests = this.pool(context, {
        connections: this.options.connections ?? 16,
        maxResponseSize: MAX_REPLY_BYTES,
      });
      this.current = { credentials, requests, watches: this.pool(context, {}) };
    }
    this.loadedAt = performance.now();
    return this.current;
  }

  /** Made once, since Node would otherwise parse the certificates again for each connection. */
  private contextOf({ ca, cert, key }: Credentials): SecureContext {
    try {
      return createSecureContext({ ca, cert, key });
    } catch (error) {
      throw new UnreachableError(
        `the client certificate or key for ${this.url.origin} is unusable: ${messageOf(error)}`,
      );
    }
  }

  private pool(
    secureContext: SecureContext,
    limits: Pick<Pool.Options, 'connections' | 'maxResponseSize'>,
  ): Dispatcher {
    const { insecure, serverName, proxyUrl } = this.connection;
    const tls = {
      secureContext,
      rejectUnauthorized: !insecure,
      timeout: 10_000,
      ...(serverName && { servername: serverName }),
    };
    const options = { ...limits, keepAliveTimeout: 30_000 };
    return proxyUrl
      ? new ProxyAgent({ ...options, uri: proxyUrl, requestTls: tls })
      : new Pool(this.url.origin, { ...options, connect: tls });
  }
}

/** undici never sends an aborted request, but says so only once it has a connection, which a silent server withholds. */
function unlessAborted<T>(pending: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void pending.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/** Only a Kubernetes Status is repeated to users: any other body could be a page from a server that they may not read. */
function statusOf(text: string, contentType: unknown): Status {
  if (!String(contentType).includes('json')) return {};
  try {
    const parsed = JSON.parse(text) as Status & { kind?: string };
    return parsed.kind === 'Status' ? parsed : {};
  } catch {
    return {};
  }
}
