import { once } from 'node:events';
import { AGENT_NAME, BOOTSTRAP_SECRET, readBootstrap } from '../../api/agent.js';
import { SECRET, type Secret } from '../../api/core.js';
import { parseDuration } from '../../api/duration.js';
import type { Log } from '../../api/log.js';
import { WorkQueue } from '../../hub/work-queue.js';
import { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import { hasCode } from '../../kube/errors.js';
import { fenceWrites } from '../../kube/fence.js';
import { Informer } from '../../kube/informer.js';
import { acquireLease } from '../../kube/lease.js';
import { ensureNamespace } from '../../kube/namespaces.js';
import type { Connection } from '../../kube/transport.js';
import { sameJson } from '../../kube/update.js';
import { DEFAULT_CHECKIN_INTERVAL_MS } from '../../planning/delivery-mode.js';
import { checkIn } from './check-in.js';
import { readAgentConfig, readCredential } from './credential.js';
import { register } from './register.js';
import { Session } from './session.js';

export interface AgentOptions {
  /** To the cluster that the agent serves. */
  readonly connection: Connection;
  readonly namespace: string;
  readonly checkinIntervalMs?: number;
  readonly leaseSeconds: number;
  readonly log: Log;
  readonly signal: AbortSignal;
}

/** Runs `job` on a Secret, with backoff while it throws. A change of the Secret aborts it and starts it anew. */
async function withSecret(
  client: KubeClient,
  name: string,
  title: string,
  { namespace, log, signal }: AgentOptions,
  job: (secret: Secret, signal: AbortSignal) => Promise<void>,
) {
  const cache = new Informer(client, SECRET, { namespace, fieldSelector: `metadata.name=${name}`, log, signal });
  let attempt = new AbortController();
  const run = async () => {
    const [secret] = cache.list();
    const { signal: stale } = (attempt = new AbortController());
    if (secret) await job(secret, stale).catch((error: unknown) => stale.aborted || Promise.reject(error));
  };
  const queue = new WorkQueue(run, { title, concurrency: 1, log, signal });
  signal.addEventListener('abort', () => attempt.abort());
  cache.onChange((next, previous) => {
    if (sameJson(next?.data, previous?.data)) return;
    attempt.abort();
    queue.add(name);
  });
  await cache.ready();
  return cache;
}

/** Whether the hub accepts a stored credential. It throws if the hub does not say. */
async function isAccepted(secret: Secret | undefined, { namespace, signal }: AgentOptions): Promise<boolean> {
  const credential = secret && (await readCredential(secret).catch(() => undefined));
  if (!credential) return false;
  const hub = new KubeClient(credential.connection, { connections: 1 });
  return checkIn(hub, credential.cluster, namespace, { signal, dryRun: true })
    .then(Boolean, (error: unknown) => (hasCode(error, 401, 403, 404) ? false : Promise.reject(error)))
    .finally(() => hub.close());
}

async function serve(options: AgentOptions): Promise<void> {
  const { connection, namespace, log } = options;
  const client = new KubeClient(connection);
  const local = { client, discovery: new Discovery(client) };

  const credentials = await withSecret(client, AGENT_NAME, 'serving the hub', options, async (secret, signal) => {
    const { agentCheckinInterval } = await readAgentConfig(client, namespace);
    const configured = options.checkinIntervalMs ?? parseDuration(agentCheckinInterval || '0', 'agentCheckinInterval');
    const checkinIntervalMs = configured || DEFAULT_CHECKIN_INTERVAL_MS;
    const credential = await readCredential(secret);
    await new Session({ local, credential, agentNamespace: namespace, checkinIntervalMs, log, signal }).run();
  });

  const bootstraps = await withSecret(client, BOOTSTRAP_SECRET, 'registering', options, async (secret, signal) => {
    const [stored] = credentials.list();
    const { clusterName, apiServerURL } = readBootstrap(secret);
    const sameHub = stored && (await readCredential(stored).catch(() => undefined))?.connection.server === apiServerURL;
    const isRegistered = async () => !!sameHub && isAccepted(stored, options);
    // A token for any new cluster is often applied again with the rest of a manifest. A Cluster's own is meant to be used.
    if (clusterName || !(await isRegistered())) {
      await register(client, secret, signal).then(
        () => log.info({}, 'registered'),
        async (error: unknown) => (hasCode(error, 401) && (await isRegistered())) || Promise.reject(explained(error)),
      );
    }
    const { uid, resourceVersion } = secret.metadata;
    await client.delete(SECRET, secret.metadata, { uid, resourceVersion });
  });
  if (credentials.size + bootstraps.size === 0)
    log.warn({ namespace }, 'not registered; apply the output of `fairlead cluster token` on this cluster');
}

function explained(error: unknown): unknown {
  return hasCode(error, 401)
    ? new Error('the hub refuses the token, which may have expired; apply a new one from `fairlead cluster token`')
    : error;
}

/** Serves one cluster from the moment that this process holds the agent's Lease there. It throws if the Lease is lost. */
export async function runAgent(options: AgentOptions): Promise<void> {
  const { connection, namespace, leaseSeconds, log, signal } = options;
  const leaseClient = new KubeClient(connection, { connections: 1 });
  await ensureNamespace(leaseClient, namespace);
  const onStandby = (holder: string) => log.info({ holder }, 'standing by');
  const lease = await acquireLease(
    leaseClient,
    { namespace, name: AGENT_NAME },
    { durationSeconds: leaseSeconds, log, signal, onStandby },
  );
  fenceWrites(lease.held);
  const stop = new AbortController();
  try {
    await serve({ ...options, signal: stop.signal });
    const lost = await Promise.race([lease.lost, signal.aborted || once(signal, 'abort')]);
    if (typeof lost === 'string') throw new Error(`lost the agent's Lease: ${lost}`);
  } finally {
    stop.abort();
    await lease.release();
  }
}
