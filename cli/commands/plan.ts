import { Option, type Command } from 'commander';
import pLimit from 'p-limit';
import { located } from '../../bundles/scan/check.js';
import type { KubeClient } from '../../kube/client.js';
import { withOverrideFlags } from '../apply-overrides.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { wholeNumber } from '../flags.js';
import { planBundle } from '../plan/bundle-plan.js';
import { Comparer, type CompareOptions } from '../plan/compare.js';
import { forecast } from '../plan/forecast.js';
import { FORMATS } from '../plan/format.js';
import { propose, type Proposal, type ProposalFlags } from '../plan/proposal.js';
import { hasChanges, type PlanReport } from '../plan/report.js';
import { contentReader } from '../plan/versions.js';
import { withScanFlags } from '../scan-flags.js';

interface Flags extends KubeFlags, ProposalFlags, CompareOptions {
  readonly output: keyof typeof FORMATS;
}

/** As `kubectl diff` has them. */
const EXIT = { same: 0, different: 1, failed: 2 };
const BUNDLES_AT_ONCE = 8;

export default (command: Command): void => {
  withKubeFlags(command)
    .description('Show what applying folders would do to each cluster. Writes nothing')
    .argument('<name>', 'a GitRepo, or the name that `apply` is given')
    .argument('[path...]', "folders or patterns to search for bundles (default: the GitRepo's, else .)")
    .addOption(new Option('-o, --output <format>', 'how to print it').choices(Object.keys(FORMATS)).default('text'))
    .option(
      '--max-renders <number>',
      'for each chart, how many different sets of values to compare',
      wholeNumber(1),
      12,
    )
    .option('--kube-version <version>', 'the Kubernetes version that charts see')
    .addHelpText('after', '\nExits with 0 when nothing would change, 1 when something would, and 2 on an error.')
    .exitOverride(({ exitCode }) => process.exit(exitCode && EXIT.failed));
  withScanFlags(withOverrideFlags(command)).action(async (name: string, paths: string[], flags: Flags) => {
    process.exitCode = EXIT.failed;
    const report = await connected(flags, async (client, namespace) =>
      plan(client, await propose(client, { name, namespace }, paths, flags), flags),
    );
    for (const warning of report.warnings) console.error(`warning: ${warning}`);
    process.stdout.write(FORMATS[flags.output](report));
    if (report.bundles.some(({ errors }) => errors.length > 0)) return;
    process.exitCode = report.bundles.some(hasChanges) ? EXIT.different : EXIT.same;
  });
};

async function plan(
  client: KubeClient,
  { scanned, deleted, held, warnings }: Proposal,
  flags: Flags,
): Promise<PlanReport> {
  const forecasts = await forecast(
    client,
    scanned.map(({ bundle }) => bundle),
    deleted,
  );
  const contentOf = contentReader(client);
  const results = await pLimit(BUNDLES_AT_ONCE).map(forecasts, async (one, index) => {
    const comparer = new Comparer(one.outlook.bundle.metadata.name, flags);
    const bundle = await planBundle(one, { client, contentOf, comparer });
    const source = scanned[index];
    const place = (message: string) => (source ? located(source, message) : message);
    const errors = bundle.errors.map((error) => ({ ...error, message: place(error.message) }));
    return {
      bundle: { ...bundle, errors, held: source ? bundle.held : held },
      warnings: [...comparer.warnings].map(place),
    };
  });
  return {
    bundles: results.map(({ bundle }) => bundle),
    warnings: [...warnings, ...results.flatMap((one) => one.warnings)],
  };
}
