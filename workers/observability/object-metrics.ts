import { findCondition, type Condition } from '../../api/conditions.js';
import { CONDITION } from '../../api/keys.js';
import { keyOf, type KubeObject } from '../../api/object.js';
import type { Removals } from '../../api/rollout.js';
import { SOURCE_CONDITION } from '../../api/source-sync.js';
import { BUNDLE_CONDITION } from '../../hub/bundle/status.js';
import { shardOf } from '../../hub/hub.js';
import { WORKFLOW_TYPES, type WorkflowKind } from '../../temporal-config/names.js';
import type { AddGauge, Sample } from './gauge.js';
import type { Vitals } from './vitals.js';

interface Served extends KubeObject {
  status?: { conditions?: Condition[]; removals?: Removals };
}

const KINDS = Object.keys(WORKFLOW_TYPES) as WorkflowKind[];
const SOURCES: readonly WorkflowKind[] = ['GitRepo', 'HelmOp'];

const conditionOf = ({ status }: Served, type: string) => findCondition(status?.conditions, type);
const stateOf = (bundle: Served) => conditionOf(bundle, BUNDLE_CONDITION.progressing)?.reason;
const seconds = (ms: number | undefined) => ms && ms / 1000;

/** What Fleet has no metric for: rollouts, held removals, polls and resyncs. `resyncs` holds times by UID. */
export function addObjectMetrics(add: AddGauge, vitals: Vitals, resyncs: ReadonlyMap<string, number>): void {
  const forEach = (
    name: string,
    help: string,
    kinds: readonly WorkflowKind[],
    read: (object: Served, kind: WorkflowKind) => Sample[1],
  ) =>
    add(name, help, ['kind', 'namespace', 'name'], () =>
      kinds.flatMap((kind) =>
        vitals.served<Served>(kind).map((object): Sample => {
          const { namespace = '', name } = object.metadata;
          return [{ kind, namespace, name }, read(object, kind)];
        }),
      ),
    );

  add('fairlead_bundle_state', '1 for the state that `fairlead status` shows.', ['namespace', 'name', 'state'], () =>
    vitals.served<Served>('Bundle').map((bundle) => {
      const { namespace = '', name } = bundle.metadata;
      return [{ namespace, name, state: stateOf(bundle) ?? 'Pending' }, 1];
    }),
  );
  add('fairlead_waiting_approvals', 'Bundles whose rollout waits for an approval.', [], () => [
    [
      {},
      vitals.serving &&
        vitals.served<Served>('Bundle').filter((bundle) => stateOf(bundle) === 'AwaitingApproval').length,
    ],
  ]);
  forEach(
    'fairlead_held_removals',
    'Removals that wait for an approval.',
    ['Bundle', 'GitRepo'],
    ({ status }) => status?.removals?.held?.length ?? 0,
  );
  forEach('fairlead_object_ready', '1 if its Ready condition is True, and 0 if it is not.', KINDS, (object) => {
    const ready = conditionOf(object, CONDITION.ready);
    return ready && ready.status === 'True';
  });
  forEach(
    'fairlead_source_failing',
    '1 if it cannot be polled, or what it points at cannot be made into Bundles.',
    SOURCES,
    (source) =>
      conditionOf(source, SOURCE_CONDITION.stalled)?.status === 'True' ||
      [SOURCE_CONDITION.gitPolling, SOURCE_CONDITION.polled].some(
        (type) => conditionOf(source, type)?.status === 'False',
      ),
  );
  forEach(
    'fairlead_last_resync_timestamp_seconds',
    'When this worker last finished a full pass.',
    KINDS,
    ({ metadata }) => seconds(resyncs.get(metadata.uid ?? '')),
  );
  forEach(
    'fairlead_last_poll_timestamp_seconds',
    'When this worker last asked the remote.',
    SOURCES,
    ({ metadata }, kind) =>
      seconds(vitals.serving?.features.find(({ polledAt }) => polledAt)?.polledAt?.(kind, keyOf(metadata))),
  );

  // A shard with no worker cannot say so itself.
  add('fairlead_shard_objects', 'Objects of every shard, by the shard that they name.', ['wanted_shard'], () => {
    const counts = new Map<string, number>();
    const caches = vitals.serving && vitals.hub ? [vitals.hub.clusters, ...vitals.serving.runs.stores.values()] : [];
    for (const shard of caches.flatMap((cache) => cache.list().map(shardOf)))
      counts.set(shard, (counts.get(shard) ?? 0) + 1);
    return [...counts].map(([shard, count]) => [{ wanted_shard: shard || 'default' }, count]);
  });
}
