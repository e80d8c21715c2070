import type { Cluster } from '../../api/cluster.js';
import { SECRET } from '../../api/core.js';
import { LABEL } from '../../api/keys.js';
import { concatName } from '../../api/names.js';
import {
  ownerReference,
  type Kind,
  type KubeObject,
  type Manifest,
  type ObjectMeta,
  type ObjectRef,
} from '../../api/object.js';
import { CLUSTER_ROLE } from '../../api/rbac.js';
import {
  CLUSTER_REGISTRATION,
  REGISTRATION_TOKEN,
  type ClusterRegistration,
  type RegistrationToken,
} from '../../api/registration.js';
import { binding, grant, manifestOf } from './rbac.js';

const FLEET = ['fleet.cattle.io'];
const DEPLOYMENT_ROLE = { kind: CLUSTER_ROLE.kind, name: 'fleet-bundle-deployment' };
const CONTENT_ROLE = { kind: CLUSTER_ROLE.kind, name: 'fleet-content' };

export const MANAGED = { [LABEL.managed]: 'true' };

/** Contents cannot be listed, and each is named for its hash, so an agent reads only those that it is told of. */
export const AGENT_ROLES: readonly Manifest[] = [
  manifestOf(
    CLUSTER_ROLE,
    { name: DEPLOYMENT_ROLE.name },
    {
      rules: [
        { apiGroups: FLEET, resources: ['bundledeployments'], verbs: ['get', 'list', 'watch'] },
        { apiGroups: FLEET, resources: ['bundledeployments/status'], verbs: ['update', 'patch'] },
        { apiGroups: [''], resources: ['secrets', 'configmaps'], verbs: ['get'] },
      ],
    },
  ),
  manifestOf(
    CLUSTER_ROLE,
    { name: CONTENT_ROLE.name },
    { rules: [{ apiGroups: FLEET, resources: ['contents'], verbs: ['get'] }] },
  ),
];

/** For an object beside `owner` that goes when it does. */
export function ownedBy(kind: Kind, owner: KubeObject, name: string): ObjectMeta {
  return { namespace: owner.metadata.namespace, name, labels: MANAGED, ownerReferences: [ownerReference(kind, owner)] };
}

export function tokenAccount(token: RegistrationToken): ObjectMeta {
  return ownedBy(REGISTRATION_TOKEN, token, concatName(token.metadata.name, token.metadata.uid ?? ''));
}

/** A token may ask for a registration, and nothing else. */
export function tokenAccess(token: RegistrationToken): Manifest[] {
  const account = tokenAccount(token);
  const rules = [{ apiGroups: FLEET, resources: [CLUSTER_REGISTRATION.plural], verbs: ['create'] }];
  return grant(
    { ...account, name: concatName(account.name, 'role') },
    rules,
    account,
    concatName(account.name, 'to', 'role'),
  );
}

/** The name of an agent's account, roles and bindings. The requester chose the first part, so the UID is kept whole. */
export function agentAccountName({ metadata: { name, uid } }: ClusterRegistration): string {
  return `${name.slice(0, 26).replace(/[.-]+$/, '')}-${uid}`;
}

/** All that an agent may do on the hub. */
export function agentAccess(request: ClusterRegistration, cluster: Cluster, account: ObjectRef): Manifest[] {
  const { namespace, name } = account;
  const checkIn = {
    apiGroups: FLEET,
    resources: ['clusters/status'],
    resourceNames: [cluster.metadata.name],
    verbs: ['patch'],
  };
  return [
    binding({ namespace, name, labels: MANAGED }, DEPLOYMENT_ROLE, account),
    binding({ name, labels: MANAGED }, CONTENT_ROLE, account),
    ...grant(ownedBy(CLUSTER_REGISTRATION, request, name), [checkIn], account),
  ];
}

/** Lets the holder of `token` collect one credential. */
export function collectionAccess(credential: KubeObject, token: RegistrationToken): Manifest[] {
  const { name } = credential.metadata;
  const rules = [{ apiGroups: [''], resources: ['secrets'], resourceNames: [name], verbs: ['get'] }];
  return grant(ownedBy(SECRET, credential, name), rules, tokenAccount(token));
}
