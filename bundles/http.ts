import { createSecureContext } from 'node:tls';
import { EnvHttpProxyAgent, type Dispatcher } from 'undici';
import { InputError, messageOf } from '../api/errors.js';
import { shownUrl } from '../api/git-url.js';
import { VERSION } from '../api/package.js';
import { login, trustedAuthorities, type Credentials } from './credentials.js';
import { MAX_DOWNLOAD_BYTES, mebibytes } from './limits.js';

export interface HttpOptions {
  readonly method?: 'GET' | 'POST';
  /** Only the trust settings are read from these. */
  readonly trust?: Credentials;
  /** Asked again after each redirect, so that a server cannot send a secret on to another. */
  readonly authorization?: (url: URL) => string | undefined;
  readonly headers?: Readonly<Record<string, string>>;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

export interface HttpReply {
  readonly headers: Dispatcher.ResponseData['headers'];
  readonly body: Buffer;
}

/** A server refused. Its body is left out, because it may echo the request. */
export class HttpError extends Error {
  override readonly name = 'HttpError';

  constructor(
    url: URL,
    readonly status: number,
    readonly challenge: string,
  ) {
    const remedy = [401, 403].includes(status) ? '. Check the credentials' : status === 404 ? '. Check the URL' : '';
    super(`${shownUrl(url.href)} answered ${status}${remedy}`);
  }
}

const MAX_REDIRECTS = 10;
const MAX_POOLS = 64;
const pools = new Map<string, Dispatcher>();

export function basicAuthorization(credentials: Credentials): string | undefined {
  const user = login(credentials);
  return user && `Basic ${Buffer.from(`${user.username}:${user.password}`).toString('base64')}`;
}

/** Sends a header to one origin, and to no other that it redirects to. */
export function onlyTo(origin: string | URL, header: string | undefined): HttpOptions['authorization'] {
  return (url) => (url.origin === new URL(origin).origin ? header : undefined);
}

/** Reads one reply, bounded in size and time. */
export async function download(address: string | URL, options: HttpOptions = {}): Promise<HttpReply> {
  const { timeoutMs = 120_000 } = options;
  const stop = new AbortController();
  const abort = () => stop.abort(options.signal?.reason);
  const timer = setTimeout(() => stop.abort(new Error(`no full answer within ${timeoutMs / 1000} s`)), timeoutMs);
  options.signal?.addEventListener('abort', abort);
  try {
    options.signal?.throwIfAborted();
    return await follow(new URL(address), { ...options, signal: stop.signal });
  } catch (error) {
    if (error instanceof HttpError || error instanceof InputError || options.signal?.aborted) throw error;
    throw new Error(`cannot read ${shownUrl(String(address))}: ${messageOf(error)}`);
  } finally {
    clearTimeout(timer);
    options.signal?.removeEventListener('abort', abort);
  }
}

async function follow(first: URL, { method = 'GET', signal, ...options }: HttpOptions): Promise<HttpReply> {
  const pool = poolFor(options.trust ?? {});
  for (let url = first, hops = 0; hops <= MAX_REDIRECTS; hops++) {
    if (!/^https?:$/.test(url.protocol)) throw new InputError(`${shownUrl(url.href)} is not an http or https URL`);
    const authorization = options.authorization?.(url);
    const { statusCode, headers, body } = await pool.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method,
      headers: { 'user-agent': `fairlead/${VERSION}`, ...options.headers, ...(authorization && { authorization }) },
      signal,
    });
    if (statusCode < 300) return { headers, body: await bounded(body, url) };
    await body.dump();
    if (statusCode >= 400 || !headers.location)
      throw new HttpError(url, statusCode, String(headers['www-authenticate']));
    url = new URL(String(headers.location), url);
  }
  throw new Error(`redirected more than ${MAX_REDIRECTS} times`);
}

async function bounded(body: AsyncIterable<Buffer>, url: URL): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_DOWNLOAD_BYTES) {
      throw new InputError(`${shownUrl(url.href)} is over the download limit of ${mebibytes(MAX_DOWNLOAD_BYTES)}`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** One pool for each set of trust settings. It honours HTTPS_PROXY and NO_PROXY. */
function poolFor({ caBundle = '', insecureSkipVerify = false }: Credentials): Dispatcher {
  const key = `${insecureSkipVerify}:${caBundle}`;
  let pool = pools.get(key);
  if (!pool) {
    const secureContext = caBundle ? createSecureContext({ ca: trustedAuthorities(caBundle) }) : undefined;
    const tls = { secureContext, rejectUnauthorized: !insecureSkipVerify };
    pool = new EnvHttpProxyAgent({ connect: tls, requestTls: tls });
    // A pool that is forgotten closes its connections as they fall idle.
    if (pools.size >= MAX_POOLS) pools.clear();
    pools.set(key, pool);
  }
  return pool;
}
