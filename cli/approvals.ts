import { BUNDLE, type Bundle } from '../api/bundle.js';
import { timestamp } from '../api/conditions.js';
import { InputError } from '../api/errors.js';
import { keyOf } from '../api/object.js';
import type { Approval, Rollout } from '../api/rollout.js';
import type { KubeClient } from '../kube/client.js';
import { recordEvent } from '../kube/events.js';
import { updateStatus } from '../kube/update.js';
import { findUnserved, noSuch } from './lookup.js';

export type Request = Pick<Approval, 'kind' | 'partition' | 'clusters' | 'to'>;

/** Who the API server takes the caller to be. */
export async function whoAmI(client: KubeClient): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  type Review = { status?: { userInfo?: { username?: string } } };
  const review = await client.request<Review>('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', { body });
  return review.status?.userInfo?.username ?? 'unknown';
}

export function rolloutOf({ metadata, status }: Bundle): Rollout {
  if (status?.rollout && status.rollout.bundleUID === metadata.uid) return status.rollout;
  throw new InputError(
    `Bundle ${keyOf(metadata)} has no rollout yet; see why with: fairlead status ${metadata.name} -n ${metadata.namespace}`,
  );
}

/**
 * Records a decision in the Bundle's status, where RBAC governs it and no worker is needed. It is bound to the rollout
 * that the caller saw: if another begins meanwhile, nothing is recorded.
 */
export async function grant(client: KubeClient, seen: Bundle, request: Request, what: string): Promise<void> {
  const { number, bundleUID } = rolloutOf(seen);
  const approval: Approval = { ...request, bundleUID, rollout: number, by: await whoAmI(client), at: timestamp() };
  const repeats = ({ kind, partition }: Approval) =>
    kind !== 'Removals' && kind === request.kind && partition === request.partition;
  const updated = await updateStatus(client, BUNDLE, seen, (current) => {
    const now = rolloutOf(current).number;
    if (now !== number)
      throw new InputError(`rollout ${now} has just replaced rollout ${number}; look at it, then run this again`);
    return {
      ...current.status,
      approvals: [...(current.status?.approvals ?? []).filter((other) => !repeats(other)), approval],
    };
  });
  if (!updated) throw noSuch(BUNDLE, seen.metadata);

  const message = `${approval.by} ${what}`;
  const [unserved] = await Promise.all([
    findUnserved(client, [updated]),
    recordEvent(client, BUNDLE, updated, { reason: 'Approved', message }),
  ]);
  console.log(`bundle/${updated.metadata.name}: ${message}`);
  const notes = [
    unserved(updated),
    updated.spec?.paused && 'the Bundle is paused, so nothing moves until it is resumed',
    updated.status?.observedGeneration !== updated.metadata.generation &&
      `the Bundle has an edit that no worker has seen; if that starts a new rollout, this covers only rollout ${number}`,
  ];
  for (const note of notes) if (note) console.error(`note: ${note}`);
}
