import { keyOf } from '../api/object.js';
import type { DirectHost } from '../delivery/direct/host.js';
import { detailsOf } from '../hub/bundle/details.js';
import { resyncMsOf } from '../hub/bundle/inputs.js';
import type { Outlook } from '../hub/bundle/outlook.js';
import { BundlePass } from '../hub/bundle/pass.js';
import type { BundleRouter } from '../hub/bundle/router.js';
import { project } from '../hub/bundle/status.js';
import type { Surveyor } from '../hub/bundle/surveyor.js';
import type { Hub } from '../hub/hub.js';
import { Locks } from '../hub/locks.js';
import { attempt } from './attempt.js';
import type { Pass, PassRequest, Report } from './contract.js';
import { HeadStarts } from './head-starts.js';

export interface BundleReport extends Report {
  /** Direct clusters have work waiting. */
  readonly deliver: boolean;
}

export interface BundleDependencies {
  readonly hub: Hub;
  readonly surveyor: Surveyor;
  readonly router: BundleRouter;
  readonly direct: DirectHost;
}

/** How soon a Bundle whose inputs could not be read is tried again, if no change brings that about first. */
const TROUBLE_RETRY_MS = 15_000;
/** A Bundle on more clusters than this is not expected to be delivered within a pass. */
const FEW_CLUSTERS = 20;

export function createBundleActivities({ hub, surveyor, router, direct }: BundleDependencies) {
  const pass = new BundlePass(hub, surveyor);
  const locks = new Locks();
  const headStarts = new HeadStarts(direct);

  function hasDelivery({ bundle: { metadata } }: Outlook, full: boolean): boolean {
    const isDirect = (namespace = '') => hub.members.living(namespace)?.mode === 'Direct';
    return (
      direct.hasWork(metadata) || (full && hub.deploymentsOf(metadata).some((one) => isDirect(one.metadata.namespace)))
    );
  }

  /** Waiting for a delivery is free only when no cluster waits for its turn behind it. */
  const isQuick = (outlook: Outlook) =>
    outlook.kind === 'planned' &&
    outlook.plan.holds.size + outlook.changes.length === 0 &&
    outlook.targets.length <= FEW_CLUSTERS;

  async function reconcile(request: PassRequest, signal: AbortSignal) {
    const bundle = hub.subject(hub.bundles, request);
    if (bundle && request.full) surveyor.dossierOf(bundle).distrust();
    const outlook = await pass.run(request, signal);
    if (!outlook) return undefined;
    const deliver = hasDelivery(outlook, request.full);
    if (!(deliver && isQuick(outlook) && (await headStarts.attempt(request)))) return report(outlook, deliver);
    const after = await pass.run(request, signal);
    return after && report(after, hasDelivery(after, false));
  }

  function report(outlook: Outlook, deliver: boolean) {
    const { bundle, shutOut } = outlook;
    const projection = project(hub, outlook);
    const { state } = projection.headline;
    const troubled = outlook.kind === 'troubled';
    const wakeAt = troubled && !outlook.invalid ? Date.now() + TROUBLE_RETRY_MS : outlook.wakeAt;
    const result: BundleReport = {
      state,
      details: detailsOf(outlook, projection),
      // The period itself may be what is invalid.
      resyncMs: resyncMsOf(outlook.kind === 'planned' ? bundle.spec?.resyncPeriod : undefined),
      wakeAt,
      deliver,
    };
    return { result, told: { state, ready: projection.fields.display?.readyClusters, wakeAt, shutOut } };
  }

  return {
    reconcileBundle: attempt(async (request: PassRequest, signal): Promise<Pass<BundleReport>> => {
      const ended = await locks.with(keyOf(request), () =>
        router.duringPass(request, () => reconcile(request, signal)),
      );
      return ended?.result ?? { gone: true };
    }),

    deliverBundle: attempt((request: PassRequest, signal) =>
      router.duringDelivery(request, () => headStarts.deliver(request, signal)),
    ),
  };
}

export type BundleActivities = ReturnType<typeof createBundleActivities>;
