import { CLUSTER, isManagedElsewhere, type Cluster } from '../../api/cluster.js';
import {
  findCondition,
  outcomeCondition,
  removeCondition,
  setCondition,
  type ConditionUpdate,
} from '../../api/conditions.js';
import { InputError, messageOf } from '../../api/errors.js';
import { ANNOTATION } from '../../api/keys.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../api/object.js';
import { annotate } from '../../kube/annotate.js';
import type { ChangeListener } from '../../kube/store.js';
import { sameJson, updateStatus } from '../../kube/update.js';
import { boundCluster } from '../../planning/agent/registration.js';
import { chosenMode } from '../../planning/delivery-mode.js';
import type { Hub } from '../hub.js';
import type { Registry } from '../registration/registry.js';
import { WorkQueue } from '../work-queue.js';
import { agentClusterRef, ensureAgentBundle } from './bundles.js';
import { Importer, type Reach } from './import.js';
import { handOverToDirect } from './retire.js';

/** Runs one step for a Cluster, and shows in a condition how it went. A step that returns nothing leaves none. */
async function reporting(
  hub: Hub,
  cluster: Cluster,
  type: string,
  step: () => Promise<Omit<ConditionUpdate, 'type'> | undefined>,
): Promise<void> {
  let failure: unknown;
  const outcome = await step().catch((error: unknown) => outcomeCondition(type, messageOf((failure = error))));
  const statusOf = ({ status }: Cluster) => {
    if (outcome) return { ...status, conditions: setCondition(status?.conditions, { ...outcome, type }) };
    const failed = findCondition(status?.conditions, type)?.status === 'False';
    return failed ? { ...status, conditions: removeCondition(status?.conditions, type) } : status;
  };
  await updateStatus(hub.client, CLUSTER, hub.clusters.get(cluster.metadata) ?? cluster, statusOf, {
    signal: hub.signal,
  });
  if (failure && !(failure instanceof InputError)) throw failure;
}

/** Keeps each agent Cluster's Bundle and installation current, and retires the agent of one that turns direct. */
export function startAgentManager(hub: Hub, registry: Registry, reach: Reach): void {
  const { client, log, signal } = hub;
  const importer = new Importer(hub, registry, reach);
  const managed = (key: string) => {
    const cluster = hub.clusters.get(key);
    return cluster && !cluster.metadata.deletionTimestamp && !isManagedElsewhere(cluster) ? cluster : undefined;
  };

  async function manage(key: string): Promise<void> {
    const cluster = managed(key);
    const mode = cluster && chosenMode(cluster);
    if (!cluster || !mode) return;
    await reporting(hub, cluster, 'Reconciled', async () => {
      if (mode === 'Direct') return void (await handOverToDirect(hub, registry, cluster));
      // Fleet left no mark when it issued a credential.
      if (registry.grantsOf(cluster).length > 0)
        await annotate(client, CLUSTER, cluster, { [ANNOTATION.agentCredential]: 'issued' }, signal);
      return void (await ensureAgentBundle(hub, cluster));
    });
    imports.add(key);
  }

  async function install(key: string): Promise<void> {
    const cluster = managed(key);
    if (!cluster) return;
    await reporting(hub, cluster, 'Imported', async () => {
      const outcome =
        chosenMode(cluster) === 'Agent' && cluster.spec?.kubeConfigSecret ? await importer.run(cluster) : 'NotNeeded';
      if (outcome === 'Waiting')
        return { status: 'Unknown', reason: 'Waiting', message: 'waiting for its import token' };
      return outcome === 'Imported' ? { status: 'True' } : undefined;
    });
  }

  // Apart, so that clusters which do not answer hold up nothing but other imports.
  const clusters = new WorkQueue(manage, { title: "managing a Cluster's agent", concurrency: 8, log, signal });
  const imports = new WorkQueue(install, { title: 'installing an agent', concurrency: 64, log, signal });
  const review = ({ namespace, name }: Partial<ObjectRef> = {}) => name && clusters.add(keyOf({ namespace, name }));
  const reviewAll = () => hub.clusters.list().forEach(({ metadata }) => review(metadata));
  const follow =
    <T extends KubeObject>(
      clusterOf: (object: T) => Partial<ObjectRef> | undefined,
      statusToo = false,
    ): ChangeListener<T> =>
    (next, previous) => {
      const inputs = (object?: T) =>
        ['uid', 'generation', 'labels', 'annotations'].map((field) => object?.metadata[field as 'uid']);
      if (!statusToo && sameJson(inputs(next), inputs(previous))) return;
      for (const object of [next, previous]) if (object) review(clusterOf(object));
    };

  hub.clusters.onChange(follow(({ metadata }) => metadata));
  hub.bundles.onChange(follow(agentClusterRef));
  registry.tokens.onChange(follow((token) => ({ ...token.metadata, name: boundCluster(token) }), true));
  registry.requests.onChange(follow(({ metadata, status }) => ({ ...metadata, name: status?.clusterName }), true));
  hub.configSource.onChange(reviewAll);
  const using = hub.clusters.index(({ spec }) => spec?.kubeConfigSecret);
  hub.secrets.onChange(({ namespace, name }) => {
    if (namespace === hub.systemNamespace) reviewAll();
    for (const { metadata } of using(name)) review(metadata);
  });
  reviewAll();
}
