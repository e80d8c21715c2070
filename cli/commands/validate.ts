import type { Command } from 'commander';
import pLimit from 'p-limit';
import { InputError, messageOf } from '../../api/errors.js';
import type { Labels } from '../../api/object.js';
import { renderOffline } from '../../bundles/render/offline.js';
import { checkBundle, type Trial } from '../../bundles/scan/check.js';
import { scanBundles } from '../../bundles/scan/scan.js';
import { prepareTrial } from '../../bundles/scan/trials.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { compileOptions } from '../../planning/resolve.js';
import { compileValues } from '../../planning/template/helm-values.js';
import { labelFlag } from '../label-flag.js';
import { templateFacts, withTemplateFlags, type TemplateFacts, type TemplateFlags } from '../offline/template-flags.js';
import { scanRequest, withScanFlags, type ScanFlags } from '../scan-flags.js';

interface Flags extends ScanFlags, TemplateFlags {
  readonly label?: Labels;
  readonly strict?: boolean;
}

export default (command: Command): void => {
  command
    .description("Check folders without a cluster: scan them, then render each bundle under every target's options")
    .argument('[path...]', 'folders or patterns to search for bundles (default: .)')
    .option('-l, --label <key=value>', 'a label of the cluster that ${ } templates see; may be repeated', labelFlag)
    .option('--strict', 'fail on warnings too');
  withScanFlags(withTemplateFlags(command)).action(validate);
};

async function validate(paths: string[], flags: Flags): Promise<void> {
  const { bundles, warnings } = await scanBundles(scanRequest('validate', paths, flags));
  const trial = renderTrial(templateFacts(flags), flags.label);
  const errors: string[] = [];
  const outcomes = await pLimit(4).map(bundles, (scanned) =>
    checkBundle(scanned, trial, (options) => JSON.stringify(options)).then(
      (found) => ({ found, error: undefined }),
      (error: unknown) => ({ found: [], error: messageOf(error) }),
    ),
  );
  for (const { found, error } of outcomes) {
    warnings.push(...found);
    if (error) errors.push(error);
  }
  for (const warning of warnings) console.error(`warning: ${warning}`);
  for (const error of errors) console.error(`error: ${error}`);
  const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? '' : 's'}`;
  console.log(
    `${count(bundles.length, 'bundle')}, ${count(errors.length, 'error')}, ${count(warnings.length, 'warning')}`,
  );
  if (errors.length > 0 || (flags.strict && warnings.length > 0)) process.exitCode = 1;
}

/** Values that only a real cluster can supply are no fault of the bundle, so their absence is a warning. */
function renderTrial(given: TemplateFacts, labels: Labels = {}): Trial {
  return async (scanned, written, target) => {
    const { metadata, spec } = scanned.bundle;
    if (written.helm) compileValues(written.helm);
    const known = { ...labels, ...target?.clusterSelector?.matchLabels };
    const cluster = { metadata: { name: target?.clusterName ?? 'cluster', namespace: 'fleet-default', labels: known } };
    const filled = compileOptions(written)({ ...clusterFacts(cluster), ...given });
    const found = await prepareTrial(scanned, written, target);
    if (filled.kind === 'failed')
      return [
        ...found,
        `the chart was not rendered: ${filled.message}. Describe a cluster with --template-values, --annotation or -l`,
      ];
    try {
      return (await renderOffline({ name: metadata.name, resources: spec?.resources ?? [], options: filled.options }))
        .warnings;
    } catch (error) {
      if (!(error instanceof InputError) || !written.helm?.valuesFrom?.length) throw error;
      return [...found, `the chart does not render without helm.valuesFrom: ${error.message}`];
    }
  };
}
