import { resolve } from 'node:path';
import type { Command } from 'commander';
import { BUNDLE, bundleSpecSchema, type Bundle, type BundleSpec, type BundleTarget } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import { toYamlStream } from '../../api/yaml.js';
import { scanBundles } from '../../bundles/scan/scan.js';
import { mergeOptions } from '../../planning/options.js';
import { compileTargets } from '../../planning/targeting.js';
import { localSource } from '../local-source.js';
import { KUBE_VERSION_FLAG, renderAsFleet } from '../offline/as-fleet.js';
import { imaginedCluster, withClusterFlags, type ClusterFlags } from '../offline/imagined-cluster.js';
import { ManifestFile } from '../offline/manifest-file.js';

interface Flags extends ClusterFlags {
  readonly target?: string;
  readonly quiet?: boolean;
  readonly file?: string;
  readonly bundleFile?: string;
  readonly kubeVersion: string;
}

export default (command: Command): void => {
  command
    .description('Match one bundle to a cluster and print its objects, as `fleet test` does. Prefer `render`')
    .argument('[dir]', "the bundle's folder", '.');
  withClusterFlags(command)
    .option('-t, --target <name>', 'use this target, whatever it matches')
    .option('-q, --quiet', 'print only which target matched')
    .option('-f, --file <file>', 'the file in the folder that stands in for fleet.yaml')
    .option('-b, --bundle-file <file>', 'a Bundle to read in place of the folder; - is standard input')
    .option(...KUBE_VERSION_FLAG)
    .action(test);
};

async function test(dir: string, flags: Flags): Promise<void> {
  const { metadata, spec = {} } = flags.bundleFile
    ? new ManifestFile(flags.bundleFile).all(BUNDLE, { spec: bundleSpecSchema })[0]
    : await readBundle(dir, flags.file);
  const entries = matching(spec, flags);
  console.error(`# Matched: ${entries.map(({ name }) => name).join(', ')}`);
  if (entries.some(({ doNotDeploy }) => doNotDeploy)) return console.error('# It sets doNotDeploy');
  if (flags.quiet) return;
  const request = { name: metadata.name, resources: spec.resources ?? [], options: mergeOptions(spec, ...entries) };
  const { objects } = await renderAsFleet(request, flags.kubeVersion);
  process.stdout.write(toYamlStream(objects, { sortKeys: true }));
}

async function readBundle(dir: string, options: string | undefined): Promise<Bundle> {
  const { boundary } = localSource([dir]);
  const { bundles, warnings } = await scanBundles({
    root: resolve(dir),
    boundary,
    name: 'test',
    driven: [{ base: '.', options }],
  });
  for (const warning of warnings) console.error(`warning: ${warning}`);
  const { bundle } = bundles[0]!;
  // A scan adds the options file to the name, which this command never did.
  return options && bundle.metadata.name.startsWith('test-') ? { ...bundle, metadata: { name: 'test' } } : bundle;
}

function matching(spec: BundleSpec, flags: Flags): BundleTarget[] {
  const targets = spec.targets ?? [];
  if (flags.target) {
    const named = targets.find(({ name }) => name === flags.target);
    if (named) return [named];
    throw new InputError(`no match found: the targets are ${targets.map(({ name }) => name).join(', ')}`);
  }
  const group = flags.group ?? (flags.label || flags.groupLabel ? undefined : 'default');
  // An entry that keeps the bundle off the cluster is a match too.
  const willing = targets.map((target) => ({ ...target, doNotDeploy: false }));
  const selection = compileTargets({ ...spec, targets: willing })(imaginedCluster({ ...flags, group }, ''));
  if (!selection.selected)
    throw new InputError(`no match found: ${selection.reason}. Describe a cluster with -l, -g or -N`);
  return targets.filter((_, index) => selection.entries.some((entry) => entry === willing[index]));
}
