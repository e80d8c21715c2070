import { Option, type Command } from 'commander';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import { LABEL } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import type { ResourceKey } from '../../api/status.js';
import { toYaml } from '../../api/yaml.js';
import type { KubeClient } from '../../kube/client.js';
import { connected, withConnectionFlags, type KubeFlags } from '../connect.js';
import { ignoringDrift } from '../offline/compare-patches.js';

interface Flags extends KubeFlags {
  readonly bundle?: string;
  readonly bundleDeployment?: string;
  readonly json?: boolean;
  readonly fleetYaml?: boolean;
}

const DEFAULT_WORKSPACE = 'fleet-local';

export default (command: Command): void => {
  withConnectionFlags(command)
    .description('Show the objects that have drifted or are not ready, as BundleDeployments report them')
    .option('-n, --namespace <name>', "a workspace, or one cluster's namespace on the hub (default: all)")
    .option('-b, --bundle <name>', 'only the BundleDeployments of this Bundle')
    .option('--bundle-deployment <name>', 'only this BundleDeployment')
    .option('--json', 'print JSON')
    .addOption(new Option('--fleet-yaml', 'print a diff block for fleet.yaml that ignores the drift').conflicts('json'))
    .action((flags: Flags) =>
      connected(flags, async (client) => void process.stdout.write(await report(client, flags))),
    );
};

async function report(client: KubeClient, flags: Flags): Promise<string> {
  const name = flags.bundleDeployment ?? flags.bundle;
  if (flags.fleetYaml && !name) throw new InputError('--fleet-yaml needs --bundle or --bundle-deployment');
  const all = await findDeployments(client, flags);
  if (name && (flags.bundleDeployment || flags.fleetYaml) && all.length === 0) {
    throw new InputError(`there is no BundleDeployment ${keyOf({ ...flags, name })}`);
  }
  if (flags.fleetYaml) return diffBlock(client, all);
  const troubled = all.filter(({ status }) => status?.modifiedStatus?.length || status?.nonReadyStatus?.length);
  if (!flags.json) return troubled.map(describe).join('\n') || 'No modified resources found.\n';
  const bundleDeploymentDiffs = troubled.map(({ metadata, status }) => ({
    bundleDeploymentName: metadata.name,
    bundleName: metadata.labels?.[LABEL.bundleName] ?? '',
    namespace: metadata.namespace,
    modifiedResources: status?.modifiedStatus ?? [],
    nonReadyResources: status?.nonReadyStatus,
  }));
  const output = { bundleName: flags.bundle, namespace: flags.namespace ?? DEFAULT_WORKSPACE, bundleDeploymentDiffs };
  return `${JSON.stringify(output, undefined, 2)}\n`;
}

async function findDeployments(
  client: KubeClient,
  { namespace, bundle, bundleDeployment }: Flags,
): Promise<BundleDeployment[]> {
  const labels = bundle ? [`${LABEL.bundleName}=${bundle}`] : [];
  const fieldSelector = bundleDeployment && `metadata.name=${bundleDeployment}`;
  const list = (namespace?: string, ...more: string[]) =>
    client.list(BUNDLE_DEPLOYMENT, {
      namespace,
      fieldSelector,
      labelSelector: [...labels, ...more].join(),
      cached: true,
      pageSize: 2000,
    });
  // Fleet's scripts pass its default workspace to mean every namespace.
  if (!namespace || namespace === DEFAULT_WORKSPACE) return list();
  const within = await list(namespace);
  // No BundleDeployment lives in a workspace, so looking only there would always report that all is well.
  return within.length > 0 || namespace.startsWith('cluster-')
    ? within
    : list(undefined, `${LABEL.bundleNamespace}=${namespace}`);
}

async function diffBlock(client: KubeClient, deployments: readonly BundleDeployment[]): Promise<string> {
  const { labels = {} } = deployments[0]!.metadata;
  const ref = { namespace: labels[LABEL.bundleNamespace], name: labels[LABEL.bundleName] ?? '' };
  if (deployments.some(({ metadata }) => metadata.labels?.[LABEL.bundleNamespace] !== ref.namespace)) {
    throw new InputError(`several workspaces have a Bundle named ${ref.name}. Choose one with -n`);
  }
  const modified = deployments.flatMap(({ status }) => status?.modifiedStatus ?? []).filter(({ patch }) => patch);
  if (modified.length === 0) return (console.error('No modified resources found.'), '');
  const existing = (await client.get(BUNDLE, ref))?.spec?.diff?.comparePatches ?? [];
  return toYaml({ diff: { comparePatches: ignoringDrift(existing, modified) } }, { sortKeys: true });
}

function describe({ metadata, status = {} }: BundleDeployment): string {
  const title = ({ kind, namespace, name = '' }: ResourceKey) => `  ${kind} ${keyOf({ namespace, name })}`;
  const lines = [
    `Bundle ${metadata.labels?.[LABEL.bundleName] ?? metadata.name}, BundleDeployment ${keyOf(metadata)}`,
    ...(status.modifiedStatus ?? []).map((entry) => {
      if (entry.missing) return `${title(entry)}: ${entry.exist ? 'exists, but belongs to something else' : 'missing'}`;
      return entry.delete
        ? `${title(entry)}: should be gone`
        : `${title(entry)}: modified; this would restore it: ${entry.patch}`;
    }),
    ...(status.nonReadyStatus ?? []).map(
      (entry) => `${title(entry)}: ${['not ready', ...(entry.summary?.message ?? [])].join('; ')}`,
    ),
    ...(status.incompleteState ? ['  and more, as the status lists only the first few'] : []),
  ];
  return `${lines.join('\n')}\n`;
}
