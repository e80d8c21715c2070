import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { deploymentNamespaceOf, type Cluster } from '../../api/cluster.js';
import { messageOf } from '../../api/errors.js';
import { LABEL } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { sameJson, updateStatus } from '../../kube/update.js';
import { Engine } from '../engine.js';
import type { Task } from '../ledger.js';
import { unreachableStatus } from '../status.js';
import { Connections, type Route } from './connections.js';
import { awaitsRemoval, Finalizers } from './finalizers.js';
import { hubView, isServedDirectly, placementIn } from './hub-view.js';
import type { Link } from './link.js';
import { DEFAULT_TIMING, type DirectHostOptions } from './options.js';
import { Sweeps } from './sweeps.js';

/** The Bundle's workflow delivers what it has just written, and has a timer for each retry. We only back it up. */
const SLACK_MS = 2000;
const STATUS_RETRY_MS = 5000;

const REASONS: Record<Task, string> = {
  load: 'a deployment is not monitored yet',
  apply: 'a deployment can be applied',
  prune: 'objects can be pruned',
  correct: 'drift needs correcting',
  remove: 'a deployment can be uninstalled',
};

export const causeOf = (route: Route | undefined): string | undefined => route?.problem ?? route?.link?.cause;

/** Keeps an engine running for each direct cluster that answers, and tells it what the hub's caches report. */
export class Follower {
  readonly connections: Connections;
  readonly probeListeners: ((cluster: Cluster) => void)[] = [];
  private readonly engines = new Map<Link, Engine>();
  /** The engine that has been told of each BundleDeployment. */
  private readonly assigned = new Map<string, Engine>();
  private readonly marking = new Set<string>();
  private readonly finalizers: Finalizers;
  private readonly sweeps: Sweeps;
  private readonly subscriptions: (() => void)[];
  private stopped = false;

  constructor(private readonly options: DirectHostOptions) {
    const { deployments, clusters, secrets } = options;
    const timing = { ...DEFAULT_TIMING, ...options.timing };
    this.finalizers = new Finalizers(
      options,
      timing.removalMs,
      (deployment) => !!this.engineOf(deployment)?.isRunning(deployment),
    );
    this.sweeps = new Sweeps(timing.sweepMs, (key) => this.sweep(key));
    this.connections = new Connections({
      ...options,
      timing,
      onChange: (route) => this.routeChanged(route),
      onLinkLost: (link) => {
        this.engines.get(link)?.stop();
        this.engines.delete(link);
      },
    });
    this.subscriptions = [
      deployments.onChange((next, previous) => this.deploymentChanged(next, previous)),
      clusters.onChange((next, previous) => this.clusterChanged(next, previous)),
      secrets.onChange((secret) => this.connections.secretChanged(secret)),
    ];
    for (const cluster of clusters.list()) this.attend(cluster);
    for (const deployment of deployments.list()) this.deploymentChanged(deployment, undefined);
  }

  /** The Cluster of a BundleDeployment that is ours to work on. */
  clusterFor(deployment: BundleDeployment): Cluster | undefined {
    const released = deployment.metadata.deletionTimestamp && !awaitsRemoval(deployment);
    const cluster =
      !this.stopped && !released && this.options.owns(deployment) ? this.options.clusterOf(deployment) : undefined;
    return isServedDirectly(cluster) ? cluster : undefined;
  }

  /** Undefined unless its cluster answers. */
  engineOf(deployment: BundleDeployment): Engine | undefined {
    return this.assigned.get(keyOf(deployment.metadata));
  }

  stop(): void {
    this.stopped = true;
    for (const unsubscribe of this.subscriptions) unsubscribe();
    this.finalizers.stop();
    this.sweeps.stop();
    this.connections.closeAll();
    this.assigned.clear();
  }

  /** A direct Cluster of this shard is probed and swept, whether or not it has BundleDeployments. */
  private attend(cluster: Cluster | undefined): void {
    if (!isServedDirectly(cluster) || !this.options.owns(cluster)) return;
    this.connections.open(cluster);
    this.sweeps.keep(cluster);
  }

  private engineAt(route: Route | undefined): Engine | undefined {
    const link = route?.link;
    if (!link?.up) return undefined;
    let engine = this.engines.get(link);
    if (!engine) {
      engine = new Engine({
        connection: link,
        hub: hubView(this.options),
        log: this.options.log,
        slackMs: SLACK_MS,
        onDue: (deployment, task) => this.wake(deployment, REASONS[task]),
        onRemoved: (deployment, signal) => this.finalizers.release(deployment, signal),
        onSilence: () => link.doubt(),
      });
      this.engines.set(link, engine);
    }
    return engine;
  }

  private wake({ metadata: { name, labels = {} } }: BundleDeployment, reason: string): void {
    this.options.wake({ namespace: labels[LABEL.bundleNamespace], name: labels[LABEL.bundleName] ?? name }, reason);
  }

  private deploymentsOn(cluster: Cluster): readonly BundleDeployment[] {
    return this.options.deploymentsIn(deploymentNamespaceOf(cluster) ?? '');
  }

  private unassign(deployment: BundleDeployment): void {
    this.engineOf(deployment)?.forget(deployment);
    this.assigned.delete(keyOf(deployment.metadata));
  }

