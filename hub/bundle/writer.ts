import pLimit from 'p-limit';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { messageOf } from '../../api/errors.js';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { isConflict, isNotFound } from '../../kube/errors.js';
import { orderUninstall } from '../../kube/uninstall-orders.js';
import { setFinalizer } from '../../kube/update.js';
import type { Desired } from '../../planning/revision.js';
import type { Hub } from '../hub.js';
import { finding } from './changes.js';
import { COPIES_ANNOTATION, writeCopies } from './copies.js';
import { versionOf } from './dossier.js';
import type { Change, Outlook, Planned } from './outlook.js';
import type { Surveyor } from './surveyor.js';

/** Shared by all Bundles, and below the pool's size. Small jobs go round it, so a fan-out never delays an edit. */
const BULK_WRITES = 24;
const SMALL_JOB = 4;
/** A pass stops writing after this long. The next one carries on from a fresh plan. */
const BATCH_MS = 5000;

/** How many writes an outlook needs, or zero if they are too few to wait for a turn. */
export function bulkWrites(outlook: Outlook): number {
  const count =
    (outlook.kind === 'planned' ? outlook.changes.length : 0) + outlook.remove.length + outlook.release.length;
  return count > SMALL_JOB ? count : 0;
}

type Job = readonly [deployment: BundleDeployment, promotion: boolean, write: () => Promise<unknown>];

/** Carries out an outlook's writes to BundleDeployments. One that fails backs off alone, and never stops the others. */
export class DeploymentWriter {
  private readonly bulk = pLimit(BULK_WRITES);

  constructor(
    private readonly hub: Hub,
    private readonly surveyor: Surveyor,
  ) {}

  /** Returns whether anything was attempted. */
  async carryOut(outlook: Outlook, signal: AbortSignal): Promise<boolean> {
    const { bundles, log } = this.hub;
    const { bundle } = outlook;
    const { writeFailures } = this.surveyor.dossierOf(bundle);
    const jobs = [
      ...(outlook.kind === 'planned'
        ? outlook.changes.map((change): Job => [
            change.wanted,
            change.promote,
            () => this.write(outlook, change, signal),
          ])
        : []),
      ...outlook.adopt.map((deployment): Job => [deployment, false, () => this.adopt(deployment, signal)]),
      ...outlook.remove.map((deployment): Job => [deployment, false, () => this.remove(deployment, signal)]),
      ...outlook.release.map((deployment): Job => [deployment, false, () => this.release(deployment, signal)]),
    ];

    const version = versionOf(bundle);
    const removals = new Set(outlook.remove);
    const stopAt = performance.now() + BATCH_MS;
    const run = async ([deployment, promotion, write]: Job): Promise<void> => {
      const { metadata } = deployment;
      // A pause or a newer revision takes effect within the batch.
      const latest = bundles.get(bundle.metadata);
      if (signal.aborted || !latest || versionOf(latest) !== version) return;
      const namespace = metadata.namespace ?? '';
      if ((promotion || removals.has(deployment)) && this.isShutOut(latest, namespace)) return;
      try {
        await write();
        writeFailures.delete(namespace);
      } catch (error) {
        const raced = (isConflict(error) || isNotFound(error)) && (await this.changedUnderUs(metadata, signal));
        if (raced || signal.aborted) return;
        const count = (writeFailures.get(namespace)?.count ?? 0) + 1;
        const message = `cannot write BundleDeployment ${keyOf(metadata)}: ${messageOf(error)}`;
        writeFailures.set(namespace, {
          message,
          promotion,
          count,
          retryAt: Date.now() + Math.min(200 * 2 ** count, 60_000),
        });
        log.warn({ bundle: keyOf(bundle.metadata), error: message }, 'write failed');
      }
    };

    let next = 0;
    const lane = async (): Promise<void> => {
      for (let job = jobs[next++]; job; job = performance.now() < stopAt ? jobs[next++] : undefined)
        await this.bulk(run, job);
    };
    await Promise.all(bulkWrites(outlook) ? Array.from({ length: BULK_WRITES }, lane) : jobs.map(run));
    return jobs.length > 0;
  }

  /** A window can close in the middle of a batch. */
  private isShutOut(bundle: Bundle, namespace: string): boolean {
    const member = this.hub.members.living(namespace);
    return !!member && !member.terminating && !this.surveyor.windowOf(bundle, member, Date.now()).open;
  }

  private async changedUnderUs(sent: BundleDeployment['metadata'], signal: AbortSignal): Promise<boolean> {
    try {
      return (await this.hub.deployments.refresh(sent, signal))?.metadata.resourceVersion !== sent.resourceVersion;
    } catch {
      return false;
    }
  }

