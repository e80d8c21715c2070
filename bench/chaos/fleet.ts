import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { NAMESPACE } from '../../api/core.js';
import type { FaultProxy } from '../../sandbox/fault-proxy.js';
import { applyYaml } from '../../sandbox/install.js';
import { installKueueCrds, keepQueuesActive } from '../../sandbox/kueue.js';
import { Sandbox, type SandboxCluster } from '../../sandbox/sandbox.js';
import { createWorkerAccount } from '../../sandbox/worker-account.js';
import { APP_NAMESPACE, CANARY, CLUSTERS, DIRECT, PULLED, SHARDS, WORKSPACE } from './apps.js';
import { Checker } from './checker/checker.js';
import { History } from './history.js';
import type { Journal } from './journal.js';
import { Replicas, type ReplicaOptions } from './replicas.js';

export interface FleetOptions {
  /** Of each shard's worker, and of the agent. */
  readonly replicas: number;
  readonly leaseSeconds: number;
  /** How out of date the knowledge behind an act may be. */
  readonly graceSeconds: number;
  readonly journal: Journal;
}

/** A sandbox with two shards and an agent, a fault proxy on each of their connections, and the checker watching. */
export class Fleet {
  readonly checker: Checker;
  readonly history: History;
  /** A cluster's link has that cluster's name. */
  readonly links = new Map<string, FaultProxy>();
  readonly workers: Replicas[] = [];
  agent!: Replicas;
  /** No process is started while this is pending, since it would only fail. */
  hubIsBack: Promise<unknown> = Promise.resolve();

  private constructor(
    readonly sandbox: Sandbox,
    readonly options: FleetOptions,
  ) {
    const { graceSeconds, journal } = options;
    this.checker = new Checker(graceSeconds * 1000, ({ invariant, detail }) =>
      journal.say(`VIOLATION (${invariant}): ${detail}`),
    );
    this.checker.secrets.push(...sandbox.clusters.map(({ token }) => token));
    this.history = new History(sandbox.etcd.url, (change) => {
      journal.noteChange(change);
      this.checker.observe(change);
    });
    sandbox.onStop(() => Promise.resolve(this.history.stop()));
  }

  static async start(options: FleetOptions): Promise<Fleet> {
    const sandbox = await Sandbox.start({
      clusters: CLUSTERS,
      temporal: true,
      controllerManager: 'hub',
      nodes: true,
      crds: true,
    });
    const fleet = new Fleet(sandbox, options);
    try {
      await fleet.populate();
    } catch (error) {
      await sandbox.stop();
      throw error;
    }
    return fleet;
  }

  server(name: string): SandboxCluster {
    return this.sandbox.clusters.find((server) => server.name === name) as SandboxCluster;
  }

  register(name: string) {
    const labels = { ring: name === CANARY ? 'first' : 'rest', side: 'left', queues: 'yes' };
    return this.sandbox.addCluster(WORKSPACE, name, this.links.get(name) as FaultProxy, labels);
  }

  /** Histories, memos and search attributes are all in Temporal's files, uncompressed. */
  async scanTemporal(): Promise<string[]> {
    const { folder } = this.sandbox;
    const files = (await readdir(folder))
      .filter((name) => name.startsWith('temporal.db'))
      .map((name) => join(folder, name));
    for (const file of files) this.checker.scan("Temporal's database", await readFile(file));
    return files;
  }

  private async populate(): Promise<void> {
    const { sandbox } = this;
    const stopped = new AbortController();
    sandbox.onStop(() => Promise.resolve(stopped.abort()));
    const account = await readFile(await createWorkerAccount(sandbox.hub), 'utf8');
    for (const shard of SHARDS) {
      const name = `worker-${shard || 'default'}`;
      const kubeconfig = join(sandbox.folder, `${name}.kubeconfig`);
      await writeFile(
        kubeconfig,
        account.replace(sandbox.hub.url, (await this.link(`${name} to hub`, sandbox.hub)).url),
      );
      this.workers.push(this.keep(name, ['worker', `--shard=${shard}`], kubeconfig));
    }

    for (const name of [CANARY, DIRECT]) {
      const server = this.server(name);
      await installKueueCrds(server);
      await keepQueuesActive(server.client, stopped.signal);
      await server.client.create(NAMESPACE, { metadata: { name: APP_NAMESPACE } });
      await this.link(name, server);
      await this.register(name);
    }
    await this.untilServing(this.workers);
    await this.enrolAgent();
    await this.untilServing([this.agent]);
  }

  private async enrolAgent(): Promise<void> {
    const { sandbox } = this;
    const server = this.server(PULLED);
    const hubUrl = (await this.link('agent to hub', sandbox.hub)).url;
    const token = await sandbox.cli([
      'cluster',
      'token',
      PULLED,
      '-n',
      WORKSPACE,
      '-l',
      'ring=rest,side=left',
      '--hub-url',
      hubUrl,
    ]);
    if (token.exitCode !== 0) throw new Error(`fairlead cluster token failed: ${token.stderr}`);
    await applyYaml(server.client, token.stdout);
    const kubeconfig = join(server.folder, 'agent.kubeconfig');
    await writeFile(kubeconfig, (await this.link(PULLED, server)).kubeconfig);
    this.agent = this.keep('agent', ['agent'], kubeconfig);
  }

  private async link(name: string, server: SandboxCluster): Promise<FaultProxy> {
    const proxy = await this.sandbox.startProxy(server);
    this.links.set(name, proxy);
    return proxy;
  }

  private keep(name: string, args: readonly string[], KUBECONFIG: string): Replicas {
    const { replicas: count, leaseSeconds, journal } = this.options;
    const launch: ReplicaOptions['launch'] = async (onLine) => {
      await this.hubIsBack;
      return this.sandbox.spawn([...args, `--lease-seconds=${leaseSeconds}`, '--log-level=debug'], {
        env: { KUBECONFIG },
        onLine,
      });
    };
    const onLine: ReplicaOptions['onLine'] = (source, line) => {
      journal.note(`${source} ${line}`);
      this.checker.scan(`the log of ${source}`, line);
    };
    // Losing its Lease or its hub ends a process with a message. A stack trace is an error that nothing caught.
    const onExit: ReplicaOptions['onExit'] = (source, lastLines) => {
      journal.note(`${source} exited`);
      if (lastLines.some((line) => /^\s+at |^Node\.js v/.test(line)))
        this.checker.fail('process', `${source} crashed:\n${lastLines.join('\n')}`);
    };
    const replicas = new Replicas({ name, count, launch, onLine, onExit });
    this.sandbox.onStop(() => replicas.stop());
    return replicas;
  }

  private async untilServing(groups: readonly Replicas[]): Promise<void> {
    for (const deadline = Date.now() + 150_000; groups.some(({ active }) => !active); await sleep(100)) {
      if (Date.now() > deadline)
        throw new Error(`not serving: ${groups.map(({ name }) => name).join(', ')}; see the journal`);
    }
  }
}
