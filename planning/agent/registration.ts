import { AGENT_ANNOTATION } from '../../api/agent.js';
import { CLUSTER, isManagedElsewhere, type Cluster } from '../../api/cluster.js';
import { parseDuration } from '../../api/duration.js';
import { FAIRLEAD_PREFIX, FLEET_PREFIX, LABEL, RANCHER_PREFIX } from '../../api/keys.js';
import { credentialSecretName } from '../../api/names.js';
import { ownerReference, type Labels } from '../../api/object.js';
import type { ClusterRegistration, RegistrationToken } from '../../api/registration.js';
import { deliveryMode } from '../delivery-mode.js';

export const DEFAULT_TOKEN_TTL = '24h';

/** Infinity for a `ttl` of zero, which has to be asked for. */
export function expiryOf({ metadata, spec }: RegistrationToken): number {
  const ttlMs = parseDuration(spec?.ttl ?? DEFAULT_TOKEN_TTL, 'spec.ttl');
  return ttlMs > 0 ? Date.parse(metadata.creationTimestamp ?? '') + ttlMs : Infinity;
}

/** A token that registers one Cluster, once. */
export function boundToken(cluster: Cluster, name: string, ttl: string): RegistrationToken {
  const annotations = { [AGENT_ANNOTATION.boundTo]: cluster.metadata.name };
  const ownerReferences = [ownerReference(CLUSTER, cluster)];
  return { metadata: { namespace: cluster.metadata.namespace, name, annotations, ownerReferences }, spec: { ttl } };
}

export function boundCluster({ metadata }: RegistrationToken): string | undefined {
  return metadata.annotations?.[AGENT_ANNOTATION.boundTo] || undefined;
}

/**
 * How a request must name its token. Nothing records who made a request, so it can name anyone's. A bound token can
 * displace an agent, and therefore goes by its UID, which only its holder has been told.
 */
export function handleOf(token: RegistrationToken): string {
  return boundCluster(token) ? (token.metadata.uid ?? '') : token.metadata.name;
}

export function credentialNameOf({ spec }: ClusterRegistration): string {
  return credentialSecretName(spec?.clientID ?? '', spec?.clientRandom ?? '');
}

export interface Application {
  readonly request: ClusterRegistration;
  readonly token: RegistrationToken;
  /** The Cluster that the token is bound to, or else the one with the request's client ID. */
  readonly cluster: Cluster | undefined;
  /** Whether that Cluster has had an agent, or has a token of its own waiting. */
  readonly claimed: boolean;
  readonly now: number;
}

/** Why a request must not get a credential, if there is a reason. */
export function refusalOf({ request, token, cluster, claimed, now }: Application): string | undefined {
  const { clientID, clientRandom } = request.spec ?? {};
  const bound = boundCluster(token);
  if (!clientID || !clientRandom) return 'spec.clientID and spec.clientRandom must both be set';
  if (now >= expiryOf(token)) return 'its token has expired; make another with `fairlead cluster token`';
  if (bound && cluster?.spec?.clientID !== clientID)
    return `its token is for Cluster ${bound}, which does not have this client ID`;
  if (!cluster) return undefined;

  const { name, deletionTimestamp } = cluster.metadata;
  const anew = `run \`fairlead cluster token ${name}\``;
  if (deletionTimestamp) return `Cluster ${name} is being deleted`;
  if (isManagedElsewhere(cluster)) return `Cluster ${name} is managed by another controller`;
  if (deliveryMode(cluster) !== 'Agent') return `Cluster ${name} is reached directly; set its spec.delivery to Agent`;
  if (!bound)
    return claimed || cluster.spec?.kubeConfigSecret
      ? `Cluster ${name} takes only a token of its own; ${anew}`
      : undefined;
  const spentOn = token.metadata.annotations?.[AGENT_ANNOTATION.spentOn];
  return spentOn && spentOn !== credentialNameOf(request) ? `its token has been used; ${anew}` : undefined;
}

/** The labels that an agent may give its new Cluster: none that would pick a shard or pass for another cluster. */
export function labelsFromAgent(labels: Labels = {}): Labels {
  const reserved = (key: string) =>
    [FLEET_PREFIX, RANCHER_PREFIX, FAIRLEAD_PREFIX].some((prefix) => key.startsWith(prefix));
  return Object.fromEntries(
    Object.entries(labels).filter(([key]) => key === LABEL.createdByAgentPod || !reserved(key)),
  );
}
