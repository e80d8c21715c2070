import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { bundleSpecSchema } from '../api/bundle.js';
import { LABEL } from '../api/keys.js';
import type { Labels } from '../api/object.js';
import { readConforming } from '../bundles/scan/conform.js';
import type { Overrides } from '../bundles/scan/overrides.js';
import type { Warn } from '../bundles/scan/read-folder.js';
import { labelFlag } from './label-flag.js';

export interface OverrideFlags extends Pick<
  Overrides,
  'targetNamespace' | 'serviceAccount' | 'paused' | 'keepResources' | 'deleteNamespace'
> {
  readonly label?: Labels;
  readonly commit?: string;
  readonly targetsFile?: string;
  readonly syncGeneration?: number;
  readonly correctDrift?: boolean;
  readonly correctDriftForce?: boolean;
  readonly correctDriftKeepFailHistory?: boolean;
}

const targetsFileSchema = bundleSpecSchema.pick({ targets: true, targetRestrictions: true });

function generation(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

/** The flags by which `apply` sets what a GitRepo's spec would. */
export function withOverrideFlags(command: Command): Command {
  return command
    .option('-l, --label <key=value>', 'a label for every Bundle; may be repeated', labelFlag)
    .addOption(new Option('--commit <hash>', "the commit to record (default: the checkout's HEAD)").env('COMMIT'))
    .option('--targets-file <file>', 'YAML with targets and targetRestrictions to add')
    .option('--target-namespace <name>', 'put every object in this namespace')
    .option('-a, --service-account <name>', 'the account that deploys')
    .option('--paused', 'stage the change without deploying it')
    .option('--sync-generation <number>', 'raise it to deploy again', generation)
    .option('--keep-resources', 'leave the objects in place when a Bundle is deleted')
    .option('--delete-namespace', 'delete the namespace along with a Bundle')
    .option('--correct-drift', 'undo changes made on the clusters')
    .option('--correct-drift-force', 'replace objects that cannot be patched back')
    .option('--correct-drift-keep-fail-history', 'keep the release records of failed corrections');
}

export function overridesOf(flags: OverrideFlags, root: string, warn: Warn): Overrides {
  const { targetsFile: file, targetNamespace, serviceAccount, paused, keepResources, deleteNamespace } = flags;
  const commit = flags.commit || headOf(root);
  return {
    ...(file && readConforming(targetsFileSchema, readFileSync(file, 'utf8'), file, warn).value),
    labels: { ...flags.label, ...(commit && { [LABEL.commit]: commit }) },
    ...{ targetNamespace, serviceAccount, paused, keepResources, deleteNamespace },
    forceSyncGeneration: flags.syncGeneration,
    correctDrift: {
      enabled: flags.correctDrift,
      force: flags.correctDriftForce,
      keepFailHistory: flags.correctDriftKeepFailHistory,
    },
  };
}

/** This is the user's own checkout, so git runs with their settings. Outside a checkout there is no commit to record. */
function headOf(folder: string): string | undefined {
  try {
    return execFileSync('git', ['rev-parse', '--verify', 'HEAD'], {
      cwd: folder,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  } catch {
    return undefined;
  }
}
