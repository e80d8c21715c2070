import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { readBootstrap, type Bootstrap } from '../../api/agent.js';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { CONFIG_MAP, SECRET } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { keyOf, type Labels } from '../../api/object.js';
import { REGISTRATION_TOKEN, type RegistrationToken } from '../../api/registration.js';
import { toYamlStream } from '../../api/yaml-writer.js';
import { CONFIG_MAP_NAME, readConfig } from '../../hub/config.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { ensureNamespace } from '../../kube/namespaces.js';
import { update } from '../../kube/update.js';
import { copiedPullSecrets, installObjects, newClientID } from '../../planning/agent/install.js';
import { boundToken, DEFAULT_TOKEN_TTL, expiryOf } from '../../planning/agent/registration.js';
import { agentImage, agentSettings } from '../../planning/agent/settings.js';
import { chosenMode } from '../../planning/delivery-mode.js';
import type { KubeFlags } from '../connect.js';
import { findUnserved, mustGet, systemNamespace } from '../lookup.js';

export interface TokenFlags extends KubeFlags {
  readonly label?: Labels;
  readonly ttl?: string;
  readonly hubUrl?: string;
}

const WAIT_MS = 60_000;

/** A tenant may have no right to read outside its namespace, and can do without. */
const unlessForbidden = (error: unknown) => (hasCode(error, 403) ? undefined : Promise.reject(error));

async function prepareCluster(client: KubeClient, namespace: string, name: string, labels?: Labels): Promise<Cluster> {
  const existing = await client.get(CLUSTER, { namespace, name });
  if (existing && chosenMode(existing) !== 'Agent')
    throw new InputError(`Cluster ${namespace}/${name} is reached directly; set its spec.delivery to Agent first`);
  const edit = ({ metadata, spec, ...rest }: Cluster): Cluster => ({
    ...rest,
    metadata: { ...metadata, ...(labels && { labels: { ...metadata.labels, ...labels } }) },
    spec: { ...spec, clientID: spec?.clientID || newClientID() },
  });
  return (
    (existing && (await update(client, CLUSTER, existing, edit))) ??
    client.create(CLUSTER, edit({ metadata: { namespace, name }, spec: { delivery: 'Agent' } }))
  );
}

async function valuesOf(client: KubeClient, { metadata }: RegistrationToken): Promise<Bootstrap> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(100)) {
    const secret = await client.get(SECRET, metadata);
    if (secret) return readBootstrap(secret);
  }
  await client.delete(REGISTRATION_TOKEN, metadata);
  throw new Error(
    `ClusterRegistrationToken ${keyOf(metadata)} was not set up within a minute; see the default worker's log`,
  );
}

export async function issueToken(
  client: KubeClient,
  namespace: string,
  name: string | undefined,
  flags: TokenFlags,
): Promise<void> {
  const { label: labels, ttl = DEFAULT_TOKEN_TTL, hubUrl } = flags;
  if (hubUrl !== undefined && !(/^https:\/\//.test(hubUrl) && URL.canParse(hubUrl)))
    throw new InputError('--hub-url must be an https:// URL');
  const anyCluster: Cluster = { metadata: { namespace, name: '' } };
  const unserved = (await findUnserved(client, [anyCluster]))(anyCluster);
  if (unserved) throw new InputError(unserved);
  const system = systemNamespace();
  const configMap = await client.get(CONFIG_MAP, { namespace: system, name: CONFIG_MAP_NAME }).catch(unlessForbidden);
  const settings = agentSettings(readConfig(configMap), configMap?.metadata.annotations, system);

  await ensureNamespace(client, namespace).catch(unlessForbidden);
  const cluster = name ? await prepareCluster(client, namespace, name, labels) : anyCluster;
  const pullSecrets = await Promise.all(
    copiedPullSecrets(cluster, settings).map((secret) => mustGet(client, SECRET, { namespace: system, name: secret })),
  );
  const tokenName = `token-${randomBytes(6).toString('hex')}`;
  const wanted = name
    ? boundToken(cluster, tokenName, ttl)
    : { metadata: { namespace, name: tokenName }, spec: { ttl } };
  const token = await client.create(REGISTRATION_TOKEN, wanted);
  const values = await valuesOf(client, token);

  const own = { apiServerURL: client.connection.server, apiServerCA: (await client.connection.credentials()).ca ?? '' };
  const bootstrap = { ...values, ...(!values.apiServerURL && own), ...(hubUrl && { apiServerURL: hubUrl }) };
  process.stdout.write(
    toYamlStream(installObjects({ cluster, settings, pullSecrets, labels: name ? undefined : labels }, bootstrap)),
  );

  const expiry = expiryOf(token);
  const lasts = Number.isFinite(expiry) ? `until ${new Date(expiry).toISOString()}` : 'for ever';
  console.error(
    `token ${keyOf(token.metadata)} registers ${name ? `cluster ${name}` : 'any new cluster'} at ${bootstrap.apiServerURL} ${lasts}`,
  );
  if (!agentImage(cluster, settings))
    console.error(
      `warning: agentImage in ConfigMap ${system}/${CONFIG_MAP_NAME} does not name Fairlead's image, so this installs no agent; run \`fairlead agent\` yourself`,
    );
}
