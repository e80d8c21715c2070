import { BUNDLE, type Bundle } from '../api/bundle.js';
import { CONFIG_MAP, NAMESPACE, SECRET, secretData } from '../api/core.js';
import { contentManifest } from '../api/hashes.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../api/names.js';
import { kubeconfigText } from '../sandbox/kubeconfig.js';
import { countDeployments, namespaceOf, seedClusters, selectedBy, submit, type ClusterInput } from './hub.js';
import { APP_NAMESPACE, makeApp, numbered, WORKSPACE, type App } from './inputs.js';
import type { Observer } from './requests.js';
import { startStandInAgents } from './stand-in-agents.js';
import { Floor, type RealCluster } from './systems/floor.js';
import { SYSTEMS } from './systems/index.js';
import type { Trial } from './trial.js';

/** The labels of clusters with an API server, and of those that are only an object on the hub. */
export const REAL = { kind: 'real' };
export const SIMULATED = { kind: 'simulated' };

export function simulatedClusters(count: number, groups = 1): ClusterInput[] {
  return numbered('edge', count).map((name, index) => ({
    name,
    labels: { ...SIMULATED, group: `g${index % groups}` },
  }));
}

export const contentOf = ({ bundle }: App) => contentManifest(bundle.spec.resources).name;

const inSystemNamespace = (name: string) => ({ namespace: DEFAULT_SYSTEM_NAMESPACE, name });

/** The clusters of a trial, and the steps that scenarios share. Each step is the same for every system. */
export class World {
  readonly floor?: Floor;
  readonly #real: RealCluster[];

