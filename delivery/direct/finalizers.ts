import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { messageOf } from '../../api/errors.js';
import { FINALIZER } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { recordEvent } from '../../kube/events.js';
import { orderUninstall } from '../../kube/uninstall-orders.js';
import { setFinalizer } from '../../kube/update.js';
import { deliveryMode } from '../../planning/delivery-mode.js';
import { readCluster } from './hub-view.js';
import type { DirectHostOptions } from './options.js';

const RETRY_MS = 2000;

export function awaitsRemoval({ metadata }: BundleDeployment): boolean {
  return Boolean(metadata.deletionTimestamp && metadata.finalizers?.includes(FINALIZER.bundleDeployment));
}

/** Lets deleted BundleDeployments go when their uninstall cannot happen, or must not. */
export class Finalizers {
  private readonly waits = new Map<string | undefined, { readonly since: number; timer?: NodeJS.Timeout }>();
  /** A change of status during an attempt schedules another, which must not leave a second Event. */
  private readonly acting = new Set<string | undefined>();

  constructor(
    private readonly options: DirectHostOptions,
    private readonly removalMs: number,
    private readonly isRunning: (deployment: BundleDeployment) => boolean,
  ) {}

  /** The wait counts from when this process first saw the deletion, so a worker that was down still gets to try. */
  review(deployment: BundleDeployment): void {
    const cluster = this.options.clusterOf(deployment);
    const direct = !cluster || deliveryMode(cluster) === 'Direct';
    if (!awaitsRemoval(deployment) || !direct || !this.options.owns(deployment)) return this.cancel(deployment);
    const since = this.waits.get(deployment.metadata.uid)?.since ?? Date.now();
    const standing = cluster && !cluster.metadata.deletionTimestamp;
    this.schedule(deployment, since, standing ? since + this.removalMs - Date.now() : 0);
  }

  cancel({ metadata: { uid } }: BundleDeployment): void {
    clearTimeout(this.waits.get(uid)?.timer);
    this.waits.delete(uid);
  }

  release(deployment: BundleDeployment, signal: AbortSignal): Promise<unknown> {
    const current = this.options.deployments.get(deployment.metadata);
    const known = current && current.metadata.uid === deployment.metadata.uid ? current : deployment;
    return setFinalizer(this.options.client, BUNDLE_DEPLOYMENT, known, FINALIZER.bundleDeployment, false, signal);
  }

  stop(): void {
    for (const { timer } of this.waits.values()) clearTimeout(timer);
    this.waits.clear();
  }

  private schedule(deployment: BundleDeployment, since: number, delayMs: number): void {
    this.cancel(deployment);
    const { uid } = deployment.metadata;
    const act = async () => {
      if (this.acting.has(uid)) return;
      this.acting.add(uid);
      const done = await this.giveUp(deployment, since).catch((error: unknown) => {
        this.options.log.warn(
          { deployment: keyOf(deployment.metadata), error: messageOf(error) },
          'finalizer not released',
        );
        return false;
      });
      this.acting.delete(uid);
      if (!done && this.waits.has(uid)) this.schedule(deployment, since, RETRY_MS);
    };
    this.waits.set(uid, {
      since,
      timer: setTimeout(() => void act(), Math.max(0, delayMs)).unref(),
    });
  }

  private async giveUp(deployment: BundleDeployment, since: number): Promise<boolean> {
    const { client, signal } = this.options;
    const cluster = await readCluster(this.options, deployment, signal);
    if (cluster && !cluster.metadata.deletionTimestamp) {
      if (Date.now() < since + this.removalMs || this.isRunning(deployment)) return false;
      await orderUninstall(client, cluster, deployment, signal);
      const { conditions = [], release = 'its release' } = deployment.status ?? {};
      const why = conditions.find(
        ({ type, status }) => ['Reachable', 'Pruned'].includes(type) && status !== 'True',
      )?.message;
      const message = `${release} could not be uninstalled in time${why ? ` (${why})` : ''}; a sweep will remove it once it can`;
      await recordEvent(client, BUNDLE_DEPLOYMENT, deployment, {
        reason: 'UninstallPostponed',
        message,
        warning: true,
      });
    }
    await this.release(deployment, signal);
    return true;
  }
}
