import type { DeploymentOptions } from '../../api/options.js';
import { runHelm, type ChartInput, type HelmRun } from '../../bundles/render/run-helm.js';
import { againstCluster, type HelmAccess } from './access.js';

export { HelmError } from '../../bundles/render/helm-errors.js';

export interface HelmDeployment extends ChartInput, HelmAccess {
  readonly options: DeploymentOptions;
  /** For the release's Secret. */
  readonly labels?: Readonly<Record<string, string>>;
  /**
   * Sees the final objects and hooks before helm writes anything but `crds/`, and may reject to stop it.
   * It takes the place of helm's own check that existing objects belong to the release.
   */
  readonly inspect?: HelmRun['inspect'];
}

const DEFAULT_MAX_HISTORY = 2;

/**
 * Installs or upgrades a release with the real helm. The namespace must exist.
 * Rejects with an `InputError` when trying again cannot help; any other failure may pass.
 */
export async function helmDeploy(deployment: HelmDeployment): Promise<void> {
  const cluster = againstCluster(deployment, deployment.options.helm?.timeoutSeconds);
  const flags = [...cluster.flags, ...flagsFor(deployment)];
  await runHelm(deployment, { ...cluster, verb: 'upgrade', flags, inspect: deployment.inspect });
}

function flagsFor({ options: { helm = {}, correctDrift }, labels = {}, inspect }: HelmDeployment): string[] {
  const replace = Boolean(helm.force || correctDrift?.force);
  const switches = {
    install: true,
    // Given no values, helm would keep those of the last release.
    'reset-values': true,
    'hide-notes': true,
    'force-conflicts': !replace,
    'force-replace': replace,
    // Server-side apply refuses unknown fields by itself, without the download of the cluster's schemas.
    'disable-openapi-validation': !replace,
    'take-ownership': Boolean(inspect || helm.takeOwnership),
    'rollback-on-failure': Boolean(helm.atomic),
    'wait-for-jobs': Boolean(helm.waitForJobs),
    'enable-dns': !helm.disableDNS,
    'skip-schema-validation': Boolean(helm.skipSchemaValidation),
  };
  return [
    ...Object.entries(switches).flatMap(([name, on]) => (on ? `--${name}` : [])),
    `--server-side=${!replace}`,
    ...Object.entries(labels).map(([name, value]) => `--labels=${name}=${value}`),
    `--wait=${(helm.timeoutSeconds ?? 0) > 0 ? 'watcher' : 'hookOnly'}`,
    `--history-max=${helm.maxHistory || DEFAULT_MAX_HISTORY}`,
  ];
}
