import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../api/errors.js';
import { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { ApiError, hasCode } from '../../kube/errors.js';
import type { Connection } from '../../kube/transport.js';
import { backoffMs } from '../retry.js';
import type { ClusterConnection } from '../site.js';

export interface ProbeTiming {
  /** Between probes of a cluster that answers. It is also the longest wait between probes of one that does not. */
  readonly intervalMs: number;
  readonly timeoutMs: number;
}

/** The least time between probes, however many requests fail. */
const MIN_GAP_MS = 250;

function causeOf(error: unknown, server: string): string | undefined {
  if (hasCode(error, 401)) return `${server} rejects the kubeconfig's credential; put a valid one in the Secret`;
  if (hasCode(error, 403, 429)) return undefined;
  const what = error instanceof ApiError ? `${server} answers ${error.code}` : messageOf(error);
  return `${what}; check the cluster, the network, and the server and CA in its kubeconfig`;
}

/** The pooled connections to one API server under one credential, and whether it answers. */
export class Link implements ClusterConnection {
  readonly client: KubeClient;
  readonly discovery: Discovery;
  /** Undefined until the first probe ends. */
  up: boolean | undefined;
  /** Why it is down, and the remedy. */
  cause: string | undefined;
  /** Settles once the first probe has ended and `onChange` has been told. */
  readonly probed: Promise<void>;

  /** A connection of its own, so that a probe never queues behind a large deployment. */
  private readonly prober: KubeClient;
  private closed = false;
  private pause = new AbortController();

  constructor(
    connection: Connection,
    private readonly timing: ProbeTiming,
    private readonly onChange: () => void,
  ) {
    this.client = new KubeClient(connection);
    this.discovery = new Discovery(this.client);
    this.prober = new KubeClient(connection, { connections: 1 });
    // The first probe warms the connection that the first deployment will use.
    this.probed = this.probe(this.client).then((cause) => this.settle(cause));
    void this.probed.then(() => this.keepProbing());
  }

  /** Brings the next probe forward. */
  doubt(): void {
    if (this.up) this.pause.abort();
  }

  close(): void {
    this.closed = true;
    this.pause.abort();
    for (const client of [this.client, this.prober]) client.close().catch(() => undefined);
  }

  private async keepProbing(): Promise<void> {
    const { intervalMs } = this.timing;
    for (let failures = this.up ? 0 : 1; !this.closed;) {
      const waitMs = failures > 0 ? backoffMs(failures, intervalMs) : intervalMs * (0.8 + Math.random() / 5);
      await sleep(MIN_GAP_MS, undefined, { ref: false });
      await sleep(Math.max(0, waitMs - MIN_GAP_MS), undefined, { ref: false, signal: this.pause.signal }).catch(
        () => undefined,
      );
      if (this.closed) return;
      this.pause = new AbortController();
      const cause = await this.probe(this.prober);
      failures = cause ? failures + 1 : 0;
      // One lost probe may be our own busy moment.
      if (failures !== 1) this.settle(cause);
    }
  }

  /** Returns what is wrong, if anything. */
  private async probe(client: KubeClient): Promise<string | undefined> {
    const { timeoutMs } = this.timing;
    const { server } = client.connection;
    let timer: NodeJS.Timeout | undefined;
    const silence = new Error(`${server} does not answer`);
    const deadline = new Promise((_, reject) => (timer = setTimeout(reject, timeoutMs, silence).unref()));
    try {
      await Promise.race([client.request('GET', '/version', { timeoutMs }), deadline]);
      return undefined;
    } catch (error) {
      return causeOf(/timeout/i.test(messageOf(error)) ? silence : error, server);
    } finally {
      clearTimeout(timer);
    }
  }

  private settle(cause: string | undefined): void {
    if (this.closed || (this.up === !cause && this.cause === cause)) return;
    this.up = !cause;
    this.cause = cause;
    this.onChange();
  }
}
