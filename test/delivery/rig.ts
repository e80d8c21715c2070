import { gzipSync } from 'node:zlib';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { CLUSTER, deploymentNamespaceOf, type Cluster } from '../../api/cluster.js';
import { findCondition } from '../../api/conditions.js';
import { CONTENT } from '../../api/content.js';
import { SECRET } from '../../api/core.js';
import { contentManifest, deploymentID } from '../../api/hashes.js';
import { FINALIZER, LABEL } from '../../api/keys.js';
import { silentLog } from '../../api/log.js';
import type { ObjectRef } from '../../api/object.js';
import { toYamlStream } from '../../api/yaml.js';
import { runTool } from '../../bundles/tools.js';
import { createDirectHost, type DirectHost, type DirectHostOptions } from '../../delivery/direct/host.js';
import { decodeRelease } from '../../delivery/release/record.js';
import { Discovery } from '../../kube/discovery.js';
import { Informer } from '../../kube/informer.js';
import { NamedObjects } from '../../kube/named-objects.js';
import { update } from '../../kube/update.js';
import { clientOf } from '../../sandbox/client.js';
import type { Credentials } from '../../sandbox/kubeconfig.js';
import { eventually, type Sandbox } from '../support/sandbox.js';

export const WORKSPACE = 'fleet-default';
export const SYSTEM = 'cattle-fleet-system';

export const configMap = (name: string, data: object = { key: 'value' }, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

export const workload = (name: string, spec: object = {}, container: object = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name },
  spec: {
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: 'app', image: 'app:1', ...container }] },
    },
    ...spec,
  },
});

