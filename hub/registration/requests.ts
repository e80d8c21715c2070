import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { InputError } from '../../api/errors.js';
import { LABEL } from '../../api/keys.js';
import { selfRegisteredClusterName } from '../../api/names.js';
import { keyOf } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import { CLUSTER_REGISTRATION, type ClusterRegistration } from '../../api/registration.js';
import { hasCode, isConflict } from '../../kube/errors.js';
import { recordEvent } from '../../kube/events.js';
import { boundCluster, labelsFromAgent, refusalOf } from '../../planning/agent/registration.js';
import { settingsOf } from '../agents/settings.js';
import { provenClusterOf } from '../clusters/namespace.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';
import { grantRequest, type Approved } from './grant.js';
import { clientKey, type Registry } from './registry.js';

class Refusal extends InputError {}

const isPending = ({ metadata, status }: ClusterRegistration) =>
  !status?.granted && !metadata.deletionTimestamp && !metadata.labels?.[LABEL.clusterManagement];

const byAge = (a: ClusterRegistration, b: ClusterRegistration) =>
  compareBytes(a.metadata.creationTimestamp ?? '', b.metadata.creationTimestamp ?? '');

async function createCluster(hub: Hub, { metadata: { namespace }, spec = {} }: ClusterRegistration): Promise<Cluster> {
  const name = selfRegisteredClusterName(spec.clientID ?? '');
  const asked = settingsOf(hub).ignoreClusterRegistrationLabels ? {} : labelsFromAgent(spec.clusterLabels);
  const cluster = {
    metadata: { namespace, name, labels: { ...asked, [LABEL.cluster]: name } },
    spec: { clientID: spec.clientID },
  };
  try {
    return await hub.client.create(CLUSTER, cluster, { signal: hub.signal });
  } catch (error) {
    if (hasCode(error, 422)) throw new Refusal(error.message);
    const holder = isConflict(error) && (await hub.clusters.refresh(cluster.metadata, hub.signal));
    if (holder && holder.spec?.clientID !== spec.clientID)
      throw new Refusal(`Cluster ${name} exists with another client ID`);
    throw error;
  }
}

/** Throws a `Refusal`. Undefined while the Cluster is not ready for an agent. */
async function approve(hub: Hub, registry: Registry, request: ClusterRegistration): Promise<Approved | undefined> {
  const { namespace: workspace = '', labels } = request.metadata;
  const token = registry.tokenCalled(workspace, labels?.[LABEL.registrationToken]);
  if (!token)
    throw new Refusal(
      `its label ${LABEL.registrationToken} names no live token; make one with \`fairlead cluster token\``,
    );
  const bound = boundCluster(token);
  const namesakes = registry.clustersOf(clientKey(request));
  if (!bound && namesakes.length > 1) throw new Refusal('several Clusters have its client ID; give each its own');
  const known = bound ? await hub.clusters.refresh({ namespace: workspace, name: bound }, hub.signal) : namesakes[0];
  // An agent can write `lastSeen`, but here that only ever closes the door.
  const claimed =
    !!known &&
    (registry.grantsOf(known).length + registry.tokensFor(known).length > 0 || !!known.status?.agent?.lastSeen);
  // An interrupted grant may be the very cause of that claim.
  const resumed = !!known && request.status?.clusterName === known.metadata.name;
  const refusal = refusalOf({ request, token, cluster: known, claimed: claimed && !resumed, now: Date.now() });
  if (refusal) throw new Refusal(refusal);

  const cluster = known ?? (await createCluster(hub, request));
  const member = hub.members.get(workspace, cluster.metadata.name);
  const namespace = member?.hasNamespace ? hub.namespaces.get(member.namespace ?? '') : undefined;
  // Two Clusters' names can hash to one namespace, and a credential for it would read the other's Secrets.
  const owner = namespace && provenClusterOf(namespace);
  // A check-in adds to the Cluster's status, so there has to be one.
  const ready = owner && keyOf(owner) === keyOf(cluster.metadata) && cluster.status;
  return ready ? { request, token, cluster, namespace: namespace.metadata.name } : undefined;
}

/** A refused request is deleted, so that it cannot lie in wait for a moment at which it would pass. */
async function refuse({ client, log, signal }: Hub, request: ClusterRegistration, message: string): Promise<void> {
  log.warn({ request: keyOf(request.metadata), reason: message }, 'registration refused');
  await recordEvent(client, CLUSTER_REGISTRATION, request, { reason: 'RegistrationRefused', message, warning: true });
  await client.delete(CLUSTER_REGISTRATION, request.metadata, { uid: request.metadata.uid, signal });
}

/** Answers registration requests. Those with one client ID take turns, so two can never both be its first. */
export function startRequests(hub: Hub, registry: Registry): void {
  const { log, signal } = hub;

  async function answer(key: string): Promise<void> {
    for (const request of registry.requestsFrom(key).filter(isPending).sort(byAge)) {
      try {
        const approved = await approve(hub, registry, request);
        if (!approved) return queue.addAfter(key, 5000);
        await registry.locks.with(keyOf(approved.cluster.metadata), () => grantRequest(hub, approved));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        await refuse(hub, request, error.message);
      }
    }
  }

  const queue = new WorkQueue(answer, { title: 'answering a registration', concurrency: 8, log, signal });
  const review = (object: Cluster | ClusterRegistration | undefined) => {
    if (object && registry.requestsFrom(clientKey(object)).some(isPending)) queue.add(clientKey(object));
  };
  registry.requests.onChange(review);
  hub.clusters.onChange(review);
  hub.members.onChange((member) => review(member && hub.clusters.get(member.facts.key)));
  registry.requests.list().forEach(review);
}
