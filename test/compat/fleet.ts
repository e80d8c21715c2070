import { execa } from 'execa';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { packagePath } from '../../api/package.js';
import { FLEET_BIN_DIR, FLEET_CRDS, fleetProgram } from '../../sandbox/fleet.js';
import { eventually, type Sandbox } from '../support/sandbox.js';
import type { Workspace } from '../support/workspace.js';

/** Fleet's programs and CRDs are not part of this repository, so without them these tests show as skipped. */
export const withFleet = FLEET_BIN_DIR && FLEET_CRDS ? describe : describe.skip;

export const EXAMPLES = packagePath('examples');
export const STYLES = ['raw', 'kustomize', 'helm', 'helm-kustomize'];

/** Fleet makes few requests a second, and waits between its steps. */
export const patiently = <T>(check: () => T | Promise<T>) => eventually(check, 60_000);

export function fleetCli(sandbox: Sandbox, args: string[], cwd = EXAMPLES) {
  return execa(fleetProgram('fleet'), args, { cwd, env: { ...sandbox.env, HOME: sandbox.folder }, all: true });
}

/** Waits until the agent of `cluster`, whichever it is, says that each of these Bundles is applied and well. */
export function untilApplied(workspace: Workspace, cluster: string, bundles: string[]) {
  return patiently(async () => {
    for (const name of bundles) {
      const { spec, status } = await workspace.client.get(BUNDLE_DEPLOYMENT, workspace.deploymentRef(name, cluster));
      const { appliedDeploymentID, ready, nonModified, conditions, modifiedStatus } = status ?? {};
      const problems = conditions?.flatMap(({ status, message }) => (status === 'False' ? message : []));
      expect({ name, appliedDeploymentID, ready, nonModified, problems, modifiedStatus }).toEqual({
        name,
        appliedDeploymentID: spec.deploymentID,
        ready: true,
        nonModified: true,
        problems: [],
      });
    }
  });
}
