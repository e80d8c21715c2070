import { CLUSTER, type Cluster, type DeliveryMode } from '../../api/cluster.js';
import { SECRET, secretData, type Secret } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { ANNOTATION, SECRET_KEY } from '../../api/keys.js';
import { keyOf, ownerReference, type Labels } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { ensureNamespace } from '../../kube/namespaces.js';
import { update } from '../../kube/update.js';

export interface Registration {
  readonly namespace: string;
  readonly name: string;
  readonly kubeconfig: string;
  /** Added to those that the Cluster has. Dropping one could uninstall a Bundle, so none is ever dropped. */
  readonly labels?: Labels;
  readonly delivery?: DeliveryMode;
}

/** Writes the Cluster and its kubeconfig Secret, which is deleted along with it. Safe to run again. */
export async function registerCluster(
  client: KubeClient,
  { namespace, name, kubeconfig, labels, delivery }: Registration,
): Promise<'created' | 'configured' | 'unchanged'> {
  const ref = { namespace, name };
  const secretRef = { namespace, name: `${name}-kubeconfig` };
  const [oldCluster, oldSecret] = await Promise.all([client.get(CLUSTER, ref), client.get(SECRET, secretRef)]);
  if (oldCluster?.metadata.deletionTimestamp) {
    throw new InputError(`Cluster ${keyOf(ref)} is being deleted; add it again once it has gone`);
  }
  // Cluster API names its own Secrets the same way.
  if (oldSecret && oldSecret.metadata.annotations?.[ANNOTATION.cluster] !== name) {
    throw new InputError(
      `Secret ${keyOf(secretRef)} exists and was not made by this command; name it in the Cluster's spec.kubeConfigSecret, or delete it first`,
    );
  }

  const clusterFrom = (current: Cluster): Cluster => ({
    ...current,
    metadata: { ...current.metadata, ...(labels && { labels: { ...current.metadata.labels, ...labels } }) },
    spec: {
      ...current.spec,
      kubeConfigSecret: secretRef.name,
      kubeConfigSecretNamespace: undefined,
      ...(delivery && { delivery }),
    },
  });
  const secretFrom = (current: Secret, owner: Cluster | undefined): Secret => ({
    ...current,
    metadata: {
      ...current.metadata,
      annotations: { ...current.metadata.annotations, [ANNOTATION.cluster]: name },
      ownerReferences: owner && [ownerReference(CLUSTER, owner)],
    },
    data: { ...current.data, ...secretData({ [SECRET_KEY.kubeconfig]: kubeconfig }) },
  });

  // A tenant may have no right to read its own Namespace object; the writes below then show whether it exists.
  if (!oldCluster) {
    await ensureNamespace(client, namespace).catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
    });
  }
  // The Secret goes first, so that no worker finds the Cluster without it.
  const secret =
    (oldSecret && (await update(client, SECRET, oldSecret, (current) => secretFrom(current, oldCluster)))) ??
    (await client.create(SECRET, secretFrom({ metadata: secretRef }, oldCluster)));
  const cluster =
    (oldCluster && (await update(client, CLUSTER, oldCluster, clusterFrom))) ??
    (await client.create(CLUSTER, clusterFrom({ metadata: ref })));
  await update(client, SECRET, secret, (current) => secretFrom(current, cluster));

  if (!oldCluster) return 'created';
  return secret === oldSecret && cluster === oldCluster ? 'unchanged' : 'configured';
}
