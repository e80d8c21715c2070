import { compareBytes } from '../../api/order.js';

/** The order in which Helm installs kinds. */
const KINDS = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition
  ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration
  ValidatingWebhookConfiguration`.split(/\s+/);

const ranks = new Map(KINDS.map((kind, rank) => [kind, rank]));

const byLowerCase = new Map(KINDS.map((kind) => [kind.toLowerCase(), kind]));

/** How a well-known kind is spelt, given in any letter case. */
export function spellingOf(kind: string): string | undefined {
  return byLowerCase.get(kind.toLowerCase());
}

/** Lower ranks are installed first. All kinds that Helm does not know share the highest. */
export function kindRank(kind: string): number {
  return ranks.get(kind) ?? ranks.size;
}

/** Unknown kinds come last, by name. Objects of one kind keep their order. */
export function inInstallOrder<T extends { readonly kind: string }>(objects: readonly T[]): T[] {
  return objects.toSorted((a, b) => kindRank(a.kind) - kindRank(b.kind) || compareBytes(a.kind, b.kind));
}
