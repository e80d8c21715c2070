import { createBundleActivities } from '../../activities/bundle.js';
import { createDirectHost, type DirectHost } from '../../delivery/direct/host.js';
import { isTargeted } from '../../hub/bundle/losses.js';
import { BundleRouter } from '../../hub/bundle/router.js';
import { Surveyor } from '../../hub/bundle/surveyor.js';
import { bundleOf } from '../../hub/hub.js';
import { tenantsOf } from '../../hub/tenants.js';
import type { Feature, WorkerContext } from '../feature.js';

/** The Bundle workflows, and the direct delivery that they drive and other features borrow connections from. */
export async function startBundles({
  hub,
  runs,
  settings,
}: Omit<WorkerContext, 'direct'>): Promise<Feature & { readonly direct: DirectHost }> {
  const tenants = tenantsOf(hub);
  const surveyor = new Surveyor(hub, settings.removalLimits, tenants.admit);
  await hub.sync();
  const wake = runs.serve('Bundle', hub.bundles);
  tenants.onVerdictChange(hub.bundles, tenants.checkBundle, (bundle) => {
    surveyor.dossierOf(bundle).distrust();
    wake(bundle, 'tenant limits changed');
  });
  const router = new BundleRouter(hub, surveyor, wake);
  const direct = createDirectHost({
    client: hub.client,
    deployments: hub.deployments,
    clusters: hub.clusters,
    secrets: hub.secrets,
    owns: (deployment) => hub.owns(deployment),
    clusterOf: (deployment) => hub.clusterOf(deployment),
    deploymentsOf: (bundle) => hub.deploymentsOf(bundle),
    deploymentsIn: hub.deploymentsIn,
    windowOpen(deployment) {
      const member = hub.members.living(deployment.metadata.namespace ?? '');
      const bundle = bundleOf(deployment);
      return !!member && surveyor.windowOf(bundle && hub.bundles.get(bundle), member, Date.now()).open;
    },
    isTargeted: (deployment) => isTargeted(hub, deployment),
    incoming: (deployment) => surveyor.siblings.incoming(deployment),
    wake: (bundle, reason) => wake({ metadata: bundle }, reason),
    systemNamespace: settings.systemNamespace,
    allowedExecCommands: [...settings.allowExec],
    log: hub.log,
    signal: hub.signal,
  });
  return {
    direct,
    activities: createBundleActivities({ hub, surveyor, router, direct }),
    stop: async () => direct.stop(),
  };
}
