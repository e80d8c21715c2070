import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CLUSTER } from '../api/cluster.js';
import { NAMESPACE, SECRET, secretData } from '../api/core.js';
import { crds as ownCrds } from '../api/crds.js';
import type { Labels, Manifest } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { startApiServer, type ApiServer } from './api-server.js';
import { clientOf } from './client.js';
import { startControllerManager } from './controller-manager.js';
import { installCrds } from './crds.js';
import { startEtcd, type Etcd } from './etcd.js';
import { FairleadProcess, runCli, type CliOptions, type CliResult } from './fairlead.js';
import { startFaultProxy, type FaultProxy, type ProxyMode } from './fault-proxy.js';
import { startNodes } from './nodes.js';
import type { ProcessOptions } from './process.js';
import { scratchFolder } from './scratch.js';
import { startEmbeddedTemporal, type EmbeddedTemporal } from './temporal.js';
import { ensureTools, type ToolName } from './tools.js';
import { createWorkerAccount } from './worker-account.js';

export interface SandboxOptions {
  /** API servers besides the hub: how many, or their names. */
  readonly clusters?: number | readonly string[];
  /** `ui` also serves the web UI. */
  readonly temporal?: boolean | 'ui';
  /** `true` runs one for every API server. */
  readonly controllerManager?: boolean | 'hub';
  /** Runs the stand-in for nodes on every API server. */
  readonly nodes?: boolean;
  /** What to install on the hub; `true` means Fairlead's own. */
  readonly crds?: boolean | readonly Manifest[];
  readonly audit?: boolean;
  /** Workers get only the rights that the chart grants, and not an administrator's. */
  readonly leastPrivilege?: boolean;
}

export interface SandboxCluster extends ApiServer {
  readonly client: KubeClient;
}

export interface WorkerOptions extends ProcessOptions {
  readonly shard?: string;
  readonly args?: readonly string[];
  /** `false` returns at once, for a replica that is expected to stand by. */
  readonly wait?: boolean;
  /** It reaches the hub by way of this, with the same rights. */
  readonly through?: FaultProxy;
}

/** Real servers on loopback, and the built CLI pointed at them. */
export class Sandbox {
  /** A temporary folder, removed with the sandbox. */
  folder!: string;
  etcd!: Etcd;
  hub!: SandboxCluster;
  clusters!: SandboxCluster[];
  temporal?: EmbeddedTemporal;
  #leastPrivilege = false;
  #workerKubeconfig?: Promise<string>;
  readonly #cleanups: (() => Promise<unknown>)[] = [];

  private constructor() {}

