import { gzipSync } from 'node:zlib';
import type { Command } from 'commander';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE, bundleSpecSchema, type Bundle } from '../../api/bundle.js';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER, deploymentNamespaceOf } from '../../api/cluster.js';
import { CONTENT } from '../../api/content.js';
import { NAMESPACE, SECRET } from '../../api/core.js';
import { contentManifest } from '../../api/hashes.js';
import { LABEL } from '../../api/keys.js';
import { NAMESPACE_MAPPING } from '../../api/namespace-mapping.js';
import type { Kind, KubeObject } from '../../api/object.js';
import { toYaml } from '../../api/yaml.js';
import type { KubeClient } from '../../kube/client.js';
import { inlineValues } from '../../planning/bundle-values.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { revisionOf } from '../../planning/revision.js';
import { namespacesInScope } from '../../planning/targeting.js';
import { wantedDeployment } from '../../planning/wanted-deployment.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { ManifestFile } from '../offline/manifest-file.js';

interface Flags extends KubeFlags {
  readonly bundleFile: string;
  readonly dumpInputList?: boolean;
}

export default (command: Command): void => {
  withKubeFlags(command)
    .description("Print the Content and BundleDeployments that a Bundle would get from the hub's clusters")
    .requiredOption('-b, --bundle-file <file>', 'the output of `apply -o`; - is standard input')
    .option('-l, --dump-input-list', 'also print what is known of each matched cluster, to standard error')
    .action(async (flags: Flags) => {
      const bundles = new ManifestFile(flags.bundleFile).all(BUNDLE, { spec: bundleSpecSchema });
      await connected(flags, async (client, workspace) => {
        for (const { metadata, spec } of bundles) {
          const namespace = flags.namespace || metadata.namespace || workspace;
          await printTargets(client, { metadata: { ...metadata, namespace }, spec }, flags);
        }
      });
    });
};

async function clustersInScope(client: KubeClient, bundle: Bundle) {
  const mappings = await client.list(NAMESPACE_MAPPING, { namespace: bundle.metadata.namespace });
  const namespaces = mappings.length > 0 ? await client.list(NAMESPACE, { metadataOnly: true }) : [];
  const lists = namespacesInScope(bundle, mappings, namespaces).map(async (namespace) => {
    const [clusters, groups] = await Promise.all([
      client.list(CLUSTER, { namespace }),
      client.list(CLUSTER_GROUP, { namespace }),
    ]);
    return clusters.map((cluster) => ({
      facts: clusterFacts(cluster, groups),
      namespace: deploymentNamespaceOf(cluster) ?? '',
    }));
  });
  return (await Promise.all(lists)).flat();
}

function print<T extends KubeObject>({ apiVersion, kind }: Kind<T>, object: T): void {
  // The round trip drops the fields that are undefined.
  const document: unknown = JSON.parse(JSON.stringify({ apiVersion, kind, ...object }));
  process.stdout.write(`---\n${toYaml(document, { sortKeys: true })}`);
}

async function printTargets(client: KubeClient, bundle: Bundle, { dumpInputList }: Flags): Promise<void> {
  const secret = bundle.spec?.valuesHash ? await client.get(SECRET, bundle.metadata) : undefined;
  const spec = inlineValues(bundle.spec ?? {}, secret?.data);
  const clusters = await clustersInScope(client, bundle);
  const { name, sha256sum, bytes } = contentManifest(spec.resources);
  const revision = revisionOf(spec, name);
  print(CONTENT, { metadata: { name }, content: gzipSync(bytes).toString('base64'), sha256sum });

  for (const { facts, namespace } of clusters) {
    const placement = revision.place(facts);
    if (placement.kind === 'skipped') continue;
    if (dumpInputList) process.stderr.write(toYaml([JSON.parse(JSON.stringify(facts))]));
    if (placement.kind === 'failed') {
      console.error(`error: Bundle ${bundle.metadata.name} on cluster ${facts.key}: ${placement.message}`);
      process.exitCode = 1;
      continue;
    }
    // The values go inline, since `deploy` has no Secret to read them from.
    const { options, values } = placement;
    const helm = values ? { helm: { ...options.helm, values: JSON.parse(values) as Record<string, unknown> } } : {};
    const desired = { ...placement, options: { ...options, ...helm }, valuesHash: '' };
    const commit = bundle.metadata.labels?.[LABEL.commit];
    const state = { promote: true, paused: Boolean(spec.paused) || facts.paused, offSchedule: false };
    print(
      BUNDLE_DEPLOYMENT,
      wantedDeployment(undefined, { bundle, revision, commit, facts, namespace, desired, ...state }),
    );
  }
}
