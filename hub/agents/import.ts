import { AGENT_ANNOTATION, readBootstrap, type Bootstrap } from '../../api/agent.js';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { SECRET, secretText, type Secret } from '../../api/core.js';
import { InputError, messageOf } from '../../api/errors.js';
import { concatName } from '../../api/names.js';
import { keyOf, type Manifest } from '../../api/object.js';
import { REGISTRATION_TOKEN, type RegistrationToken } from '../../api/registration.js';
import { annotate } from '../../kube/annotate.js';
import { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import type { Connection } from '../../kube/transport.js';
import { update } from '../../kube/update.js';
import {
  copiedPullSecrets,
  importRecord,
  installObjects,
  newClientID,
  type Installation,
} from '../../planning/agent/install.js';
import { boundCluster, boundToken, handleOf } from '../../planning/agent/registration.js';
import { agentImage } from '../../planning/agent/settings.js';
import type { Hub } from '../hub.js';
import { clientKey, type Registry } from '../registration/registry.js';
import { settingsOf } from './settings.js';

const IMPORT_TOKEN_TTL = '12h';
const TIMEOUT_MS = 15_000;

/** A Cluster's checked kubeconfig, and the Secret that it came from. */
export type Reach = (cluster: Cluster) => Promise<{ readonly connection: Connection; readonly secret: Secret }>;

/** `Waiting` means that the import token is not equipped yet, and the import must be tried again when it is. */
export type ImportOutcome = 'Imported' | 'Waiting' | 'NotNeeded';

/** Installs agents through their Clusters' kubeconfigs. What it did is kept in an annotation, where no agent can write. */
export class Importer {
  constructor(
    private readonly hub: Hub,
    private readonly registry: Registry,
    private readonly reach: Reach,
  ) {}

  async run(known: Cluster): Promise<ImportOutcome> {
    const { hub, registry } = this;
    const { client, signal } = hub;
    const registered = registry.grantsOf(known).length > 0;
    if (!agentImage(known, settingsOf(hub))) {
      if (registered) return 'NotNeeded';
      throw new InputError(
        `there is no agent to install; set agentImage in ConfigMap ${hub.systemNamespace}/fleet-controller to Fairlead's image`,
      );
    }
    if (registered && known.spec?.paused) return 'NotNeeded';
    const { connection, secret } = await this.reach(known);
    const identify = (current: Cluster) => ({
      ...current,
      spec: { ...current.spec, clientID: current.spec?.clientID || newClientID() },
    });
    const cluster = await update(client, CLUSTER, known, identify, { signal });
    if (!cluster) return 'NotNeeded';

    const installation = await this.installationOf(cluster, secret);
    const wanted = importRecord(installation, { server: connection.server, kubeconfig: connection.kubeconfig() });
    const record = (text = [wanted.link, wanted.objects, wanted.image].join('.')) =>
      annotate(
        client,
        CLUSTER,
        hub.clusters.get(cluster.metadata) ?? cluster,
        { [AGENT_ANNOTATION.imported]: text },
        signal,
      );
    const [link, objects, image] = cluster.metadata.annotations?.[AGENT_ANNOTATION.imported]?.split('.') ?? [];
    // An agent that Fleet installed, or that registered itself, is taken as it is.
    if (registered && !link) return record().then(() => 'Imported');

    const token = registry.tokens.get({ namespace: cluster.metadata.namespace, name: importTokenName(cluster) });
    const awaited = registered || this.isOutstanding(cluster, token);
    const mustRegister = link !== wanted.link || !awaited;
    if (!mustRegister && objects === wanted.objects && (registered || image === wanted.image)) return 'Imported';

    // Forgotten first: once a new token exists, nothing else would show that the cluster has yet to get it.
    if (mustRegister && link) await record('pending');
    const bootstrap = mustRegister ? await this.bootstrapFor(cluster, token) : undefined;
    if (mustRegister && !bootstrap) return 'Waiting';
    const { apiServerURL, apiServerCA } = installation.settings;
    await applyAll(
      connection,
      installObjects(installation, bootstrap && { ...bootstrap, apiServerURL, apiServerCA }),
      signal,
    );
    await record();
    hub.log.info({ cluster: keyOf(cluster.metadata) }, 'agent installed');
    return 'Imported';
  }

  /** Whether the token can still lead to a registration: it is unused, or its request is being answered. */
  private isOutstanding(cluster: Cluster, token: RegistrationToken | undefined): boolean {
    return (
      !!token &&
      isOurs(token, cluster) &&
      (!isSpent(token) || this.registry.requestsFrom(clientKey(cluster)).length > 0)
    );
  }

  private async installationOf(cluster: Cluster, secret: Secret): Promise<Installation> {
    const { hub } = this;
    const shared = settingsOf(hub);
    const own = (key: string) => secretText(secret, key)?.trim();
    const settings = {
      ...shared,
      apiServerURL: own('apiServerURL') || shared.apiServerURL,
      apiServerCA: own('apiServerCA') || shared.apiServerCA,
    };
    if (!settings.apiServerURL)
      throw new InputError(
        `the agent has no address for the hub; set apiServerURL in ConfigMap ${hub.systemNamespace}/fleet-controller`,
      );
    const read = async (name: string) => {
      const ref = { namespace: hub.systemNamespace, name };
      const found = await hub.secrets.get(ref);
      if (!found) throw new InputError(`the image pull Secret ${keyOf(ref)} does not exist; create it`);
      return found;
    };
    return { cluster, settings, pullSecrets: await Promise.all(copiedPullSecrets(cluster, settings).map(read)) };
  }

  /** Undefined until there is an unused token with its values. */
  private async bootstrapFor(cluster: Cluster, token: RegistrationToken | undefined): Promise<Bootstrap | undefined> {
    const { client, signal } = this.hub;
    if (token && (isSpent(token) || !isOurs(token, cluster))) {
      await client.delete(REGISTRATION_TOKEN, token.metadata, { uid: token.metadata.uid, signal });
    } else if (token) {
      const secret = token.status?.secretName ? await client.get(SECRET, token.metadata, { signal }) : undefined;
      const bootstrap = secret && readBootstrap(secret);
      return bootstrap?.tokenName === handleOf(token) ? bootstrap : undefined;
    } else {
      await client.create(REGISTRATION_TOKEN, boundToken(cluster, importTokenName(cluster), IMPORT_TOKEN_TTL), {
        signal,
      });
    }
    return undefined;
  }
}

const importTokenName = ({ metadata }: Cluster) => concatName('import-token', metadata.name);
const isSpent = ({ metadata }: RegistrationToken) => !!metadata.annotations?.[AGENT_ANNOTATION.spentOn];
const isOurs = (token: RegistrationToken, { metadata }: Cluster) =>
  boundCluster(token) === metadata.name && !!token.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid);

/** Under a field manager of its own, so that it takes nothing away that the agent's Bundle has added. */
async function applyAll(connection: Connection, objects: readonly Manifest[], signal: AbortSignal): Promise<void> {
  const client = new KubeClient(connection, { connections: 1, timeoutMs: TIMEOUT_MS });
  const discovery = new Discovery(client);
  try {
    for (const object of objects) {
      const kind = await discovery.find(object.apiVersion, object.kind);
      if (!kind) throw new Error(`the cluster does not serve ${object.kind} in ${object.apiVersion}`);
      await client
        .apply(kind, object, { fieldManager: 'fairlead-import', force: true, metadataOnly: true, signal })
        .catch((error: unknown) => {
          throw new Error(`cannot apply ${object.kind} ${keyOf(object.metadata)}: ${messageOf(error)}`);
        });
    }
  } finally {
    await client.close();
  }
}
