import { writeFileSync } from 'node:fs';
import { setImmediate as breathe } from 'node:timers/promises';
import { Option, type Command } from 'commander';
import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { parseDuration } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import { LABEL } from '../../api/keys.js';
import { toYamlStream } from '../../api/yaml.js';
import { checkBundle } from '../../bundles/scan/check.js';
import { scanBundles, type ScannedBundle } from '../../bundles/scan/scan.js';
import { parseTrial } from '../../bundles/scan/trials.js';
import type { KubeClient } from '../../kube/client.js';
import { overridesOf, withOverrideFlags, type OverrideFlags } from '../apply-overrides.js';
import { connected, withKubeFlags, workspaceOf, type KubeFlags } from '../connect.js';
import { scanRequest, withScanFlags, type ScanFlags } from '../scan-flags.js';

interface Flags extends KubeFlags, ScanFlags, OverrideFlags {
  readonly output?: string;
  readonly compress?: boolean;
  readonly wait?: boolean;
  readonly timeout: string;
  readonly ociRegistrySecret?: string;
}

const warn = (message: string) => console.error(`warning: ${message}`);

export default (command: Command): void => {
  withKubeFlags(command)
    .description('Turn folders into Bundles and write them to the hub')
    .argument('<name>', "the first part of each Bundle's name")
    .argument('[path...]', 'folders or patterns to search for bundles (default: .)')
    .option('-o, --output <file>', 'write the Bundles as YAML to a file, or - for standard output, and not to the hub')
    .addOption(
      new Option('--wait', 'wait until every Bundle is ready, and show progress').conflicts(['output', 'paused']),
    )
    .option('--timeout <duration>', 'how long --wait waits; 0s is for ever', '5m')
    .option('-c, --compress', 'compress every file');
  // Scripts written for Fleet pass these.
  for (const flag of [
    '--imagescan-enabled',
    '--bundle-creation-max-concurrency <number>',
    '--oci-registry-secret <name>',
  ]) {
    command.addOption(new Option(flag).hideHelp());
  }
  withScanFlags(withOverrideFlags(command)).action(apply);
};

async function apply(name: string, paths: string[], flags: Flags): Promise<void> {
  if (name.includes('/') || name.startsWith('.')) {
    throw new InputError(`"${name}" looks like a path. The name comes first: fairlead apply NAME ${name}`);
  }
  if (flags.ociRegistrySecret) warn('--oci-registry-secret is not supported, so the files are stored in the Bundles');
  const timeoutMs = parseDuration(flags.timeout, '--timeout');
  const request = scanRequest(name, paths, flags);
  const overrides = overridesOf(flags, request.root, warn);
  const { bundles, warnings } = await scanBundles({ ...request, overrides, compress: flags.compress });
  warnings.forEach(warn);
  const placedIn = (namespace: string) =>
    bundles.map(({ bundle }) => ({ ...bundle, metadata: { ...bundle.metadata, namespace } }));

  if (flags.output) {
    await check(bundles);
    const text = toYamlStream(placedIn(workspaceOf(flags)), { sortKeys: true });
    return flags.output === '-' ? void process.stdout.write(text) : writeFileSync(flags.output, text);
  }
  await connected(flags, async (client, namespace) => {
    const written = await save(client, placedIn(namespace), () => check(bundles));
    if (flags.label?.[LABEL.repoName] === name) await prune(client, namespace, name, written);
    if (!flags.wait) return;
    const { waitForBundles } = await import('../wait-for-bundles.js');
    await waitForBundles(client, written, { timeoutMs, report: console.log });
  });
}

async function check(bundles: readonly ScannedBundle[]): Promise<void> {
  for (const scanned of bundles) {
    (await checkBundle(scanned, parseTrial)).forEach(warn);
    await breathe();
  }
}

/** The hub makes its checks while we make ours. Nothing is written until both have passed, and ours speak first. */
async function save(client: KubeClient, bundles: readonly Bundle[], ours: () => Promise<void>): Promise<Bundle[]> {
  const { prepareWrites } = await import('../../hub/sources/write-bundles.js');
  const prepared = prepareWrites(client, bundles);
  prepared.catch(() => undefined);
  await ours();
  const written = await (await prepared)();
  for (const { bundle, change } of written) console.log(`bundle/${bundle.metadata.name} ${change}`);
  return written.map(({ bundle }) => bundle);
}

/** Only a run that labels its Bundles as a repository's speaks for the whole of that repository. */
async function prune(client: KubeClient, namespace: string, repo: string, kept: readonly Bundle[]): Promise<void> {
  const { deleteBundles } = await import('../../hub/sources/write-bundles.js');
  const names = new Set(kept.map(({ metadata }) => metadata.name));
  const all = await client.list(BUNDLE, { namespace, labelSelector: `${LABEL.repoName}=${repo}`, metadataOnly: true });
  const gone = all.filter(({ metadata }) => !names.has(metadata.name) && !metadata.deletionTimestamp);
  await deleteBundles(client, gone);
  for (const { metadata } of gone) console.log(`bundle/${metadata.name} deleted`);
}
