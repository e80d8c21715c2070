import type { BundleDeployment } from '../api/bundle-deployment.js';
import { compareBytes } from '../api/order.js';
import {
  BUNDLE_STATES,
  STATE_COUNTER,
  type BundleState,
  type NonReadyResource,
  type ResourceCounts,
  type Summary,
} from '../api/status.js';
import { isUnreachable } from './delivery-mode.js';
import { deploymentMessage, deploymentState, type Viewpoint } from './deployment-state.js';

export { deploymentDisplay, deploymentMessage, deploymentState, type Viewpoint } from './deployment-state.js';
export { readyCondition, readyMessage } from './ready-message.js';

/** One line of a summary: a cluster of a Bundle, or a Bundle of a cluster. */
export interface SummaryItem extends Viewpoint {
  readonly name: string;
  readonly deployment?: BundleDeployment;
  /** Overrides the state, for trouble that the BundleDeployment cannot know of, such as a template error. */
  readonly state?: BundleState;
  /** Overrides the message, for instance to say what a rollout is waiting for. */
  readonly message?: string;
}

export const MAX_LISTED = 10;
const MAX_RESOURCES_PER_ITEM = 10;
const MAX_TEXT_LENGTH = 1000;

/** Counts by state and lists a few that are not ready. The order of `items` makes no difference. */
export function summarize(items: Iterable<SummaryItem>): Summary {
  const summary: Summary = { desiredReady: 0, ready: 0 };
  const nonReady: { name: string; bundleState: BundleState; item: SummaryItem }[] = [];
  for (const item of items) {
    const bundleState = item.state ?? deploymentState(item.deployment, item);
    count(summary, 'desiredReady', 1);
    count(summary, STATE_COUNTER[bundleState], 1);
    if (bundleState !== 'Ready') nonReady.push({ name: item.name, bundleState, item });
  }
  return withListed(
    summary,
    pickListed(nonReady).map(({ item, bundleState }) => describe(item, bundleState)),
  );
}

/** Adds summaries up, as a group does with those of its clusters. Give them in a fixed order. */
export function addSummaries(summaries: Iterable<Summary | undefined>): Summary {
  const total: Summary = { desiredReady: 0, ready: 0 };
  const nonReady: NonReadyResource[] = [];
  for (const summary of summaries) {
    for (const counter of COUNTERS) count(total, counter, summary?.[counter] ?? 0);
    nonReady.push(...(summary?.nonReadyResources ?? []));
  }
  return withListed(total, pickListed(nonReady));
}

/** The worst state that any counter shows, or undefined when all is ready. */
export function worstState(summary: Summary | undefined): BundleState | undefined {
  return BUNDLE_STATES.findLast((state) => state !== 'Ready' && summary?.[STATE_COUNTER[state]]);
}

/** `3/5`, as the `display` fields show it. */
export function readyFraction(summary: Summary | undefined): string {
  return `${summary?.ready ?? 0}/${summary?.desiredReady ?? 0}`;
}

export function addResourceCounts(all: Iterable<ResourceCounts | undefined>): Required<ResourceCounts> {
  const total = {
    desiredReady: 0,
    ready: 0,
    notReady: 0,
    waitApplied: 0,
    modified: 0,
    missing: 0,
    orphaned: 0,
    unknown: 0,
  };
  const fields = Object.keys(total) as (keyof ResourceCounts)[];
  for (const counts of all) for (const field of fields) total[field] += counts?.[field] ?? 0;
  return total;
}

/** A BundleDeployment's resource counts. On an offline cluster the state of every object is unknown. */
export function resourceCountsOf(deployment: BundleDeployment, offline: boolean): ResourceCounts | undefined {
  const counts = deployment.status?.resourceCounts;
  return offline ? { desiredReady: counts?.desiredReady, unknown: counts?.desiredReady } : counts;
}

const COUNTERS = ['desiredReady', ...Object.values(STATE_COUNTER)] as const;

function count(summary: Summary, counter: (typeof COUNTERS)[number], amount: number): void {
  if (amount > 0) summary[counter] = (summary[counter] ?? 0) + amount;
}

function withListed(summary: Summary, nonReadyResources: NonReadyResource[]): Summary {
  return nonReadyResources.length > 0 ? { ...summary, nonReadyResources } : summary;
}

/** The first ten by name, but never without the first of each state: one failure must not hide behind ten that wait. */
function pickListed<T extends Pick<NonReadyResource, 'name' | 'bundleState'>>(items: T[]): T[] {
  items.sort((a, b) => compareBytes(a.name ?? '', b.name ?? ''));
  const picked = new Set(BUNDLE_STATES.flatMap((state) => items.find((item) => item.bundleState === state) ?? []));
  for (const item of items) {
    if (picked.size >= MAX_LISTED) break;
    picked.add(item);
  }
  return items.filter((item) => picked.has(item));
}

/** Cuts between code points, since half a surrogate pair would come back from the API server changed. */
function clip(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH).replace(/[\ud800-\udbff]$/, '')}...` : text;
}

function describe(item: SummaryItem, bundleState: BundleState): NonReadyResource {
  const message = clip(item.message ?? deploymentMessage(item.deployment, item));
  const status = (item.offline ?? isUnreachable(item.deployment)) ? undefined : item.deployment?.status;
  const modifiedStatus = (status?.modifiedStatus ?? [])
    .slice(0, MAX_RESOURCES_PER_ITEM)
    .map((modified) => (modified.patch ? { ...modified, patch: clip(modified.patch) } : modified));
  const nonReadyStatus = (status?.nonReadyStatus ?? []).slice(0, MAX_RESOURCES_PER_ITEM).map((nonReady) => {
    const { summary } = nonReady;
    return summary?.message
      ? { ...nonReady, summary: { ...summary, message: summary.message.slice(0, 4).map(clip) } }
      : nonReady;
  });
  return {
    name: item.name,
    bundleState,
    ...(message && { message }),
    ...(modifiedStatus.length > 0 && { modifiedStatus }),
    ...(nonReadyStatus.length > 0 && { nonReadyStatus }),
  };
}
