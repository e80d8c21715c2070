import type { BundleDeployment } from '../api/bundle-deployment.js';
import { keyOf } from '../api/object.js';
import { compareBytes } from '../api/order.js';
import type { SourceResource } from '../api/source-status.js';
import type { ResourceKey } from '../api/status.js';
import { deploymentState } from './deployment-state.js';

export interface Placement {
  /** `namespace/name` of the Cluster. */
  readonly cluster: string;
  readonly deployment: BundleDeployment;
  readonly offline: boolean;
}

/** From best to worst, with the field of `perClusterState` for each. */
const STATES = {
  Ready: 'ready',
  Pending: 'pending',
  WaitApplied: 'waitApplied',
  Unknown: 'unknown',
  NotReady: 'notReady',
  Orphaned: 'orphaned',
  Modified: 'modified',
  Missing: 'missing',
} as const;
type State = keyof typeof STATES;
const RANKED = Object.keys(STATES) as State[];

/** Together these keep a status well below the size that the API server stores. */
const MAX_RESOURCES = 1000;
const MAX_CLUSTER_NAME_BYTES = 200_000;

const identity = ({ apiVersion, kind, namespace, name }: ResourceKey) =>
  `${kind} ${apiVersion} ${namespace ?? ''}/${name}`;

type Entries = ReadonlyMap<string, { readonly key: ResourceKey; readonly state: State }>;
const entriesByDeployment = new WeakMap<BundleDeployment, Entries>();

function entriesOf(deployment: BundleDeployment): Entries {
  const known = entriesByDeployment.get(deployment);
  if (known) return known;
  const { resources = [], nonReadyStatus = [], modifiedStatus = [], incompleteState } = deployment.status ?? {};
  const isApplied = ['Ready', 'NotReady', 'Modified', 'OutOfSync'].includes(deploymentState(deployment));
  const usual = !isApplied ? 'WaitApplied' : incompleteState ? 'Unknown' : 'Ready';
  const entries = new Map<string, { key: ResourceKey; state: State }>();
  const put = (key: ResourceKey, state: State) => entries.set(identity(key), { key, state });
  for (const key of resources) put(key, usual);
  for (const key of nonReadyStatus) put(key, 'NotReady');
  for (const key of modifiedStatus) put(key, key.delete ? 'Orphaned' : key.missing ? 'Missing' : 'Modified');
  entriesByDeployment.set(deployment, entries);
  return entries;
}

/** Each object with its state on each cluster, worst first. Give the placements in a fixed order. */
export function sourceResources(placements: readonly Placement[]): SourceResource[] {
  const all = new Map<string, { key: ResourceKey; clusters: Partial<Record<State, string[]>> }>();
  for (const { cluster, deployment, offline } of placements) {
    for (const [id, { key, state }] of entriesOf(deployment)) {
      const found = all.get(id) ?? { key, clusters: {} };
      all.set(id, found);
      (found.clusters[offline ? 'Unknown' : state] ??= []).push(cluster);
    }
  }
  const rows = [...all].map(([id, row]) => ({
    id,
    ...row,
    rank: RANKED.findLastIndex((state) => row.clusters[state]),
  }));
  rows.sort((a, b) => b.rank - a.rank || compareBytes(a.id, b.id));

  let budget = MAX_CLUSTER_NAME_BYTES;
  return rows
    .slice(0, MAX_RESOURCES)
    .map(({ key: { apiVersion = '', kind = '', namespace, name = '' }, clusters, rank }) => {
      const lists = RANKED.toReversed().flatMap((state) =>
        clusters[state] ? [[STATES[state], clusters[state]] as const] : [],
      );
      const shown = lists.filter(([, names]) => budget > 0 && (budget -= names.join('","').length) > 0);
      const group = apiVersion.includes('/') ? `${apiVersion.split('/')[0]}.` : '';
      return {
        ...{ apiVersion, kind, namespace, name },
        id: keyOf({ namespace, name }),
        type: `${group}${kind.toLowerCase()}`,
        state: RANKED[rank],
        perClusterState: Object.fromEntries(shown),
        ...((shown.length < lists.length || rows.length > MAX_RESOURCES) && { incompleteState: true }),
      };
    });
}
