import { KubeClient, type RequestOptions } from '../kube/client.js';
import type { HttpRequest } from '../kube/transport.js';
import type { SandboxCluster } from '../sandbox/sandbox.js';

export interface RequestCounts {
  readonly requests: number;
  readonly writes: number;
}

/** Sums an API server's `/metrics`, leaving out watches, Leases and paths that are no resource. */
export function countRequests(metrics: string): RequestCounts {
  let [requests, writes] = [0, 0];
  for (const [, labels = '', count] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    if (/verb="WATCH"|[,{]resource="(leases)?"/.test(labels)) continue;
    requests += Number(count);
    if (!/verb="(GET|LIST)"/.test(labels)) writes += Number(count);
  }
  return { requests, writes };
}

/** The benchmark's own client. It counts what it sends, so that the system is not charged for it. */
export class Observer extends KubeClient {
  #requests = 0;
  #writes = 0;

  constructor(readonly server: SandboxCluster) {
    super(server.client.connection);
  }

  override async request<T>(method: HttpRequest['method'], path: string, options?: RequestOptions): Promise<T> {
    try {
      return await super.request<T>(method, path, options);
    } finally {
      this.#requests++;
      if (method !== 'GET') this.#writes++;
    }
  }

  /** What everyone else has sent to this server so far. */
  async othersRequests(): Promise<RequestCounts> {
    const { requests, writes } = countRequests(await this.server.read('/metrics'));
    return { requests: requests - this.#requests, writes: writes - this.#writes };
  }
}
