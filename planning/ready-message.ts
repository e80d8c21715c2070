import type { ConditionUpdate } from '../api/conditions.js';
import { CONDITION } from '../api/keys.js';
import { keyOf } from '../api/object.js';
import { compareBytes } from '../api/order.js';
import {
  BUNDLE_STATES,
  STATE_COUNTER,
  type ModifiedStatus,
  type NonReadyStatus,
  type ResourceKey,
  type Summary,
} from '../api/status.js';

/** What the items of a summary are: clusters on a Bundle, and Bundles on a Cluster or ClusterGroup. */
export type ItemKind = 'Cluster' | 'Bundle';

const MAX_RESOURCES = 4;

/** `deployment.apps web/shop`. */
export function resourceTitle({ kind = '', apiVersion = '', namespace, name = '' }: ResourceKey): string {
  const type = [kind.toLowerCase(), apiVersion.split('/')[0]].filter(Boolean).join('.');
  return `${type} ${keyOf({ namespace, name })}`.trim();
}

export function describeModified(resource: ModifiedStatus): string {
  const title = resourceTitle(resource);
  if (resource.missing) return `${title} ${resource.exist ? 'is not owned by us' : 'missing'}`;
  return resource.delete ? `${title} extra` : `${title} modified ${resource.patch ?? ''}`.trimEnd();
}

export function describeNonReady(resource: NonReadyStatus): string {
  const { state, transitioning, error, message = [] } = resource.summary ?? {};
  const flags = [transitioning && 'progressing', error && 'error'].filter(Boolean).join();
  return [resourceTitle(resource), flags ? `[${flags}]` : state, message.join(', ')].filter(Boolean).join(' ');
}

/** One example of each state that is not Ready, with a few of its objects. Empty exactly when all is ready. */
export function readyMessage(summary: Summary | undefined, kind: ItemKind): string {
  return BUNDLE_STATES.flatMap((state) => {
    const count = summary?.[STATE_COUNTER[state]];
    if (state === 'Ready' || !count) return [];
    const item = summary.nonReadyResources?.find(({ bundleState }) => bundleState === state);
    if (!item) return [`${state}(${count})`];
    return [
      `${state}(${count}) [${kind} ${item.name ?? ''}${item.message ? `: ${item.message}` : ''}]`,
      ...(item.modifiedStatus ?? []).slice(0, MAX_RESOURCES).map(describeModified),
      ...(item.nonReadyStatus ?? []).slice(0, MAX_RESOURCES).map(describeNonReady),
    ];
  })
    .sort(compareBytes)
    .join('; ');
}

/** The `Ready` condition for a summary, to hand to `setCondition`. */
export function readyCondition(summary: Summary | undefined, kind: ItemKind): ConditionUpdate {
  const message = readyMessage(summary, kind);
  return message ? { type: CONDITION.ready, status: 'False', message } : { type: CONDITION.ready, status: 'True' };
}