  constructor(
    readonly trial: Trial,
    readonly simulated: readonly ClusterInput[] = [],
  ) {
    if (trial.system === 'floor') this.floor = new Floor(trial.sandbox.hub.client);
    const isDirect = !SYSTEMS[trial.system].startAgent;
    this.#real = trial.sandbox.clusters.map(({ name, client }) => ({
      name,
      client,
      labels: REAL,
      spec: isDirect ? { kubeConfigSecret: name } : {},
    }));
  }

  /** Registers the clusters, starts the system, and waits until it has handled a first Bundle and is idle. */
  async start(): Promise<this> {
    await this.#seed();
    await this.#startSystem();
    await this.trial.untilQuiet();
    return this;
  }

  /** As `start`, with `apps` rolled out to the simulated clusters by stand-in agents. */
  async startConverged(apps: readonly App[]) {
    const { trial, simulated } = this;
    await this.#seed();
    await submit(trial.hub, apps);
    // Fleet would take minutes to write these itself, and takes them over as they are.
    const filler = trial.system === 'fleet' ? Floor.forFleet(trial.hub) : this.floor;
    await filler?.publish(apps, simulated, filler.markApplied);
    const agents = await startStandInAgents(trial);
    await this.#startSystem();
    const contents = apps.map(contentOf);
    const running = () => contents.reduce((sum, content) => sum + agents.running(content), 0);
    await trial.until('BundleDeployments applied', this.#pairs(apps, simulated), running, 100);
    await trial.untilQuiet();
    return agents;
  }

  /** Submits `apps`, and waits until each of their simulated clusters has its BundleDeployment. */
  async fanOut(apps: readonly App[]): Promise<void> {
    const { trial, simulated } = this;
    const total = (await countDeployments(trial.hub)) + this.#pairs(apps, simulated);
    await submit(trial.hub, apps);
    await this.floor?.publish(apps, simulated);
    await trial.until('BundleDeployments', total, () => countDeployments(trial.hub), 25);
  }

  /** Submits `apps`, and waits until their Bundles say that every real cluster is ready. */
  async deploy(apps: readonly App[]): Promise<void> {
    const { trial } = this;
    const bundles = await trial.watch(trial.hub, BUNDLE, {
      transform: ({ metadata, status }) => ({ metadata, status }),
    });
    const submitted = await submit(trial.hub, apps);
    await this.floor?.deploy(apps, this.#real);
    const isReady = ({ metadata }: Bundle) => {
      const { observedGeneration, summary } = bundles.get(metadata)?.status ?? {};
      return observedGeneration === metadata.generation && (summary?.ready ?? 0) === this.#real.length;
    };
    await trial.until('Bundles ready', apps.length, () => submitted.filter(isReady).length);
    bundles.stop();
  }

  /** Sends one Bundle on its way, without waiting for it. */
  async edit(app: App): Promise<void> {
    await submit(this.trial.hub, [app]);
    await this.floor?.deploy([app], this.#real);
  }

  /** From now on, notes when each revision of a ConfigMap first shows on a real cluster. */
  async watchRevisions(): Promise<ReadonlyMap<string | undefined, number>> {
    const seenAt = new Map<string | undefined, number>();
    for (const cluster of this.trial.clusters) {
      const cache = await this.trial.watch(cluster, CONFIG_MAP, { namespace: APP_NAMESPACE });
      cache.onChange(
        (object) => seenAt.has(object?.data?.revision) || seenAt.set(object?.data?.revision, performance.now()),
      );
    }
    return seenAt;
  }

  /** A system's word is not enough: the ConfigMaps must be on every cluster, at the right revision. */
  async verify(apps: readonly App[]): Promise<void> {
    const wanted = apps.flatMap(({ objects }) => objects).filter(({ kind }) => kind === 'ConfigMap');
    for (const client of this.trial.clusters) {
      const live = await client.list(CONFIG_MAP, { namespace: APP_NAMESPACE });
      const data = new Map(live.map((object) => [object.metadata.name, JSON.stringify(object.data)]));
      const wrong = wanted.find((object) => data.get(object.metadata.name) !== JSON.stringify(object.data));
      if (wrong) throw new Error(`ConfigMap ${wrong.metadata.name} on ${client.server.name} is missing or out of date`);
    }
  }

  #pairs(apps: readonly App[], clusters: readonly ClusterInput[]): number {
    return apps.reduce((sum, app) => sum + selectedBy(app, clusters).length, 0);
  }

  async #seed(): Promise<void> {
    const { hub, clusters, sandbox } = this.trial;
    await Promise.all([WORKSPACE, DEFAULT_SYSTEM_NAMESPACE].map((name) => sandbox.addNamespace(name)));
    const apiServerCA = Buffer.from(hub.server.ca).toString('base64');
    const config = { apiServerURL: hub.server.url, apiServerCA, agentTLSMode: 'strict', manageAgent: false };
    const data = { config: JSON.stringify(config) };
    await hub.create(CONFIG_MAP, { metadata: inSystemNamespace('fleet-controller'), data });
    await Promise.all(clusters.map((cluster) => this.#connect(cluster)));
    await seedClusters(hub, [...this.#real, ...this.simulated]);
  }

  /** Gives the hub the cluster's credential, or the cluster the hub's, as a finished registration would. */
  async #connect(cluster: Observer): Promise<void> {
    const { hub, system } = this.trial;
    const { name, kubeconfig } = cluster.server;
    await cluster.create(NAMESPACE, { metadata: { name: APP_NAMESPACE } });
    if (!SYSTEMS[system].startAgent) {
      await hub.create(SECRET, { metadata: { namespace: WORKSPACE, name }, data: secretData({ value: kubeconfig }) });
      return;
    }
    const metadata = inSystemNamespace('fleet-agent');
    const upstream = kubeconfigText({ ...hub.server, namespace: namespaceOf({ name }) });
    const data = secretData({ kubeconfig: upstream, clusterNamespace: WORKSPACE, clusterName: name });
    await cluster.create(NAMESPACE, { metadata: { name: DEFAULT_SYSTEM_NAMESPACE } });
    await cluster.create(CONFIG_MAP, { metadata, data: { config: '{}' } });
    await cluster.create(SECRET, { metadata, data });
  }

  async #startSystem(): Promise<void> {
    const { trial } = this;
    const system = SYSTEMS[trial.system];
    for (const cluster of trial.clusters) {
      const agent = system.startAgent?.(trial, cluster);
      if (agent) trial.processes.set(`${cluster.server.name} agent`, agent);
    }
    await system.startControllers?.(trial);
    await this.deploy([makeApp({ seed: trial.seed, name: 'first', objects: 1, selector: REAL })]);
  }
}
