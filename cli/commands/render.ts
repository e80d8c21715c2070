import { basename } from 'node:path';
import type { Command } from 'commander';
import { InputError } from '../../api/errors.js';
import { toYaml } from '../../api/yaml.js';
import { renderOffline } from '../../bundles/render/offline.js';
import { releaseOf } from '../../bundles/render/release.js';
import { located } from '../../bundles/scan/check.js';
import { scanBundles, type ScannedBundle } from '../../bundles/scan/scan.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';
import { compileBundle } from '../../planning/resolve.js';
import { chartAccess, withChartFlags, type ChartFlags } from '../chart-flags.js';
import { workspaceOf } from '../connect.js';
import { localSource } from '../local-source.js';
import { imaginedCluster, withClusterFlags, type ClusterFlags } from '../offline/imagined-cluster.js';
import { templateFacts, withTemplateFlags, type TemplateFlags } from '../offline/template-flags.js';

interface Flags extends ClusterFlags, TemplateFlags, ChartFlags {
  readonly namespace?: string;
  readonly repo?: string;
  readonly kubeVersion?: string;
  readonly hooks: boolean;
}

/** As under a GitRepo that targets every cluster, so that the entries of a `fleet.yaml` only customize. */
const EVERY_CLUSTER = [{ name: 'default', clusterSelector: {} }];

export default (command: Command): void => {
  command
    .description('Print the objects that a cluster would get from a folder. Needs no cluster')
    .argument('[dir]', 'a bundle, or a folder of bundles', '.');
  withTemplateFlags(withClusterFlags(command))
    .option('-n, --namespace <name>', "the cluster's workspace (default: $NAMESPACE, else fleet-local)")
    .option('--repo <name>', "the start of each Bundle's name (default: the name of the current folder)")
    .option('--kube-version <version>', 'the Kubernetes version that charts see')
    .option('--no-hooks', 'leave out Helm hooks');
  withChartFlags(command).action(render);
};

async function render(dir: string, flags: Flags): Promise<void> {
  const source = localSource([dir]);
  const { bundles, warnings } = await scanBundles({
    ...source,
    name: flags.repo ?? basename(source.root),
    overrides: { targets: EVERY_CLUSTER, targetRestrictions: EVERY_CLUSTER },
    credentials: chartAccess(flags),
  });
  const facts = { ...imaginedCluster(flags, workspaceOf(flags)), ...templateFacts(flags) };
  const results = await Promise.all(bundles.map((scanned) => renderBundle(scanned, facts, flags)));
  for (const warning of [...warnings, ...results.flatMap((result) => result.warnings)])
    console.error(`warning: ${warning}`);
  // Nothing is printed until all have rendered: part of a stream could be taken for the whole.
  process.stdout.write(results.flatMap(({ documents }) => documents).join('---\n'));
}

async function renderBundle(scanned: ScannedBundle, facts: ClusterFacts, { kubeVersion, hooks }: Flags) {
  const {
    metadata: { name },
    spec,
  } = scanned.bundle;
  try {
    const resolution = compileBundle(spec).resolve(facts);
    if (resolution.kind === 'failed') throw new InputError(resolution.message);
    if (resolution.kind === 'skipped') {
      return { documents: [], warnings: [`${scanned.origin}: not deployed to this cluster: ${resolution.reason}`] };
    }
    const { options } = resolution;
    const rendered = await renderOffline({ name, resources: spec?.resources ?? [], options }, { kubeVersion });
    const release = releaseOf(name, options);
    const heading = `# Release ${release.name} in namespace ${release.namespace}`.replaceAll(/\s/g, ' ');
    return {
      documents: [...rendered.objects, ...(hooks ? rendered.hooks : [])].map(
        (object) => `${heading}\n${toYaml(object)}`,
      ),
      warnings: rendered.warnings.map((warning) => located(scanned, warning)),
    };
  } catch (error) {
    throw error instanceof InputError ? new InputError(located(scanned, error.message)) : error;
  }
}
