import { outcomeCondition, setCondition, type ConditionUpdate } from '../../api/conditions.js';
import { LABEL } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import { SOURCE_CONDITION } from '../../api/source-sync.js';
import { updateStatus } from '../../kube/update.js';
import { isOffline } from '../../planning/delivery-mode.js';
import type { Placement } from '../../planning/source-resources.js';
import { withRollUp } from '../../planning/source-status.js';
import { debounceKeys } from '../debounce.js';
import { WorkQueue } from '../work-queue.js';
import type { Source } from './source.js';
import type { Sources } from './sources.js';

export type Status = NonNullable<Source['status']>;

/** Where a pass got to. At most one of the four is set. */
export interface Standing {
  /** The settings, a Secret or a Policy keep the source from being used. */
  readonly refused?: string;
  readonly unreachable?: string;
  /** The remote answered, but what it holds cannot be deployed as it is. */
  readonly stalled?: { readonly reason: string; readonly message: string };
  readonly working?: string;
}

const MAX_MESSAGE = 2000;
const PACE = { quiet: { perKey: 5, least: 100, most: 2000 }, age: { perKey: 100, least: 3000, most: 30_000 } };

export function withStanding(
  status: Status,
  pollCondition: string,
  { refused, unreachable, stalled, working }: Standing,
): Status {
  const clip = (message?: string) => message?.slice(0, MAX_MESSAGE).replace(/\p{Cs}/gu, '');
  const raised = (type: string, reason: string, message?: string): ConditionUpdate =>
    message ? { type, status: 'True', reason, message: clip(message) } : { type, status: 'False' };
  const problem = refused ?? unreachable ?? stalled?.message;
  const updates = [
    outcomeCondition(SOURCE_CONDITION.accepted, clip(refused)),
    ...(refused ? [] : [outcomeCondition(pollCondition, clip(unreachable))]),
    raised(SOURCE_CONDITION.reconciling, 'Progressing', working),
    raised(SOURCE_CONDITION.stalled, stalled?.reason ?? 'Error', problem),
  ];
  const conditions = updates.reduce((all, update) => setCondition(all, update), status.conditions ?? []);
  return { ...status, conditions };
}

/** Stores `edit`'s status with a fresh roll-up in the same write, so that a new commit is never shown with an old Ready. */
export function storeStatus<T extends Source>(
  sources: Sources<T>,
  source: T,
  edit: (status: Status) => Status,
  signal?: AbortSignal,
) {
  const { hub, kind, cache } = sources;
  const known = cache.get(source.metadata);
  const statusOf = (current: T): Status => {
    const bundles = sources.bundlesOf(source.metadata);
    const now = Date.now();
    const placements = bundles
      .flatMap((bundle) => hub.deploymentsOf(bundle.metadata))
      .flatMap((deployment): Placement[] => {
        const cluster = hub.clusterOf(deployment);
        if (!cluster || deployment.metadata.deletionTimestamp) return [];
        return [
          {
            deployment,
            cluster: keyOf(cluster.metadata),
            offline: isOffline(cluster, deployment, now, hub.config.checkinIntervalMs),
          },
        ];
      });
    placements.sort((a, b) => compareBytes(a.cluster, b.cluster));
    return withRollUp(edit(current.status ?? {}), { bundles, placements, now });
  };
  return updateStatus(
    hub.client,
    kind,
    known && known.metadata.uid === source.metadata.uid ? known : source,
    statusOf,
    { signal },
  );
}

/** Keeps the roll-ups of this shard's sources in step with their Bundles, without Temporal. */
export function startRollUps<T extends Source>(sources: Sources<T>): void {
  const { hub, kind, cache } = sources;
  async function write(key: string): Promise<void> {
    const source = cache.get(key);
    if (source?.status?.observedGeneration && hub.owns(source))
      await storeStatus(sources, source, (status) => status, hub.signal);
  }
  const queue = new WorkQueue(write, {
    title: `writing a ${kind.kind}'s status`,
    concurrency: 8,
    log: hub.log,
    signal: hub.signal,
  });
  const debounced = debounceKeys((key) => queue.add(key), PACE);
  const touch = (key: string | undefined) => key && debounced(key);
  hub.bundles.onChange((next, previous) =>
    [next, previous].forEach((bundle) => touch(bundle && sources.keyOfMaker(bundle))),
  );
  hub.deployments.onChange((next, previous) => {
    const deployment = next ?? previous;
    touch(deployment && sources.keyOfMaker(deployment, deployment.metadata.labels?.[LABEL.bundleNamespace]));
  });
}
