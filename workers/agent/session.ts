import { once, setMaxListeners } from 'node:events';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import type { Cluster } from '../../api/cluster.js';
import type { Log } from '../../api/log.js';
import { keyOf } from '../../api/object.js';
import { placementIn } from '../../delivery/direct/hub-view.js';
import { DEFAULT_TIMING } from '../../delivery/direct/options.js';
import { Engine } from '../../delivery/engine.js';
import type { Hub } from '../../delivery/hub.js';
import { backoffMs } from '../../delivery/retry.js';
import type { ClusterConnection } from '../../delivery/site.js';
import { WorkQueue } from '../../hub/work-queue.js';
import { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { Informer } from '../../kube/informer.js';
import { checkIn, dismissalIn, HUB_TIMEOUT_MS } from './check-in.js';
import type { Credential } from './credential.js';

export interface SessionOptions {
  readonly local: ClusterConnection;
  readonly credential: Credential;
  readonly agentNamespace: string;
  readonly checkinIntervalMs: number;
  readonly log: Log;
  readonly signal: AbortSignal;
}

const CONCURRENCY = 32;
/** A sweep leaves deliveries a head start, and a burst of removals shares one. */
const SWEEP_DELAY_MS = 5000;
const RESYNC_MS = 30 * 60_000;
/** A burst of work shares one check that the credential still holds. */
const TRUST_MS = 1000;

/** Delivery under one credential. It ends, leaving the cluster as it is, when the hub withdraws that or the Cluster. */
export class Session {
  private readonly ended = new AbortController();
  private readonly signal = this.ended.signal;
  private readonly client: KubeClient;
  private readonly deployments: Informer<BundleDeployment>;
  /** What the engine follows: the hub's BundleDeployments, and deleted ones until they are uninstalled. */
  private readonly followed = new Map<string, BundleDeployment>();
  private readonly resyncing = new Set<string>();
  private readonly engine: Engine;
  private readonly runs: WorkQueue;
  private readonly chores: WorkQueue;
  private cluster!: Cluster;
  /** The first resync follows a start, at which everything has just been read. */
  private swept = false;
  private failedSweeps = 0;
  private trust = { until: 0, checked: Promise.resolve() };

  constructor(private readonly options: SessionOptions) {
    const { credential, local, log } = options;
    const { signal } = this;
    setMaxListeners(0, signal);
    this.client = new KubeClient(credential.connection, { connections: 8 });
    const onHealth = (error: unknown) => (error ? this.endIfRefused(error) : this.catchUp());
    this.deployments = new Informer(this.client, BUNDLE_DEPLOYMENT, {
      namespace: credential.namespace,
      watchSeconds: 120,
      onHealth,
      log,
      signal,
    });
    this.runs = new WorkQueue((key) => this.deliver(key), { title: 'delivery', concurrency: CONCURRENCY, log, signal });
    const chores = { checkIn: () => this.checkIn(), resync: () => this.resync(), sweep: () => this.sweep() };
    this.chores = new WorkQueue((chore) => chores[chore as keyof typeof chores](), {
      title: 'a request to the hub',
      concurrency: 2,
      log,
      signal,
    });
    this.engine = new Engine({
      connection: local,
      hub: this.hubView(),
      log,
      onDue: ({ metadata }) => this.runs.add(keyOf(metadata)),
      onRemoved: (deployment) => Promise.resolve(this.leaveToSweep(deployment)),
    });
  }

  /** Throws why it ended. */
  async run(): Promise<never> {
    const { deployments, options, signal } = this;
    const stop = () => this.ended.abort(options.signal.reason);
    options.signal.addEventListener('abort', stop);
    try {
      options.signal.throwIfAborted();
      await this.checkIn();
      await deployments.ready();
      deployments.onChange((next, previous) => (next ? this.follow(next) : this.noteGone(previous!)));
      deployments.list().forEach((deployment) => this.follow(deployment));
      this.chores.addAfter('resync', SWEEP_DELAY_MS);
      options.log.info({ cluster: keyOf(options.credential.cluster), deployments: deployments.size }, 'agent ready');
      if (!signal.aborted) await once(signal, 'abort');
      throw signal.reason;
    } finally {
      options.signal.removeEventListener('abort', stop);
      this.ended.abort();
      this.engine.stop();
      await this.client.close();
    }
  }

  private hubView(): Hub {
    const { client, deployments } = this;
    return {
      client,
      deployment: (ref) => deployments.get(ref),
      deploymentsIn: (namespace) => (namespace === this.options.credential.namespace ? deployments.list() : []),
      placementOf: () => this.placement(),
      // The hub marks a closed window on the BundleDeployment, and cannot while it is out of reach.
      windowOpen: ({ metadata }) =>
        metadata.deletionTimestamp ? this.wasOpenWhenAsked() : !deployments.error || !this.cluster.status?.scheduled,
      clusterStands: (deployment, signal) => this.mayUninstall(deployment, signal),
    };
  }

  private placement() {
    return { ...placementIn(this.cluster, ''), agentNamespace: this.options.agentNamespace };
  }

  private wasOpenWhenAsked(): boolean {
    const { scheduled, activeSchedule } = this.cluster.status ?? {};
    return !scheduled || !!activeSchedule;
  }

  /** A BundleDeployment that we never saw deleted may only have been lost, as in a restore. The sweep can tell. */
  private noteGone(deployment: BundleDeployment): void {
    if (deployment.metadata.deletionTimestamp) return this.follow(deployment);
    this.engine.forget(deployment);
    this.leaveToSweep(deployment);
  }

  private leaveToSweep({ metadata }: BundleDeployment): void {
    if (this.followed.get(keyOf(metadata))?.metadata.uid === metadata.uid) this.followed.delete(keyOf(metadata));
    this.failedSweeps = 0;
    this.chores.addAfter('sweep', SWEEP_DELAY_MS);
  }

  private follow(deployment: BundleDeployment): void {
    const key = keyOf(deployment.metadata);
    this.followed.set(key, deployment);
    this.engine.observe(deployment);
    if (this.engine.dueAt(deployment) <= Date.now()) this.runs.add(key);
  }

  private async deliver(key: string): Promise<void> {
    await this.checkTrust(key);
    const deployment = this.followed.get(key);
    if (!deployment) return;
    await this.engine.run(deployment, { full: this.resyncing.delete(key) }, this.signal);
    if (!this.followed.has(key)) this.engine.forget(deployment);
  }

  /** A watch outlives the revocation of its credential, so it alone would let a dismissed agent carry on. */
  private checkTrust(key: string): Promise<void> {
    const ref = this.followed.get(key)?.metadata;
    if (ref && !this.deployments.error && performance.now() > this.trust.until) {
      const read = this.client.get(BUNDLE_DEPLOYMENT, ref, {
        metadataOnly: true,
        timeoutMs: HUB_TIMEOUT_MS,
        signal: this.signal,
      });
      this.trust = {
        until: performance.now() + TRUST_MS,
        checked: read.then(
          () => undefined,
          (error: unknown) => this.endIfRefused(error),
        ),
      };
    }
    return this.trust.checked.then(() => this.signal.throwIfAborted());
  }

  /** Only the hub's word, given now, allows an uninstall. Silence or refusal throws, and so removes nothing. */
  private async mayUninstall({ metadata }: BundleDeployment, signal: AbortSignal): Promise<boolean> {
    const live = await this.client.get(BUNDLE_DEPLOYMENT, metadata, {
      metadataOnly: true,
      timeoutMs: HUB_TIMEOUT_MS,
      signal,
    });
    await this.askHub(true);
    if (live && !live.metadata.deletionTimestamp) return false;
    // The hub checked the window as it deleted. That holds for as long as it does on a direct cluster.
    return this.wasOpenWhenAsked() || Date.now() < Date.parse(metadata.deletionTimestamp!) + DEFAULT_TIMING.removalMs;
  }

  private async askHub(dryRun: boolean): Promise<void> {
    const { credential, agentNamespace } = this.options;
    try {
      const cluster = await checkIn(this.client, credential.cluster, agentNamespace, { signal: this.signal, dryRun });
      const dismissal = dismissalIn(cluster, this.cluster?.metadata.uid);
      if (dismissal) this.ended.abort(new Error(dismissal));
      this.cluster = cluster;
    } catch (error) {
      this.endIfRefused(error);
      if (!this.signal.aborted) throw error;
    }
    this.signal.throwIfAborted();
  }

  private async checkIn(): Promise<void> {
    await this.askHub(false);
    this.chores.addAfter('checkIn', this.options.checkinIntervalMs * (0.9 + Math.random() / 10));
  }

  private async sweep(): Promise<void> {
    if (this.deployments.error) throw this.deployments.error;
    await this.askHub(true);
    const complete = await this.engine.sweep({
      cluster: this.cluster,
      namespace: this.options.credential.namespace,
      placement: this.placement(),
      // Older releases were deployed for an earlier Cluster, whose deletion leaves its workloads running.
      inheritsSince: this.cluster.metadata.creationTimestamp,
    });
    this.failedSweeps = complete ? 0 : this.failedSweeps + 1;
    if (!complete) this.chores.addAfter('sweep', backoffMs(this.failedSweeps));
  }

  private async resync(): Promise<void> {
    this.chores.add('sweep');
    for (const key of this.swept ? this.followed.keys() : []) {
      this.resyncing.add(key);
      this.runs.add(key);
    }
    this.swept = true;
    this.chores.addAfter('resync', RESYNC_MS * (1 + Math.random() / 5));
  }

  private catchUp(): void {
    this.chores.add('checkIn');
    this.chores.addAfter('sweep', SWEEP_DELAY_MS);
    for (const deployment of this.followed.values()) this.follow(deployment);
  }

  private endIfRefused(error: unknown): void {
    if (hasCode(error, 401, 403))
      this.ended.abort(
        new Error('the hub refuses its credential; apply the output of `fairlead cluster token` to register again'),
      );
  }
}
