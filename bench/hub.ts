import pLimit from 'p-limit';
import { BUNDLE_DEPLOYMENT } from '../api/bundle-deployment.js';
import { BUNDLE } from '../api/bundle.js';
import { CLUSTER, type ClusterSpec } from '../api/cluster.js';
import { timestamp } from '../api/conditions.js';
import { NAMESPACE } from '../api/core.js';
import { ANNOTATION, LABEL } from '../api/keys.js';
import { clusterNamespaceName } from '../api/names.js';
import type { Labels } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { WORKSPACE, type App } from './inputs.js';

/** As many as the client has connections. */
const CONCURRENCY = 16;

export interface ClusterInput {
  readonly name: string;
  readonly labels: Labels;
  readonly spec?: ClusterSpec;
}

export const namespaceOf = (cluster: { name: string }) => clusterNamespaceName(WORKSPACE, cluster.name);

export function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  return pLimit(CONCURRENCY).map(items, work);
}

export function selectedBy({ bundle }: App, clusters: readonly ClusterInput[]): ClusterInput[] {
  const wanted = Object.entries(bundle.spec.targets?.[0]?.clusterSelector?.matchLabels ?? {});
  return clusters.filter(({ labels }) => wanted.every(([key, value]) => labels[key] === value));
}

export function createCluster(client: KubeClient, { name, labels, spec = {} }: ClusterInput) {
  return client.create(CLUSTER, { metadata: { namespace: WORKSPACE, name, labels }, spec });
}

/** What a controller does for a new Cluster, and its agent's first check-in. */
export async function welcomeCluster(client: KubeClient, cluster: ClusterInput): Promise<void> {
  const name = namespaceOf(cluster);
  const annotations = { [ANNOTATION.cluster]: cluster.name, [ANNOTATION.clusterNamespace]: WORKSPACE };
  await client.create(NAMESPACE, { metadata: { name, annotations, labels: { [LABEL.managed]: 'true' } } });
  const agent = cluster.spec?.kubeConfigSecret ? undefined : { lastSeen: timestamp() };
  const patch = { status: { namespace: name, agent } };
  await client.patch(CLUSTER, { namespace: WORKSPACE, name: cluster.name }, patch, { subresource: 'status' });
}

/** Call it before the system starts, which would otherwise race to make the same namespaces. */
export async function seedClusters(client: KubeClient, clusters: readonly ClusterInput[]): Promise<void> {
  await inParallel(clusters, (cluster) => createCluster(client, cluster).then(() => welcomeCluster(client, cluster)));
}

/** Creates or updates the Bundles, as a user would. */
export function submit(client: KubeClient, apps: readonly App[]) {
  const options = { fieldManager: 'bench', force: true, metadataOnly: true };
  return inParallel(apps, ({ bundle }) => client.apply(BUNDLE, bundle, options));
}

/** Asks for one item and the number of the rest: a watch would cost more the more often a system writes. */
export async function countDeployments(client: KubeClient): Promise<number> {
  const path = `/apis/${BUNDLE_DEPLOYMENT.apiVersion}/${BUNDLE_DEPLOYMENT.plural}`;
  type Page = { items: unknown[]; metadata: { remainingItemCount?: number } };
  const { items, metadata } = await client.request<Page>('GET', path, { query: { limit: 1 } });
  return items.length + (metadata.remainingItemCount ?? 0);
}
