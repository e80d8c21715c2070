import { safeReleaseName } from '../../api/names.js';
import type { DeploymentOptions } from '../../api/options.js';

/** The Helm release that a BundleDeployment becomes. */
export function releaseOf(name: string, options: DeploymentOptions): { name: string; namespace: string } {
  return {
    name: options.helm?.releaseName || safeReleaseName(name),
    namespace: options.namespace || options.defaultNamespace || 'default',
  };
}

/** Whether the options ask for waiting, undoing or replacing, which are left to the real helm. */
export function optionsNeedHelm({ helm, correctDrift }: DeploymentOptions): boolean {
  return Boolean(helm?.atomic || helm?.force || correctDrift?.force || (helm?.timeoutSeconds ?? 0) > 0);
}
