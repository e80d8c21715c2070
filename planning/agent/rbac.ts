import type { Kind, Manifest, ObjectMeta, ObjectRef } from '../../api/object.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RBAC_GROUP, ROLE, ROLE_BINDING, type Rule } from '../../api/rbac.js';

export function manifestOf(
  { apiVersion, kind }: Pick<Kind, 'apiVersion' | 'kind'>,
  metadata: ObjectMeta,
  fields: object = {},
): Manifest {
  return { apiVersion, kind, metadata, ...fields };
}

/** Without a namespace in `metadata`, the binding is cluster-wide. */
export function binding(metadata: ObjectMeta, role: { kind: string; name: string }, account: ObjectRef): Manifest {
  return manifestOf(metadata.namespace ? ROLE_BINDING : CLUSTER_ROLE_BINDING, metadata, {
    roleRef: { apiGroup: RBAC_GROUP, kind: role.kind, name: role.name },
    subjects: [{ kind: 'ServiceAccount', namespace: account.namespace, name: account.name }],
  });
}

/** A role, and the binding that gives it to one account. */
export function grant(
  metadata: ObjectMeta,
  rules: readonly Rule[],
  account: ObjectRef,
  bindingName = metadata.name,
): Manifest[] {
  const role = manifestOf(metadata.namespace ? ROLE : CLUSTER_ROLE, metadata, { rules });
  return [role, binding({ ...metadata, name: bindingName }, { kind: role.kind, name: metadata.name }, account)];
}
