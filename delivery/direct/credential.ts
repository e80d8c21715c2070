import type { Cluster } from '../../api/cluster.js';
import { secretText, type Secret } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { SECRET_KEY } from '../../api/keys.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import type { NamedObjects } from '../../kube/named-objects.js';

/** On a kubeconfig Secret: the other namespaces, separated by commas, whose Clusters may use it. */
export const GRANT_ANNOTATION = 'fairlead.dev/allowed-cluster-namespaces';

export function kubeconfigSecretOf({ metadata, spec }: Cluster): ObjectRef {
  return { namespace: spec?.kubeConfigSecretNamespace || metadata.namespace, name: spec?.kubeConfigSecret ?? '' };
}

/** A Cluster's kubeconfig, not yet checked, and its Secret. An `InputError` says why there is none; a failed read throws another. */
export async function readKubeconfig(
  secrets: NamedObjects<Secret>,
  cluster: Cluster,
): Promise<{ text: string; secret: Secret }> {
  const ref = kubeconfigSecretOf(cluster);
  const { namespace = '' } = cluster.metadata;
  if (!ref.name)
    throw new InputError(`Cluster ${keyOf(cluster.metadata)} has no spec.kubeConfigSecret; set it, or use an agent`);
  const secret = await secrets.get(ref);
  const granted = secret?.metadata.annotations?.[GRANT_ANNOTATION]?.split(',').map((name) => name.trim());
  // The answer is the same whether or not the Secret exists, so that it reveals nothing about another namespace.
  if (ref.namespace !== namespace && !granted?.includes(namespace)) {
    throw new InputError(
      `Secret ${keyOf(ref)} is outside the Cluster's namespace; move it to ${namespace}, or annotate it with ${GRANT_ANNOTATION}=${namespace}`,
    );
  }
  const key = SECRET_KEY.kubeconfig;
  if (!secret)
    throw new InputError(`Secret ${keyOf(ref)} does not exist; create it with a kubeconfig under the key "${key}"`);
  const text = secretText(secret, key);
  if (!text) throw new InputError(`Secret ${keyOf(ref)} has no key "${key}"; put the kubeconfig there`);
  return { text, secret };
}
