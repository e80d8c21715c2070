import { SECRET, SERVICE_ACCOUNT } from '../../api/core.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { concatName } from '../../api/names.js';
import type { Kind, KubeObject, ObjectRef } from '../../api/object.js';
import { CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, type Binding } from '../../api/rbac.js';
import { CLUSTER_REGISTRATION } from '../../api/registration.js';
import type { Hub } from '../hub.js';
import { tokenSecretName } from './accounts.js';

export const MANAGED_SELECTOR = `${LABEL.managed}=true`;

/** The request that an agent's account was made for, by us or by Fleet. Undefined for any other account. */
export function requestOf({ metadata: { annotations = {} } }: KubeObject): ObjectRef | undefined {
  const [namespace, name] = [
    annotations[ANNOTATION.clusterRegistrationNamespace],
    annotations[ANNOTATION.clusterRegistration],
  ];
  return namespace && name ? { namespace, name } : undefined;
}

/** The bindings go first: the API server goes on accepting a deleted account's token for some seconds. */
export async function revokeAccount({ client, signal }: Hub, account: KubeObject): Promise<void> {
  const { namespace, name, uid } = account.metadata;
  const request = requestOf(account);
  if (!request) return;
  const unbind = async (kind: Kind<Binding>, ref: ObjectRef) => {
    const found = await client.get(kind, ref, { signal });
    if (!found?.subjects?.every((subject) => subject.name === name && subject.namespace === namespace)) return;
    if (found.roleRef?.kind === ROLE.kind && found.roleRef.name === ref.name)
      await client.delete(ROLE, ref, { signal });
    await client.delete(kind, ref, { uid: found.metadata.uid, signal });
  };
  // Fleet names its bindings for the request, and we for the account.
  for (const [local, global] of [
    [name, name],
    [request.name, concatName(request.name, 'content')],
  ] as const) {
    await unbind(ROLE_BINDING, { namespace, name: local });
    await unbind(CLUSTER_ROLE_BINDING, { name: global });
    await unbind(ROLE_BINDING, { namespace: request.namespace, name: local });
  }
  await client.delete(SECRET, { namespace, name: tokenSecretName(name) }, { signal });
  await client.delete(SERVICE_ACCOUNT, account.metadata, { uid, signal });
}

/** Revokes every agent of one Cluster, but for the account named `spared`. It reads live, so any shard can run it. */
export async function revokeAgents(hub: Hub, cluster: ObjectRef, namespace: string, spared?: string): Promise<void> {
  const { client, signal } = hub;
  for (const account of await client.list(SERVICE_ACCOUNT, { namespace, labelSelector: MANAGED_SELECTOR, signal })) {
    const request = requestOf(account);
    if (!request || request.namespace !== cluster.namespace || account.metadata.name === spared) continue;
    await client.delete(CLUSTER_REGISTRATION, request, { signal });
    await revokeAccount(hub, account);
  }
}
