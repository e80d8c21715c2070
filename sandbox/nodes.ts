import { keyOf } from '../api/object.js';
import { Informer } from '../kube/informer.js';
import type { ApiServer } from './api-server.js';
import { clientOf } from './client.js';
import { hasBrokenImage, OUTCOMES } from './workload-status.js';

const RETRY_MS = 500;

export interface Nodes {
  stop(): Promise<void>;
}

/**
 * A stand-in for nodes and the workload controllers. It runs no container: it only marks each workload ready, or failing
 * if one of its images has the tag `broken`.
 */
export async function startNodes(api: ApiServer): Promise<Nodes> {
  const client = clientOf({ ...api, token: api.componentTokens.nodes });
  const stopped = new AbortController();
  const caches = OUTCOMES.map(([kind, outcome]) => {
    const cache = new Informer(client, kind, { signal: stopped.signal });
    const settle = (key: string) => {
      const workload = cache.get(key);
      if (!workload || stopped.signal.aborted) return;
      const status = outcome(workload, !hasBrokenImage(workload), new Date().toISOString());
      if (!status) return;
      const patch = { metadata: { resourceVersion: workload.metadata.resourceVersion }, status };
      client
        .patch(kind, workload.metadata, patch, { subresource: 'status', fieldManager: 'sandbox-nodes' })
        .catch(() => setTimeout(settle, RETRY_MS, key).unref());
    };
    cache.onChange((workload) => workload && settle(keyOf(workload.metadata)));
    return cache;
  });
  const stop = async () => {
    stopped.abort();
    await client.close();
  };
  await Promise.all(caches.map((cache) => cache.ready())).catch((error: unknown) =>
    stop().then(() => Promise.reject(error)),
  );
  return { stop };
}
