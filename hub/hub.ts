import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../api/bundle-deployment.js';
import { BUNDLE, type Bundle } from '../api/bundle.js';
import { CLUSTER_GROUP, type ClusterGroup } from '../api/cluster-group.js';
import { CLUSTER, type Cluster } from '../api/cluster.js';
import { CONTENT, type Content } from '../api/content.js';
import { CONFIG_MAP, NAMESPACE, SECRET, type ConfigMap, type Secret } from '../api/core.js';
import { InputError, messageOf } from '../api/errors.js';
import { LABEL } from '../api/keys.js';
import type { Log } from '../api/log.js';
import { NAMESPACE_MAPPING, type NamespaceMapping } from '../api/namespace-mapping.js';
import { keyOf, type Kind, type KubeObject, type ObjectRef } from '../api/object.js';
import { SCHEDULE, type Schedule } from '../api/schedule.js';
import type { KubeClient, ListOptions } from '../kube/client.js';
import { hasCode, isNotFound } from '../kube/errors.js';
import { Informer, type InformerOptions } from '../kube/informer.js';
import { NamedObjects } from '../kube/named-objects.js';
import { CONFIG_MAP_NAME, readConfig, type HubConfig } from './config.js';
import { Members } from './members.js';

export interface HubOptions {
  readonly client: KubeClient;
  /** Empty for the default shard. */
  readonly shard: string;
  readonly systemNamespace: string;
  readonly log: Log;
  /** Stops every cache. */
  readonly signal: AbortSignal;
  /** For a command, which fails rather than waits: how it lists the BundleDeployments that it asks about. */
  readonly inspecting?: Pick<ListOptions, 'labelSelector' | 'cached'>;
}

/** The Bundle that a BundleDeployment belongs to. */
export function bundleOf({ metadata: { labels } }: BundleDeployment): ObjectRef | undefined {
  const [namespace, name] = [labels?.[LABEL.bundleNamespace], labels?.[LABEL.bundleName]];
  return namespace && name ? { namespace, name } : undefined;
}

export function shardOf(object: KubeObject): string {
  return object.metadata.labels?.[LABEL.shard] ?? '';
}

/** The hub as one worker sees it: a client, and watch caches that hold the objects of every shard. */
export class Hub {
  readonly client: KubeClient;
  readonly shard: string;
  readonly systemNamespace: string;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** It serves a command, not a worker. */
  readonly inspecting: boolean;

  /** Other shards' Bundles are cached without their `resources`. */
  readonly bundles: Informer<Bundle>;
  readonly deployments: Informer<BundleDeployment>;
  readonly clusters: Informer<Cluster>;
  readonly groups: Informer<ClusterGroup>;
  readonly mappings: Informer<NamespaceMapping>;
  readonly schedules: Informer<Schedule>;
  /** Metadata only. */
  readonly namespaces: Informer<KubeObject>;
  /** Metadata only. */
  readonly contents: Informer<Content>;
  readonly secrets: NamedObjects<Secret>;
  readonly configMaps: NamedObjects<ConfigMap>;
  readonly members: Members;

  readonly deploymentsIn: (clusterNamespace: string) => BundleDeployment[];
  readonly schedulesIn: (workspace: string) => Schedule[];
  /** Replaced when the ConfigMap changes; `configSource.onChange` tells when. */
  config: HubConfig = readConfig(undefined);
  readonly configSource: Informer<ConfigMap>;

  private readonly informers: Pick<Informer<KubeObject>, 'kind' | 'ready' | 'synced' | 'error'>[] = [];
  private readonly deploymentsByBundle: (key: string) => BundleDeployment[];