export const crd = (group: string) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `widgets.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
      },
    ],
  },
});

export const chart = (templates: Record<string, string>, values = '') => ({
  'Chart.yaml': 'apiVersion: v2\nname: demo\nversion: 1.0.0\n',
  'values.yaml': values,
  ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`templates/${name}`, text])),
});

export const condition = (deployment: BundleDeployment | undefined, type: string) =>
  findCondition(deployment?.status?.conditions, type);

type Files = readonly object[] | Record<string, string>;

interface Extra {
  spec?: object;
  labels?: Record<string, string>;
  status?: object;
}

/** The direct host on real servers, with the Bundle workflow's part played by a loop: a wake leads to a delivery. */
export class Rig {
  host!: DirectHost;
  wakes: string[] = [];
  logged: string[] = [];
  errors: unknown[] = [];
  closedWindows = new Set<string>();
  targeted = new Set<string>();
  #stop?: () => Promise<unknown>;
  #deployments!: Informer<BundleDeployment>;
  #clusters!: Informer<Cluster>;
  #count = 0;

  constructor(
    readonly sandbox: Sandbox,
    readonly options: Partial<DirectHostOptions> = {},
    readonly routeToHub: Credentials = sandbox.hub,
  ) {}

  get hub() {
    return this.sandbox.hub.client;
  }

  get server() {
    return this.sandbox.clusters[0] ?? this.sandbox.hub;
  }

  async start(): Promise<this> {
    const stopped = new AbortController();
    const { signal } = stopped;
    const client = clientOf(this.routeToHub);
    const deployments = (this.#deployments = new Informer(client, BUNDLE_DEPLOYMENT, { signal }));
    const clusters = (this.#clusters = new Informer(client, CLUSTER, { signal }));
    const byNamespace = clusters.index(deploymentNamespaceOf);
    const byBundle = deployments.index(({ metadata }) => metadata.name);
    await Promise.all([deployments.ready(), clusters.ready()]);
    const note = (fields: object, message: string) => void this.logged.push(`${message} ${JSON.stringify(fields)}`);
    const pass = (bundle: ObjectRef) => {
      if (signal.aborted || !host.hasWork(bundle)) return;
      host.deliver(bundle, { full: false }, signal).then(
        ({ retryInMs }) => retryInMs && setTimeout(pass, retryInMs + 1, bundle).unref(),
        (error) => signal.aborted || this.errors.push(error),
      );
    };
    const host = (this.host = createDirectHost({
      client,
      deployments,
      clusters,
      secrets: new NamedObjects(client, SECRET, { signal }),
      owns: () => true,
      clusterOf: ({ metadata }) => byNamespace(metadata.namespace!)[0],
      deploymentsOf: ({ name }) => byBundle(name),
      deploymentsIn: deployments.index(({ metadata }) => metadata.namespace),
      isTargeted: ({ metadata }) => this.targeted.has(metadata.name),
      windowOpen: ({ metadata }) => !this.closedWindows.has(metadata.name),
      wake: (bundle) => {
        this.wakes.push(bundle.name);
        setImmediate(pass, bundle);
      },
      systemNamespace: SYSTEM,
      allowedExecCommands: [],
      log: { ...silentLog, warn: note, error: note, info: note },
      signal,
      ...this.options,
    }));
    deployments.onChange((next, previous) => {
      if (next && next.metadata.generation !== previous?.metadata.generation) setImmediate(pass, next.metadata);
    });
    this.#stop = () => (stopped.abort(), client.close());
    return this;
  }

  async stop(): Promise<void> {
    await this.#stop?.();
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** A Cluster of its own for one test, with a namespace of the same name to deploy to. */
  async cluster(server: { kubeconfig: string } = this.server, name = `t${++this.#count}`): Promise<Target> {
    await this.sandbox.addCluster(WORKSPACE, name, server);
    const ref = { namespace: WORKSPACE, name };
    const cluster = await this.hub.patch(CLUSTER, ref, { spec: { delivery: 'Direct' } });
    await this.sandbox.addNamespace(deploymentNamespaceOf(cluster)!);
    await eventually(() => this.#clusters.get(ref)?.metadata.resourceVersion === cluster.metadata.resourceVersion);
    return new Target(this, cluster);
  }

  /** Waits until the host's cache has this version, or a later one. */
  async seen({ metadata }: BundleDeployment): Promise<void> {
    await eventually(
      () => Number(this.#deployments.get(metadata)?.metadata.resourceVersion) >= Number(metadata.resourceVersion),
    );
  }

  deliver(name: string, full = false) {
    return this.host.deliver({ namespace: WORKSPACE, name }, { full }, new AbortController().signal);
  }
}

export class Target {
  readonly home: string;
  readonly namespace: string;
  readonly #discovery: Discovery;

  constructor(
    readonly rig: Rig,
    readonly cluster: Cluster,
  ) {
    this.home = deploymentNamespaceOf(cluster)!;
    this.namespace = cluster.metadata.name;
    this.#discovery = new Discovery(rig.server.client);
  }

  /** Creates or updates a BundleDeployment, as the Bundle's pass would. */
  async put(name: string, files: Files, given: object = {}, extra: Extra = {}): Promise<BundleDeployment> {
    const { hub } = this.rig;
    const texts = Array.isArray(files) ? { 'objects.yaml': toYamlStream(files) } : files;
    const resources = Object.entries(texts).map(([name, content]) => ({ name, content }));
    const { name: content, bytes, sha256sum } = contentManifest(resources);
    await hub.apply(CONTENT, { metadata: { name: content }, content: gzipSync(bytes).toString('base64'), sha256sum });
    const options = { defaultNamespace: this.namespace, ...given };
    const id = deploymentID(content, options);
    const spec = { deploymentID: id, stagedDeploymentID: id, options, ...extra.spec };
    const labels = {
      [LABEL.bundleName]: name,
      [LABEL.bundleNamespace]: WORKSPACE,
      [LABEL.cluster]: this.cluster.metadata.name,
      [LABEL.clusterNamespace]: WORKSPACE,
      ...extra.labels,
    };
    const old = await this.deployment(name);
    if (old) return (await update(hub, BUNDLE_DEPLOYMENT, old, (current) => ({ ...current, spec })))!;
    const metadata = { namespace: this.home, name, labels, finalizers: [FINALIZER.bundleDeployment] };
    return hub.create(BUNDLE_DEPLOYMENT, { metadata, spec });
  }

  async deploy(name: string, files: Files, options: object = {}, extra: Extra = {}): Promise<BundleDeployment> {
    await this.put(name, files, options, extra);
    return this.until(name, 'Ready');
  }

  deployment(name: string) {
    return this.rig.hub.get(BUNDLE_DEPLOYMENT, { namespace: this.home, name });
  }

  editSpec(name: string, spec: object) {
    return this.rig.hub.patch(BUNDLE_DEPLOYMENT, { namespace: this.home, name }, { spec });
  }

  /** Waits for a state that was reported for the current deployment ID. */
  until(name: string, state: string): Promise<BundleDeployment> {
    return eventually(async () => {
      const { status, spec, metadata } = (await this.deployment(name))!;
      const current = [status?.attemptedDeploymentID, status?.appliedDeploymentID].includes(spec?.deploymentID);
      if (status?.display?.state === state && current) return { status, spec, metadata };
      throw new Error(`${name} is not ${state}: ${JSON.stringify(status)}`);
    }, PATIENCE_MS);
  }

  /** Waits until a condition's message matches. */
  untilSaid(name: string, type: string, message: RegExp): Promise<BundleDeployment> {
    return eventually(async () => {
      const deployment = (await this.deployment(name))!;
      expect(condition(deployment, type)?.message ?? JSON.stringify(deployment.status)).toMatch(message);
      expect(condition(deployment, type)).toBeDefined();
      return deployment;
    }, PATIENCE_MS);
  }

  async remove(name: string): Promise<void> {
    await this.rig.hub.delete(BUNDLE_DEPLOYMENT, { namespace: this.home, name });
    await eventually(async () => expect(await this.deployment(name)).toBeUndefined(), PATIENCE_MS);
  }

  async #locate({ apiVersion, kind, metadata }: any) {
    const served = (await this.#discovery.find(apiVersion, kind))!;
    return [
      served,
      { namespace: served.namespaced ? (metadata.namespace ?? this.namespace) : undefined, name: metadata.name },
    ] as const;
  }

  async get(object: object): Promise<any> {
    return this.rig.server.client.get(...(await this.#locate(object)));
  }

  async create(object: any): Promise<any> {
    const [kind, ref] = await this.#locate(object);
    return this.rig.server.client.create(
      kind,
      { ...object, metadata: { ...object.metadata, ...ref } },
      { fieldManager: 'someone' },
    );
  }

  async edit(object: object, patch: unknown, options: object = {}): Promise<any> {
    return this.rig.server.client.patch(...(await this.#locate(object)), patch, {
      fieldManager: 'someone',
      ...options,
    });
  }

  async delete(object: object): Promise<unknown> {
    return this.rig.server.client.delete(...(await this.#locate(object)));
  }

  async records(namespace = this.namespace) {
    const secrets = await this.rig.server.client.list(SECRET, { namespace, labelSelector: 'owner=helm' });
    return secrets.map(decodeRelease).sort((a, b) => a.name.localeCompare(b.name) || a.version - b.version);
  }

  async history(namespace = this.namespace): Promise<string[]> {
    return (await this.records(namespace)).map(({ name, version, info }) => `${name}:${version} ${info.status}`);
  }

  /** Fairlead's writes to this test's namespaces, on the cluster and on the hub. */
  async writes(): Promise<string[]> {
    const servers = new Set([this.rig.server, this.rig.sandbox.hub]);
    const all = (await Promise.all([...servers].map((server) => server.writes()))).flat();
    return all
      .filter(
        ({ namespace, resource }) =>
          namespace === this.namespace || (namespace === this.home && resource.includes('/')),
      )
      .map(({ verb, resource, name = '' }) => `${verb} ${resource} ${name}`.trim());
  }

  async helm(...args: string[]): Promise<string> {
    const flags = [`--kubeconfig=${this.rig.server.kubeconfigPath}`, `--namespace=${this.namespace}`];
    return (await runTool('helm', [...args, ...flags], { cwd: this.rig.sandbox.folder })).stdout;
  }
}

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 90_000);