  /** What a BundleDeployment refers to is written first, except on creation, when there is no owner for it yet. */
  private async write(outlook: Planned, change: Change, signal: AbortSignal): Promise<void> {
    const { client, members } = this.hub;
    const { values } = this.surveyor;
    const { target, promote, copies } = change;
    if (members.get(target.facts.namespace, target.facts.name) !== target.member) return;
    const existing = target.deployment;
    let wanted = existing ? change.wanted : await client.create(BUNDLE_DEPLOYMENT, change.wanted, { signal });

    const desired = promote ? target.desired : change.repairValues ? await this.liveValues(outlook, change) : undefined;
    if (desired?.values && !(desired.valuesHash === existing?.spec?.valuesHash && values.isSound(existing))) {
      await values.write(wanted, desired, signal);
      wanted = { ...wanted, spec: { ...wanted.spec, valuesHash: desired.valuesHash } };
    }
    if (copies) {
      await writeCopies(this.hub, wanted, outlook.sources, signal);
      const { metadata, spec } = wanted;
      const changed = metadata.annotations?.[COPIES_ANNOTATION] && {
        downstreamResourcesGeneration: (spec?.downstreamResourcesGeneration ?? 0) + 1,
      };
      wanted = {
        metadata: { ...metadata, annotations: { ...metadata.annotations, [COPIES_ANNOTATION]: copies } },
        spec: { ...spec, ...changed },
      };
    }
    if (existing || copies) wanted = await client.replace(BUNDLE_DEPLOYMENT, wanted, { signal });
    // However the server stored it, writing it again would change nothing.
    this.surveyor
      .dossierOf(outlook.bundle)
      .settled.set(target.facts, finding(wanted, !!change.wanted.spec?.offSchedule));
    if (existing?.spec?.valuesHash && !wanted.spec?.valuesHash) await values.remove(existing, signal);
  }

  /** The values that a BundleDeployment was promoted with. Guessing, or writing none, would deploy a chart's defaults. */
  private async liveValues({ inputs }: Planned, { target: { deployment, desired, facts } }: Change): Promise<Desired> {
    const live = deployment?.spec?.deploymentID;
    if (desired && desired.id === live) return desired;
    const revision = await inputs.restore(deployment?.metadata.annotations?.[ANNOTATION.revision] ?? 'none');
    const placement = revision?.place(facts);
    if (placement?.kind === 'selected' && placement.id === live) return placement;
    throw new Error('the Secret with its Helm values is lost; it gets a new one when the rollout reaches it');
  }

  private adopt({ metadata }: BundleDeployment, signal: AbortSignal): Promise<unknown> {
    const patch = { resourceVersion: metadata.resourceVersion, labels: { [LABEL.shard]: this.hub.shard || null } };
    return this.hub.client.patch(BUNDLE_DEPLOYMENT, metadata, { metadata: patch }, { signal });
  }

  private async remove(deployment: BundleDeployment, signal: AbortSignal): Promise<void> {
    const { uid, resourceVersion, finalizers } = deployment.metadata;
    if (!finalizers?.includes(FINALIZER.bundleDeployment)) await this.leaveToSweep(deployment, signal);
    if (!(await this.hub.client.delete(BUNDLE_DEPLOYMENT, deployment.metadata, { uid, resourceVersion, signal }))) {
      await this.hub.deployments.refresh(deployment.metadata, signal);
    }
    await this.surveyor.values.remove(deployment, signal);
    // An agent needs no finalizer to uninstall, and letting go now spares the Bundle another pass.
    const leaving = this.hub.deployments.get(deployment.metadata);
    if (leaving && leaving.metadata.uid === uid && this.surveyor.isReleasable(leaving))
      await this.release(leaving, signal);
  }

  private async release(deployment: BundleDeployment, signal: AbortSignal): Promise<void> {
    await this.leaveToSweep(deployment, signal);
    await setFinalizer(this.hub.client, BUNDLE_DEPLOYMENT, deployment, FINALIZER.bundleDeployment, false, signal);
  }

  /** Nothing waits for this uninstall, and whoever must do it may be away. */
  private async leaveToSweep(deployment: BundleDeployment, signal: AbortSignal): Promise<void> {
    const cluster = this.hub.clusterOf(deployment);
    if (cluster && !cluster.metadata.deletionTimestamp)
      await orderUninstall(this.hub.client, cluster, deployment, signal);
  }
}
