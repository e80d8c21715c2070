import type { Command } from 'commander';
import { BUNDLE_DEPLOYMENT, bundleDeploymentSpecSchema, type BundleDeployment } from '../../api/bundle-deployment.js';
import type { BundleResource } from '../../api/bundle.js';
import { CONTENT, contentSchema } from '../../api/content.js';
import { InputError } from '../../api/errors.js';
import { contentManifest, contentNameOf } from '../../api/hashes.js';
import { toYaml } from '../../api/yaml.js';
import { resourcesOfContent } from '../../bundles/resources.js';
import { connected, withConnectionFlags, type KubeFlags } from '../connect.js';
import { KUBE_VERSION_FLAG, renderAsFleet } from '../offline/as-fleet.js';
import { ManifestFile } from '../offline/manifest-file.js';

interface Flags extends KubeFlags {
  readonly inputFile: string;
  readonly dryRun?: boolean;
  readonly kubeVersion: string;
  readonly agentNamespace?: string;
}

export default (command: Command): void => {
  withConnectionFlags(command)
    .description('Install the last BundleDeployment of a file on the current cluster, and print its objects')
    .requiredOption('-i, --input-file <file>', 'the output of `target`; - is standard input')
    .option('-d, --dry-run', 'only print the objects. Needs no cluster')
    .option('-n, --namespace <name>', 'the namespace of the release, unless the bundle sets one')
    .option('-a, --agent-namespace <name>', 'the namespace of the service accounts to deploy as')
    .option(...KUBE_VERSION_FLAG)
    .action(async (flags: Flags) => {
      const { deployment, resources } = readInput(flags);
      const request = { name: deployment.metadata.name, resources, options: deployment.spec?.options ?? {} };
      const { objects, hooks } = await (flags.dryRun
        ? renderAsFleet(request, flags.kubeVersion)
        : install(deployment, resources, flags));
      process.stdout.write(toYaml([...objects, ...hooks], { sortKeys: true }));
    });
};

async function install(deployment: BundleDeployment, resources: BundleResource[], flags: Flags) {
  const { deployOnce } = await import('../../delivery/once.js');
  const { agentNamespace = '' } = flags;
  return connected(flags, (client) => deployOnce({ client, deployment, resources, agentNamespace }));
}

function readInput({ inputFile, namespace }: Flags): { deployment: BundleDeployment; resources: BundleResource[] } {
  const file = new ManifestFile(inputFile);
  const { metadata, spec = {} } = file.all(BUNDLE_DEPLOYMENT, { spec: bundleDeploymentSpecSchema }).at(-1)!;
  if (spec.valuesHash && !spec.options?.helm?.values) {
    throw new InputError(
      `${file.name}: the Helm values of ${metadata.name} are in a Secret. Make the file with \`fairlead target\``,
    );
  }
  const contents = file.all(CONTENT, contentSchema.shape);
  const wanted = contentNameOf(spec.deploymentID);
  const content = contents.length === 1 ? contents[0] : contents.find((one) => one.metadata.name === wanted);
  if (!content) throw new InputError(`${file.name} lacks the Content ${wanted}, which ${metadata.name} names`);
  const resources = resourcesOfContent(content.content ?? '');
  if (content.sha256sum && content.sha256sum !== contentManifest(resources).sha256sum) {
    throw new InputError(`${file.name}: the Content does not match its sha256sum. Make the file again`);
  }
  const defaultNamespace = spec.options?.defaultNamespace || namespace;
  return { deployment: { metadata, spec: { ...spec, options: { ...spec.options, defaultNamespace } } }, resources };
}