  /** Gives a BundleDeployment to the engine of its cluster, or says in its status why there is none. */
  private assign(deployment: BundleDeployment): void {
    const cluster = this.clusterFor(deployment);
    const route = cluster && this.connections.open(cluster);
    const engine = this.engineAt(route);
    if (engine !== this.engineOf(deployment)) this.unassign(deployment);
    if (engine) this.assigned.set(keyOf(deployment.metadata), engine);
    engine?.observe(deployment);
    if (causeOf(route)) void this.markUnreachable(deployment);
  }

  private deploymentChanged(next: BundleDeployment | undefined, previous: BundleDeployment | undefined): void {
    if (previous && previous.metadata.uid !== next?.metadata.uid) {
      this.unassign(previous);
      this.finalizers.cancel(previous);
    }
    if (next) this.assign(next);
    if (next) this.finalizers.review(next);
    const deployment = (next ?? previous)!;
    const cluster = this.engineOf(deployment) ? undefined : this.options.clusterOf(deployment);
    this.engineAt(cluster && this.connections.peek(cluster))?.siblingChanged(deployment);
    // One that vanishes without having been deleted, as in a restore, leaves a release to report.
    if (!next && !deployment.metadata.deletionTimestamp) this.sweepSoon(cluster);
  }

  private sweepSoon(cluster: Cluster | undefined): void {
    if (isServedDirectly(cluster) && this.connections.peek(cluster)) this.sweeps.soon(cluster);
  }

  private clusterChanged(next: Cluster | undefined, previous: Cluster | undefined): void {
    const direct = isServedDirectly(next);
    const same = next?.metadata.uid === previous?.metadata.uid;
    if (previous && (!direct || !same)) {
      this.connections.close(previous);
      if (!direct) this.sweeps.cancel(previous);
    }
    this.attend(next);
    const orders = next?.status?.pendingUninstalls;
    if (orders && !sameJson(orders, previous?.status?.pendingUninstalls)) this.sweepSoon(next);
    const alike = next?.metadata.generation === previous?.metadata.generation && direct === isServedDirectly(previous);
    if (same && alike && next?.status?.namespace === previous?.status?.namespace) return;
    if (direct && this.connections.peek(next)) this.connections.open(next);
    for (const deployment of this.deploymentsOn((next ?? previous)!)) this.deploymentChanged(deployment, deployment);
  }

  private routeChanged(route: Route): void {
    const { cluster } = route;
    const cause = causeOf(route);
    if (cause) this.options.log.warn({ cluster: keyOf(cluster.metadata), cause }, 'cluster is unreachable');
    if (route.link?.up) this.sweeps.soon(cluster);
    for (const listener of this.probeListeners) listener(cluster);
    for (const deployment of this.deploymentsOn(cluster)) {
      this.assign(deployment);
      const dueAt = this.engineOf(deployment)?.dueAt(deployment) ?? Infinity;
      // A delivery that is waiting for this very probe gets there first.
      const wakeIfIdle = () =>
        (this.engineOf(deployment)?.dueAt(deployment) ?? Infinity) <= Date.now() &&
        this.wake(deployment, 'its cluster answers');
      if (dueAt <= Date.now()) setImmediate(wakeIfIdle);
    }
  }

  private async markUnreachable(deployment: BundleDeployment): Promise<void> {
    const { client, deployments, signal, log } = this.options;
    const key = keyOf(deployment.metadata);
    if (this.marking.has(key)) return;
    const causeFor = (current: BundleDeployment) => {
      const cluster = this.clusterFor(current);
      return causeOf(cluster && this.connections.peek(cluster));
    };
    const again = () => {
      const current = deployments.get(key);
      if (current && !this.stopped) this.assign(current);
    };
    const cause = causeFor(deployment);
    const statusOf = (current: BundleDeployment) => {
      const now = causeFor(current);
      return now ? unreachableStatus(current, now) : current.status;
    };
    this.marking.add(key);
    try {
      const written = await updateStatus(client, BUNDLE_DEPLOYMENT, deployment, statusOf, { signal });
      if (written && (deployments.get(key) !== deployment || cause !== causeFor(written))) setImmediate(again);
    } catch (error) {
      if (!this.stopped) log.warn({ deployment: key, error: messageOf(error) }, 'status could not be written');
      setTimeout(again, STATUS_RETRY_MS).unref();
    } finally {
      this.marking.delete(key);
    }
  }

  /** A cluster that does not answer needs no retry: it is swept when it returns. */
  private async sweep(key: string): Promise<boolean> {
    const { clusters, deployments, systemNamespace, log } = this.options;
    const cluster = clusters.get(key);
    const namespace = cluster && deploymentNamespaceOf(cluster);
    if (!isServedDirectly(cluster) || !namespace) return true;
    if ([clusters, deployments].some((cache) => !cache.synced || cache.error)) return false;
    const scope = { cluster, namespace, placement: placementIn(cluster, systemNamespace) };
    try {
      return (await this.engineAt(this.connections.open(cluster))?.sweep(scope)) ?? true;
    } catch (error) {
      log.warn({ cluster: key, error: messageOf(error) }, 'sweep failed');
      return false;
    }
  }
}
