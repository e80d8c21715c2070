import { setMaxListeners } from 'node:events';
import { silentLog } from '../api/log.js';
import { Surveyor } from '../hub/bundle/surveyor.js';
import { Hub, type HubOptions } from '../hub/hub.js';
import { tenantsOf } from '../hub/tenants.js';
import type { KubeClient } from '../kube/client.js';
import { DEFAULT_REMOVAL_LIMITS } from '../planning/removals.js';
import { systemNamespace } from './lookup.js';

/** Gives a command the same view of the hub, and the same planner, that a worker has. It writes nothing. */
export async function inspecting<T>(
  client: KubeClient,
  deployments: NonNullable<HubOptions['inspecting']>,
  work: (hub: Hub, surveyor: Surveyor) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const hub = new Hub({
    client,
    shard: '',
    systemNamespace: systemNamespace(),
    log: silentLog,
    signal: stop.signal,
    inspecting: deployments,
  });
  const surveyor = new Surveyor(hub, DEFAULT_REMOVAL_LIMITS, tenantsOf(hub).admitQuietly);
  try {
    await hub.sync();
    return await work(hub, surveyor);
  } finally {
    stop.abort();
  }
}
