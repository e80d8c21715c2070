import type { Bundle } from '../../api/bundle.js';
import type { ClusterGroup } from '../../api/cluster-group.js';
import type { Cluster } from '../../api/cluster.js';
import type { GitRepo } from '../../api/git-repo.js';
import { shownUrl } from '../../api/git-url.js';
import type { HelmOp } from '../../api/helm-op.js';
import { LABEL, RANCHER_PREFIX } from '../../api/keys.js';
import type { KubeObject } from '../../api/object.js';
import { BUNDLE_STATES, STATE_COUNTER, type ResourceCounts } from '../../api/status.js';
import { OFFLINE, WAIT_CHECK_IN } from '../../planning/cluster-status.js';
import { deploymentState } from '../../planning/deployment-state.js';
import type { AddGauge, MetricLabels, Sample } from './gauge.js';
import type { Vitals } from './vitals.js';

type Readers<T, V> = Record<string, (object: T) => V | undefined>;

/** Fleet's gauges for one kind. Its `generation` and `commit` labels are left out: each edit would make new series. */
interface Family<T> {
  readonly prefix: string;
  readonly objects: () => T[];
  readonly labels?: Readers<T, string>;
  /** By the end of the metric's name. */
  readonly counts: Readers<T, number>;
  readonly states?: { readonly all: readonly string[]; readonly of: (object: T) => string };
}

const RESOURCE_FIELDS = [
  'desiredReady',
  'ready',
  'notReady',
  'missing',
  'modified',
  'orphaned',
  'unknown',
  'waitApplied',
] as const;

const snakeCase = (field: string) => field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
const label =
  (key: string) =>
  ({ metadata }: KubeObject) =>
    metadata.labels?.[key];

/** Fleet spells these names differently for each kind. */
function resourceCounts(
  nameOf: (field: string) => string,
): Readers<{ status?: { resourceCounts?: ResourceCounts } }, number> {
  return Object.fromEntries(
    RESOURCE_FIELDS.map((field) => [nameOf(field), ({ status }) => status?.resourceCounts?.[field]]),
  );
}

function labelsOf<T extends KubeObject>(object: T, readers: Readers<T, string>): MetricLabels {
  const labels: MetricLabels = { namespace: object.metadata.namespace ?? '', name: object.metadata.name };
  for (const [name, read] of Object.entries(readers)) {
    const value = read(object);
    if (value) labels[name] = value;
  }
  return labels;
}

function addFamily<T extends KubeObject>(
  add: AddGauge,
  { prefix, objects, labels = {}, counts, states }: Family<T>,
): void {
  const names = ['namespace', 'name', ...Object.keys(labels)];
  for (const [suffix, count] of Object.entries(counts)) {
    add(prefix + suffix, `The count "${suffix}" in the object's status.`, names, () =>
      objects().map((object) => [labelsOf(object, labels), count(object) ?? 0]),
    );
  }
  if (!states) return;
  add(`${prefix}state`, "1 for the object's state, and 0 for the others.", [...names, 'state'], () =>
    objects().flatMap((object) => {
      const [own, current] = [labelsOf(object, labels), states.of(object)];
      return states.all.map((state): Sample => [{ ...own, state }, state === current]);
    }),
  );
}

export function addFleetMetrics(add: AddGauge, vitals: Vitals): void {
  const summaryFields = ['desiredReady' as const, ...Object.values(STATE_COUNTER)];
  addFamily<Bundle>(add, {
    prefix: 'fleet_bundle_',
    objects: () => vitals.served('Bundle'),
    labels: { repo: label(LABEL.repoName) },
    counts: Object.fromEntries(
      summaryFields.map((field) => [snakeCase(field), ({ status }) => status?.summary?.[field]]),
    ),
    states: {
      all: BUNDLE_STATES,
      of: ({ status }) => status?.display?.state || (status?.summary ? 'Ready' : 'Pending'),
    },
  });

  addFamily<Cluster>(add, {
    prefix: 'fleet_cluster_',
    objects: () => vitals.owned((hub) => hub.clusters),
    labels: { cluster_name: label(`${RANCHER_PREFIX}cluster-name`), cluster_display_name: label(LABEL.displayName) },
    counts: {
      desired_ready_git_repos: ({ status }) => status?.desiredReadyGitRepos,
      ready_git_repos: ({ status }) => status?.readyGitRepos,
      desired_ready_helm_ops: ({ status }) => status?.desiredReadyHelmOps,
      ready_helm_ops: ({ status }) => status?.readyHelmOps,
      ...resourceCounts((field) => `resources_count_${field.toLowerCase()}`),
    },
    states: {
      all: ['Ready', 'NotReady', WAIT_CHECK_IN, OFFLINE],
      of({ status }) {
        const state = status?.display?.state;
        return state === OFFLINE || state === WAIT_CHECK_IN ? state : state || !status?.display ? 'NotReady' : 'Ready';
      },
    },
  });

  addFamily<ClusterGroup>(add, {
    prefix: 'fleet_cluster_group_',
    objects: () => vitals.owned((hub) => hub.groups),
    counts: {
      cluster_count: ({ status }) => status?.clusterCount,
      non_ready_cluster_count: ({ status }) => status?.nonReadyClusterCount,
      bundle_desired_ready: ({ status }) => status?.summary?.desiredReady,
      bundle_ready: ({ status }) => status?.summary?.ready,
      ...resourceCounts(
        (field) => `resource_count_${field === 'desiredReady' ? 'desired_ready' : field.toLowerCase()}`,
      ),
    },
    states: {
      all: ['Ready', 'NotReady'],
      of: ({ status }) => (status?.nonReadyClusterCount === 0 ? 'Ready' : 'NotReady'),
    },
  });

  const counts: Readers<GitRepo | HelmOp, number> = {
    desired_ready_clusters: ({ status }) => status?.desiredReadyClusters,
    ready_clusters: ({ status }) => status?.readyClusters,
    ...resourceCounts((field) => `resources_${snakeCase(field)}`),
  };
  addFamily<GitRepo>(add, {
    prefix: 'fleet_gitrepo_',
    objects: () => vitals.served('GitRepo'),
    labels: {
      repo: ({ spec }) => shownUrl(spec?.repo ?? ''),
      branch: ({ spec }) => spec?.branch,
      paths: ({ spec }) => spec?.paths?.join(';'),
    },
    counts,
  });
  addFamily<HelmOp>(add, {
    prefix: 'fleet_helmop_',
    objects: () => vitals.served('HelmOp'),
    labels: {
      repo: ({ spec }) => shownUrl(spec?.helm?.repo ?? ''),
      chart: ({ spec }) => shownUrl(spec?.helm?.chart ?? ''),
      version: ({ spec }) => spec?.helm?.version,
    },
    counts,
  });
}

/** A series for every Bundle on every cluster, so it is served only on request. */
export function addDeploymentMetrics(add: AddGauge, vitals: Vitals): void {
  const labels = {
    cluster_name: label(LABEL.cluster),
    cluster_namespace: label(LABEL.clusterNamespace),
    repo: label(LABEL.repoName),
    bundle: label(LABEL.bundleName),
    bundle_namespace: label(LABEL.bundleNamespace),
  };
  const names = ['namespace', 'name', 'state', ...Object.keys(labels)];
  add('fleet_bundledeployment_state', "1 for the BundleDeployment's state.", names, () =>
    vitals
      .owned((hub) => hub.deployments)
      .map((deployment) => [{ ...labelsOf<KubeObject>(deployment, labels), state: deploymentState(deployment) }, 1]),
  );
}
