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

export function createBundleActivities({ hub, surveyor, router, direct }: BundleDependencies) {
  const pass = new BundlePass(hub, surveyor);
  const locks = new Locks();

  function report(outlook: Outlook, { full }: PassRequest) {
    const { bundle, shutOut } = outlook;
    const projection = project(hub, outlook);
    const { state } = projection.headline;
    const troubled = outlook.kind === 'troubled';
    const wakeAt = troubled && !outlook.invalid ? Date.now() + TROUBLE_RETRY_MS : outlook.wakeAt;
    const anyDirect = () =>
      hub
        .deploymentsOf(bundle.metadata)
        .some(({ metadata }) => hub.members.living(metadata.namespace ?? '')?.mode === 'Direct');
    const result: BundleReport = {
      state,
      details: detailsOf(outlook, projection),
      // The period itself may be what is invalid.
      resyncMs: resyncMsOf(outlook.kind === 'planned' ? bundle.spec?.resyncPeriod : undefined),
      wakeAt,
      deliver: direct.hasWork(bundle.metadata) || (full && anyDirect()),
    };
    return { result, told: { state, ready: projection.fields.display?.readyClusters, wakeAt, shutOut } };
  }

  return {
    reconcileBundle: attempt(async (request: PassRequest, signal): Promise<Pass<BundleReport>> => {
      const ended = await locks.with(keyOf(request), () =>
        router.duringPass(request, async () => {
          const bundle = hub.subject(hub.bundles, request);
          if (bundle && request.full) surveyor.dossierOf(bundle).distrust();
          const outlook = await pass.run(request, signal);
          return outlook && report(outlook, request);
        }),
      );
      return ended?.result ?? { gone: true };
    }),

    deliverBundle: attempt(({ namespace, name, full }: PassRequest, signal) =>
      router.duringDelivery({ namespace, name }, () => direct.deliver({ namespace, name }, { full }, signal)),
    ),
  };
}

export type BundleActivities = ReturnType<typeof createBundleActivities>;
