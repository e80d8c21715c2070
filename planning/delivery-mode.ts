import type { BundleDeployment } from '../api/bundle-deployment.js';
import type { Cluster, DeliveryMode } from '../api/cluster.js';
import { findCondition } from '../api/conditions.js';
import { ANNOTATION, CONDITION } from '../api/keys.js';

export const DEFAULT_CHECKIN_INTERVAL_MS = 15 * 60_000;

const MISSED_CHECKINS = 3;

export function recordedMode(cluster: Cluster): DeliveryMode | undefined {
  const recorded = cluster.metadata.annotations?.[ANNOTATION.delivery];
  return recorded === 'Direct' || recorded === 'Agent' ? recorded : undefined;
}

/** Undefined while a Cluster with a kubeconfig waits for its shard to record a mode; nothing may be applied until then. */
export function chosenMode(cluster: Cluster): DeliveryMode | undefined {
  return cluster.spec?.delivery ?? recordedMode(cluster) ?? (cluster.spec?.kubeConfigSecret ? undefined : 'Agent');
}

/** The mode in force. A Cluster that turns direct has none until its agent is revoked, so two never deploy at once. */
export function deliveryMode(cluster: Cluster): DeliveryMode | undefined {
  const mode = chosenMode(cluster);
  return mode === 'Direct' && cluster.metadata.annotations?.[ANNOTATION.agentCredential] ? undefined : mode;
}

/** The last moment at which an agent counts as online unless it checks in again. Undefined if it never has. */
export function onlineUntil(cluster: Cluster, checkinIntervalMs = DEFAULT_CHECKIN_INTERVAL_MS): number | undefined {
  const lastSeen = cluster.status?.agent?.lastSeen;
  if (!lastSeen || deliveryMode(cluster) !== 'Agent') return undefined;
  return Date.parse(lastSeen) + MISSED_CHECKINS * checkinIntervalMs;
}

export function isUnreachable(deployment: BundleDeployment | undefined): boolean {
  return findCondition(deployment?.status?.conditions, CONDITION.reachable)?.status === 'False';
}

/** An agent is offline after three missed check-ins; a direct cluster, while its BundleDeployment cannot reach it. */
export function isOffline(
  cluster: Cluster,
  deployment: BundleDeployment | undefined,
  now: number,
  checkinIntervalMs = DEFAULT_CHECKIN_INTERVAL_MS,
): boolean {
  if (deliveryMode(cluster) === 'Direct') return isUnreachable(deployment);
  const until = onlineUntil(cluster, checkinIntervalMs);
  // The agent writes the time, so one too far ahead counts for as little as one too far back.
  return until !== undefined && !(now <= until && until - now <= 2 * MISSED_CHECKINS * checkinIntervalMs);
}
