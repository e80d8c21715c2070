import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { clusterOfNamespace, deploymentNamespaceOf, isManagedElsewhere, type Cluster } from '../../api/cluster.js';
import { NAMESPACE } from '../../api/core.js';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/keys.js';
import { clusterNamespaceName } from '../../api/names.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../api/object.js';
import { isAlreadyExists } from '../../kube/errors.js';
import { setFinalizer, update } from '../../kube/update.js';
import type { Hub } from '../hub.js';

/**
 * Runs before a deleted Cluster's namespace goes, for instance to revoke its agent, which would otherwise uninstall
 * everything as its BundleDeployments vanish. It may run again, and the deletion waits for as long as it throws.
 */
export type DeletionHook = (hub: Hub, cluster: Required<ObjectRef>, clusterNamespace: string) => Promise<void>;

/** The Cluster of a namespace that we or Fleet made. Marks alone do not prove that: the name must fit them. */
export function provenClusterOf(namespace: KubeObject): Required<ObjectRef> | undefined {
  const { name, labels } = namespace.metadata;
  const cluster = labels?.[LABEL.managed] === 'true' ? clusterOfNamespace(namespace) : undefined;
  return cluster && clusterNamespaceName(cluster.namespace, cluster.name) === name ? cluster : undefined;
}

/** Puts a Cluster's namespace in place. Returns what stands in the way, if that is nothing a retry would cure. */
export async function ensureClusterNamespace(hub: Hub, cluster: Cluster): Promise<string | undefined> {
  const { client, signal } = hub;
  const name = deploymentNamespaceOf(cluster);
  if (!name) return undefined;
  const marked = ({ metadata }: KubeObject): KubeObject => ({
    metadata: {
      ...metadata,
      labels: { ...metadata.labels, [LABEL.managed]: 'true' },
      annotations: {
        ...metadata.annotations,
        [ANNOTATION.clusterNamespace]: cluster.metadata.namespace ?? '',
        [ANNOTATION.cluster]: cluster.metadata.name,
      },
    },
  });

  let namespace = hub.namespaces.get(name);
  if (!namespace && !isManagedElsewhere(cluster)) {
    namespace = await client.create(NAMESPACE, marked({ metadata: { name } }), { signal }).catch((error: unknown) => {
      if (isAlreadyExists(error)) return hub.namespaces.refresh({ name }, signal);
      throw error;
    });
  }
  if (!namespace) return undefined;

  const owner = clusterOfNamespace(namespace);
  if (owner && keyOf(owner) !== keyOf(cluster.metadata)) {
    return `namespace ${name} already belongs to Cluster ${keyOf(owner)}; create this Cluster under another name`;
  }
  if (namespace.metadata.deletionTimestamp) return `namespace ${name} is being deleted; waiting for it to go`;
  if (!isManagedElsewhere(cluster)) {
    await update(client, NAMESPACE, namespace, (current) => ({ ...current, ...marked(current) }), { signal });
  }
  return undefined;
}

/** Removes what the hub holds for a Cluster that is deleted. Nothing on the cluster itself is touched. */
export async function removeClusterNamespace(
  hub: Hub,
  cluster: Required<ObjectRef>,
  hooks: readonly DeletionHook[],
): Promise<void> {
  const { client, signal } = hub;
  const name = clusterNamespaceName(cluster.namespace, cluster.name);
  const namespace = await hub.namespaces.refresh({ name }, signal);
  const owner = namespace && provenClusterOf(namespace);
  if (owner && keyOf(owner) !== keyOf(cluster)) return;
  for (const hook of hooks) await hook(hub, cluster, name);
  if (!owner) return;

  // A BundleDeployment that is deleted with its finalizer on asks for an uninstall, so the finalizers go first.
  const release = async () => {
    const deployments = await client.list(BUNDLE_DEPLOYMENT, { namespace: name, signal });
    for (const deployment of deployments) {
      await setFinalizer(client, BUNDLE_DEPLOYMENT, deployment, FINALIZER.bundleDeployment, false, signal);
    }
    return deployments;
  };
  await release();
  if (!namespace.metadata.deletionTimestamp)
    await client.delete(NAMESPACE, { name }, { uid: namespace.metadata.uid, signal });
  // One that another shard created in the meantime would hold the namespace up. None may outlive the Cluster:
  // a new one of this name would deliver it as its own, and uninstall it when the old namespace takes it away.
  for (const { metadata } of await release())
    await client.delete(BUNDLE_DEPLOYMENT, metadata, { uid: metadata.uid, signal });
}
