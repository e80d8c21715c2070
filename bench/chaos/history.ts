import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';

/** One write to one of the sandbox's API servers. */
export interface Change {
  readonly server: string;
  /** The plural name of its kind. */
  readonly resource: string;
  /** `namespace/name`, or the name of a cluster-scoped object. */
  readonly path: string;
  /** What was stored, a character for each byte: JSON for custom kinds, else protobuf. Undefined for a deletion. */
  readonly value?: string;
  /** Its place among the writes of all servers. */
  readonly order: number;
  /** It happened between these two times. */
  readonly notBefore: number;
  readonly notAfter: number;
}

interface EtcdEvent {
  readonly type?: 'DELETE';
  readonly kv: { readonly key: string; readonly value?: string; readonly mod_revision: string };
}

const CLOCK_KEY = '/clock';
const CLOCK_MS = 200;

/**
 * Every write to every API server, in order and with none missing, read from the etcd that they share. A watch on an API
 * server would lose events whenever that server is restarted.
 */
export class History {
  /** Rejects if the feed ends before `stop`. */
  readonly ended: Promise<unknown>;
  private readonly stopped = new AbortController();
  private order = 0;
  private clock = 0;

  constructor(
    private readonly etcdUrl: string,
    private readonly onChange: (change: Change) => void,
  ) {
    this.ended = Promise.all([this.follow(), this.tick()]).catch((error: unknown) => {
      if (!this.stopped.signal.aborted) throw error;
    });
  }

  /** Resolves once every write made so far has been passed on. */
  async catchUp(): Promise<void> {
    for (const now = Date.now(); this.clock <= now;) await Promise.race([sleep(50), this.ended]);
  }

  /** Has etcd forget the past, up to where this feed has read. */
  async compact(): Promise<void> {
    await this.catchUp();
    await (await this.post('kv/compaction', { revision: this.order, physical: true })).dump();
  }

  stop(): void {
    this.stopped.abort();
  }

  /** A write that follows a tick happened after the time in that tick, however late we come to read it. */
  private async tick(): Promise<never> {
    for (;;) {
      await (await this.post('kv/put', { key: btoa(CLOCK_KEY), value: btoa(String(Date.now())) })).dump();
      await sleep(CLOCK_MS, undefined, { signal: this.stopped.signal });
    }
  }

  private async follow(): Promise<never> {
    const everything = { key: btoa('/'), range_end: btoa('0'), start_revision: 1 };
    const input = await this.post('watch', { create_request: everything });
    for await (const line of createInterface({ input })) {
      const { result } = JSON.parse(line) as { result?: { canceled?: boolean; events?: EtcdEvent[] } };
      if (!result || result.canceled) break;
      for (const event of result.events ?? []) this.pass(event);
    }
    throw new Error('etcd ended the watch, so the checker would miss writes');
  }

  private pass({ type, kv }: EtcdEvent): void {
    const key = atob(kv.key);
    const value = type === 'DELETE' ? undefined : atob(kv.value ?? '');
    this.order = Number(kv.mod_revision);
    if (key === CLOCK_KEY) return void (this.clock = Number(value));
    // Only custom kinds have their group in the key.
    const [, server = '', resource = '', path = ''] = /^\/([^/]+)\/(?:[^/]+\.[^/]+\/)?([^/]+)\/(.*)/.exec(key) ?? [];
    this.onChange({ server, resource, path, value, order: this.order, notBefore: this.clock, notAfter: Date.now() });
  }

  private async post(path: string, message: object) {
    const options = { method: 'POST', body: JSON.stringify(message), signal: this.stopped.signal } as const;
    const { statusCode, body } = await request(`${this.etcdUrl}/v3/${path}`, options);
    if (statusCode !== 200) throw new Error(`etcd refused ${path}: ${await body.text()}`);
    return body;
  }
}