  constructor(options: HubOptions) {
    ({
      client: this.client,
      shard: this.shard,
      systemNamespace: this.systemNamespace,
      log: this.log,
      signal: this.signal,
    } = options);
    this.inspecting = !!options.inspecting;
    this.bundles = this.watch(BUNDLE, { pageSize: 100, transform: (bundle) => this.trimmed(bundle) });
    this.deployments = this.watch(BUNDLE_DEPLOYMENT, { pageSize: 2000, ...options.inspecting });
    this.clusters = this.watch(CLUSTER);
    this.groups = this.watch(CLUSTER_GROUP);
    this.mappings = this.watch(NAMESPACE_MAPPING);
    this.schedules = this.watch(SCHEDULE);
    this.namespaces = this.watch(NAMESPACE, { metadataOnly: true });
    this.contents = this.watch(CONTENT, { metadataOnly: true });
    this.secrets = new NamedObjects(this.client, SECRET, options);
    this.configMaps = new NamedObjects(this.client, CONFIG_MAP, options);
    this.members = new Members(this.clusters, this.groups, this.namespaces);

    this.deploymentsIn = this.deployments.index((deployment) => deployment.metadata.namespace);
    this.deploymentsByBundle = this.deployments.index((deployment) => {
      const bundle = bundleOf(deployment);
      return bundle && keyOf(bundle);
    });
    this.schedulesIn = this.schedules.index((schedule) => schedule.metadata.namespace);

    const named = { namespace: this.systemNamespace, fieldSelector: `metadata.name=${CONFIG_MAP_NAME}` };
    this.configSource = this.watch(CONFIG_MAP, named);
    // A broken edit throws here, is logged, and leaves the last good settings in force.
    this.configSource.onChange((configMap) => (this.config = readConfig(configMap)));
  }

  /** Adds a cache. It starts with the next `sync`, or with its own `ready`. */
  watch<T extends KubeObject>(kind: Kind<T>, options: InformerOptions<T> = {}): Informer<T> {
    const informer = new Informer(this.client, kind, {
      watchSeconds: 60,
      log: this.log,
      signal: this.signal,
      ...options,
    });
    this.informers.push(informer);
    return informer;
  }

  /** Waits until every cache has listed once. A missing CRD or right is an error; other trouble is waited out. */
  async sync(): Promise<void> {
    const waitFor = async (informer: (typeof this.informers)[number]): Promise<void> => {
      for (;;) {
        try {
          return await informer.ready();
        } catch (error) {
          const { plural } = informer.kind;
          if (isNotFound(error))
            throw new InputError(
              `the hub does not serve ${plural}; run \`fairlead crds | kubectl apply --server-side -f -\``,
            );
          if (this.inspecting || hasCode(error, 401, 403))
            throw new Error(`cannot list ${plural}: ${messageOf(error)}`);
          await sleep(100, undefined, { signal: this.signal });
        }
      }
    };
    await Promise.all(this.informers.map(waitFor));
  }

  /** The kinds whose caches are not following the hub just now. */
  staleCaches(): string[] {
    return this.informers.filter((informer) => !informer.synced || informer.error).map(({ kind }) => kind.plural);
  }

  owns(object: KubeObject): boolean {
    return shardOf(object) === this.shard;
  }

  /** The cached object that a workflow's run serves, unless it is gone, was created again or has left this shard. */
  subject<T extends KubeObject>(cache: Informer<T>, run: ObjectRef & { readonly uid: string }): T | undefined {
    const object = cache.get(run);
    return object && object.metadata.uid === run.uid && this.owns(object) ? object : undefined;
  }

  deploymentsOf(bundle: ObjectRef): BundleDeployment[] {
    return this.deploymentsByBundle(keyOf(bundle));
  }

  /** Found by the namespace that it is in, which no label or status that an agent writes can change. */
  clusterOf(deployment: BundleDeployment): Cluster | undefined {
    const member = this.members.living(deployment.metadata.namespace ?? '');
    return member && this.clusters.get(member.facts.key);
  }

  private trimmed(bundle: Bundle): Bundle {
    const { managedFields, annotations: all, ...metadata } = bundle.metadata;
    // kubectl's copy of the manifest would double the memory that a Bundle takes.
    const { 'kubectl.kubernetes.io/last-applied-configuration': copy, ...annotations } = all ?? {};
    const { resources, ...rest } = bundle.spec ?? {};
    const spec = this.inspecting || this.owns(bundle) ? bundle.spec : rest;
    return { ...bundle, metadata: { ...metadata, annotations }, spec };
  }
}