  static async start(options: SandboxOptions = {}): Promise<Sandbox> {
    const sandbox = new Sandbox();
    try {
      await sandbox.#start(options);
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
    return sandbox;
  }

  /** Points a program at this sandbox, and away from whatever the user's shell has set. */
  get env(): NodeJS.ProcessEnv {
    const unset = Object.keys(process.env).filter((name) => /^(TEMPORAL_|NAMESPACE$)/.test(name));
    return {
      ...Object.fromEntries(unset.map((name) => [name, undefined])),
      KUBECONFIG: this.hub.kubeconfigPath,
      KUBECACHEDIR: join(this.folder, 'kube-cache'),
      XDG_STATE_HOME: join(this.folder, 'state'),
      TEMPORAL_ADDRESS: this.temporal?.address,
    };
  }

  cli(args: readonly string[], options: CliOptions = {}): Promise<CliResult> {
    return runCli(args, { ...options, env: { ...this.env, ...options.env } });
  }

  /** Starts a `fairlead` command that keeps running. It ends with the sandbox. */
  spawn(args: readonly string[], options: ProcessOptions = {}): FairleadProcess {
    const child = new FairleadProcess(args, { ...options, env: { ...this.env, ...options.env } });
    this.onStop(() => child.kill());
    return child;
  }

  async startWorker({
    shard,
    args = [],
    wait = true,
    through,
    ...options
  }: WorkerOptions = {}): Promise<FairleadProcess> {
    const env = { KUBECONFIG: await this.#kubeconfigForWorker(through), ...options.env };
    const worker = this.spawn(['worker', ...(shard ? ['--shard', shard] : []), ...args], { ...options, env });
    if (wait) await worker.untilLogged('worker ready');
    return worker;
  }

  /** Creates the namespace on the hub unless it is there. */
  async addNamespace(name: string): Promise<void> {
    await this.hub.client.apply(NAMESPACE, { metadata: { name } }, { fieldManager: 'sandbox' });
  }

  /** Registers a direct Cluster. `server` is one of the sandbox's, a fault proxy, or anything with a kubeconfig. */
  async addCluster(namespace: string, name: string, server: { kubeconfig: string }, labels: Labels = {}) {
    const { client } = this.hub;
    const kubeConfigSecret = `${name}-kubeconfig`;
    const options = { fieldManager: 'sandbox', force: true };
    const data = secretData({ value: server.kubeconfig });
    await this.addNamespace(namespace);
    await client.apply(SECRET, { metadata: { namespace, name: kubeConfigSecret }, data }, options);
    const cluster = { metadata: { namespace, name, labels }, spec: { kubeConfigSecret } };
    return client.apply(CLUSTER, cluster, options);
  }

  async startProxy(server: ApiServer, mode?: ProxyMode): Promise<FaultProxy> {
    return this.#own(await startFaultProxy(server, mode));
  }

  /** Cleanups run in reverse order. */
  onStop(cleanup: () => Promise<unknown>): void {
    this.#cleanups.push(cleanup);
  }

  async stop(): Promise<void> {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
  }

  async #kubeconfigForWorker(proxy: FaultProxy | undefined): Promise<string> {
    const { hub } = this;
    const direct = this.#leastPrivilege
      ? await (this.#workerKubeconfig ??= createWorkerAccount(hub))
      : hub.kubeconfigPath;
    if (!proxy) return direct;
    const path = `${direct}-through-${new URL(proxy.url).port}`;
    await writeFile(path, (await readFile(direct, 'utf8')).replace(hub.url, proxy.url), { mode: 0o600 });
    return path;
  }

  #own<T extends { stop(): Promise<void> }>(part: T): T {
    this.onStop(() => part.stop());
    return part;
  }

  async #start(options: SandboxOptions): Promise<void> {
    const { clusters = 0, temporal, controllerManager } = options;
    this.#leastPrivilege = options.leastPrivilege ?? false;
    const tools: ToolName[] = ['etcd', 'kube-apiserver', 'helm', 'kustomize', 'kubectl'];
    await ensureTools(controllerManager ? [...tools, 'kube-controller-manager'] : tools);
    const scratch = await scratchFolder();
    this.onStop(scratch.remove);
    this.folder = scratch.path;
    this.etcd = this.#own(await startEtcd(this.folder));

    const names =
      typeof clusters === 'number' ? Array.from({ length: clusters }, (_, i) => `cluster-${i + 1}`) : clusters;
    const downstream = { ...options, crds: false, controllerManager: controllerManager === true };
    const dbFile = join(this.folder, 'temporal.db');
    const hub = this.#startCluster('hub', options);
    const others = names.map((name) => this.#startCluster(name, downstream));
    const engine = temporal
      ? startEmbeddedTemporal({ dbFile, ui: temporal === 'ui' }).then((server) => this.#own(server))
      : undefined;
    // After a failure the rest must finish starting, or `stop` would miss them.
    await Promise.allSettled([hub, ...others, engine]);
    [this.hub, this.clusters, this.temporal] = await Promise.all([hub, Promise.all(others), engine]);
  }

  async #startCluster(name: string, options: SandboxOptions): Promise<SandboxCluster> {
    const { audit, crds, controllerManager, nodes } = options;
    const api = this.#own(await startApiServer({ name, audit, folder: this.folder, etcdUrl: this.etcd.url }));
    const client = clientOf(api);
    this.onStop(() => client.close());
    await installCrds(api, client, crds === true ? ownCrds() : crds || []);
    if (controllerManager) this.#own(await startControllerManager(api));
    if (nodes) this.#own(await startNodes(api));
    return { ...api, client };
  }
}
