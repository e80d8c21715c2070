import { setTimeout as sleep } from 'node:timers/promises';
import { AGENT_NAME, readBootstrap, type Bootstrap } from '../../api/agent.js';
import { NAMESPACE, SECRET, secretData, secretText, type Secret } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { InputError } from '../../api/errors.js';
import { LABEL } from '../../api/keys.js';
import { credentialSecretName } from '../../api/names.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { CLUSTER_REGISTRATION } from '../../api/registration.js';
import { KubeClient } from '../../kube/client.js';
import { hasCode, isAlreadyExists, UnreachableError } from '../../kube/errors.js';
import { tenantConnection } from '../../kube/tenant-kubeconfig.js';
import { readAgentConfig } from './credential.js';

/** Each attempt asks for about half a minute, and less often as it goes. */
const PAUSES_MS = [50, 50, 100, 100, 200, 500, 500, 1000, 1000, 2000, 2000, 3000, 5000, 5000, 10_000];

function kubeconfigFor({ apiServerURL: server, apiServerCA, token }: Bootstrap, namespace?: string): string {
  const cluster = { server, 'certificate-authority-data': Buffer.from(apiServerCA).toString('base64') };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'hub',
    contexts: [{ name: 'hub', context: { cluster: 'hub', user: 'hub', namespace } }],
    clusters: [{ name: 'hub', cluster }],
    users: [{ name: 'hub', user: { token } }],
  });
}

async function onHub<T>(bootstrap: Bootstrap, work: (hub: KubeClient) => Promise<T>): Promise<T> {
  const connection = await tenantConnection(kubeconfigFor(bootstrap), "the hub's address in the bootstrap Secret");
  const hub = new KubeClient(connection, { connections: 1, timeoutMs: 15_000 });
  return work(hub).finally(() => hub.close());
}

/** The bootstrap without its CA, if the system's roots verify the hub. */
function preferringSystemRoots(bootstrap: Bootstrap): Promise<Bootstrap> {
  const bare = { ...bootstrap, apiServerCA: '' };
  return onHub(bare, (hub) => hub.request('GET', '/version')).then(
    () => bare,
    (error: unknown) => (error instanceof UnreachableError ? bootstrap : bare),
  );
}

async function collect(hub: KubeClient, ref: ObjectRef, signal: AbortSignal): Promise<Secret | undefined> {
  for (const pause of PAUSES_MS) {
    await sleep(pause, undefined, { signal });
    // The right to read it arrives with the Secret.
    const found = await hub
      .get(SECRET, ref, { signal })
      .catch((error: unknown) => (hasCode(error, 403) ? undefined : Promise.reject(error)));
    if (found) return found;
  }
  return undefined;
}

/** Trades a bootstrap Secret for a credential, and stores that in its place. */
export async function register(client: KubeClient, secret: Secret, signal: AbortSignal): Promise<void> {
  const { namespace = '', uid } = secret.metadata;
  const given = readBootstrap(secret);
  if (!given.apiServerURL)
    throw new InputError(`Secret ${keyOf(secret.metadata)} has no apiServerURL; add the hub's address`);
  const config = await readAgentConfig(client, namespace);
  const bootstrap = config.agentTLSMode === 'system-store' ? await preferringSystemRoots(given) : given;
  const clientID = config.clientID || (await client.get(NAMESPACE, { name: 'kube-system' }))?.metadata.uid || '';
  // The same after a crash, so that the agent resumes its own request: the hub would refuse a second one.
  const clientRandom = sha256(`${uid} ${bootstrap.token}`);
  const request = {
    metadata: {
      namespace: bootstrap.clusterNamespace,
      name: `request-${sha256(clientRandom).slice(0, 16)}`,
      labels: { [LABEL.registrationToken]: bootstrap.tokenName },
    },
    spec: { clientID, clientRandom, clusterLabels: config.labels ?? undefined },
  };
  const issued = await onHub(bootstrap, async (hub) => {
    await hub
      .create(CLUSTER_REGISTRATION, request, { signal })
      .catch((error: unknown) => isAlreadyExists(error) || Promise.reject(error));
    return collect(
      hub,
      { namespace: bootstrap.systemRegistrationNamespace, name: credentialSecretName(clientID, clientRandom) },
      signal,
    );
  });
  if (!issued)
    throw new Error(
      `the hub has not granted ClusterRegistration ${keyOf(request.metadata)}; the Events in that namespace say why if it was refused`,
    );

  const [token = '', deploymentNamespace = '', clusterNamespace = '', clusterName = ''] = [
    'token',
    'deploymentNamespace',
    'clusterNamespace',
    'clusterName',
  ].map((key) => secretText(issued, key));
  const kubeconfig = kubeconfigFor({ ...bootstrap, token }, deploymentNamespace);
  const data = secretData({ kubeconfig, deploymentNamespace, clusterNamespace, clusterName });
  await client.apply(SECRET, { metadata: { namespace, name: AGENT_NAME }, data }, { force: true, signal });
}
