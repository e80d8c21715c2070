import { helmFailure } from '../../bundles/render/helm-errors.js';
import { withTempFolder } from '../../bundles/temp-folder.js';
import { runTool, ToolError } from '../../bundles/tools.js';
import { writeFiles } from '../../bundles/write-files.js';
import { againstCluster, type HelmAccess } from './access.js';

export interface HelmRemoval extends HelmAccess {
  readonly releaseName: string;
  readonly namespace: string;
  /** For each hook. */
  readonly timeoutSeconds?: number;
}

/** Runs the release's delete hooks and removes it. A release that is already gone is no failure. */
export function helmUninstall(removal: HelmRemoval): Promise<void> {
  const { flags, files, ...limits } = againstCluster(removal, removal.timeoutSeconds);
  const args = ['uninstall', ...flags, `--namespace=${removal.namespace}`, '--', removal.releaseName];
  return withTempFolder(async (cwd) => {
    writeFiles(cwd, Object.entries(files));
    try {
      await runTool('helm', args, { cwd, ...limits });
    } catch (error) {
      if (!(error instanceof ToolError) || error.exitCode === undefined) throw error;
      if (!/release: not found\s*$/.test(error.stderr)) throw helmFailure(error.stderr, []);
    }
  });
}
