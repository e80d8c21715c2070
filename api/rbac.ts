import { defineKind, type KubeObject } from './object.js';

export const RBAC_GROUP = 'rbac.authorization.k8s.io';

export interface Rule {
  readonly verbs: readonly string[];
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly nonResourceURLs?: readonly string[];
}

export interface Binding extends KubeObject {
  subjects?: { kind: string; name: string; namespace?: string }[];
  roleRef?: { apiGroup: string; kind: string; name: string };
}

const VERSION = `${RBAC_GROUP}/v1`;

export const ROLE = defineKind(VERSION, 'Role', 'roles');
export const ROLE_BINDING = defineKind<Binding>(VERSION, 'RoleBinding', 'rolebindings');
export const CLUSTER_ROLE = defineKind(VERSION, 'ClusterRole', 'clusterroles', 'Cluster');
export const CLUSTER_ROLE_BINDING = defineKind<Binding>(
  VERSION,
  'ClusterRoleBinding',
  'clusterrolebindings',
  'Cluster',
);
