import { randomBytes } from 'node:crypto';
import { AGENT_NAME, BOOTSTRAP_SECRET, type Bootstrap } from '../../api/agent.js';
import type { Cluster } from '../../api/cluster.js';
import { CONFIG_MAP, NAMESPACE, SECRET, secretData, type Secret } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { formatDuration } from '../../api/duration.js';
import { goJson } from '../../api/go-json.js';
import type { Labels, Manifest } from '../../api/object.js';
import { agentManifest, pullSecretNames } from './manifest.js';
import { manifestOf } from './rbac.js';
import { agentImage, agentNamespaceOf, type AgentSettings } from './settings.js';

export interface Installation {
  readonly cluster: Cluster;
  readonly settings: AgentSettings;
  /** From the hub's system namespace, as `copiedPullSecrets` names them. */
  readonly pullSecrets: readonly Secret[];
  /** For a Cluster that the registration will create. */
  readonly labels?: Labels;
}

export const newClientID = (): string => randomBytes(27).toString('hex');

/** A Cluster that names its own pull secrets has them already. */
export function copiedPullSecrets(cluster: Cluster, settings: AgentSettings): string[] {
  return cluster.spec?.agentPullSecrets ? [] : pullSecretNames(cluster, settings);
}

/** What to apply on a cluster, in order. With `bootstrap` its agent registers; without an image there is no pod. */
export function installObjects(
  { cluster, settings, pullSecrets, labels }: Installation,
  bootstrap?: Bootstrap,
): Manifest[] {
  const namespace = agentNamespaceOf(cluster, settings);
  const image = agentImage(cluster, settings);
  const config = goJson({
    clientID: cluster.spec?.clientID,
    labels,
    agentTLSMode: settings.agentTLSMode,
    agentCheckinInterval: formatDuration(settings.checkinIntervalMs),
  });
  return [
    manifestOf(NAMESPACE, { name: namespace }),
    manifestOf(CONFIG_MAP, { namespace, name: AGENT_NAME }, { data: { config } }),
    ...pullSecrets.map(({ metadata: { name }, type, data }) => manifestOf(SECRET, { namespace, name }, { type, data })),
    ...(bootstrap
      ? [
          manifestOf(
            SECRET,
            { namespace, name: BOOTSTRAP_SECRET },
            { data: secretData({ clusterName: '', ...bootstrap }) },
          ),
        ]
      : []),
    ...(image ? agentManifest(cluster, settings, image) : []),
  ];
}

/** Hashes of all that an import is made from. */
export interface ImportRecord {
  /** How the two clusters are joined. A change needs a new registration. */
  readonly link: string;
  /** What is applied, and with which kubeconfig. */
  readonly objects: string;
  /** Apart, since a running agent gets a new image through its Bundle. */
  readonly image: string;
}

export function importRecord(
  installation: Installation,
  downstream: { server: string; kubeconfig: string },
): ImportRecord {
  const { cluster, settings, pullSecrets } = installation;
  const { clientID, redeployAgentGeneration = 0 } = cluster.spec ?? {};
  const { apiServerURL, apiServerCA, agentTLSMode } = settings;
  const hash = (...inputs: unknown[]) => sha256(goJson(inputs)).slice(0, 16);
  const namespace = agentNamespaceOf(cluster, settings);
  return {
    link: hash(
      apiServerURL,
      apiServerCA,
      agentTLSMode,
      clientID ?? '',
      redeployAgentGeneration,
      namespace,
      downstream.server,
    ),
    objects: hash(
      agentManifest(cluster, settings, ''),
      pullSecrets.map(({ data = {} }) => data),
      downstream.kubeconfig,
    ),
    image: hash(agentImage(cluster, settings) ?? ''),
  };
}
