import type { BundleSpec } from '../../api/bundle.js';
import { parseDuration } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import { HELM_OP, type HelmOp, type HelmOpSpec } from '../../api/helm-op.js';
import { LABEL } from '../../api/keys.js';
import { chartFolder } from '../../api/names.js';
import type { DeploymentOptions } from '../../api/options.js';
import type { ChartAccess } from '../../bundles/charts/access.js';
import { ChartFetcher } from '../../bundles/charts/fetcher.js';
import { chartsOf, isPublished, type ChartSource } from '../../bundles/charts/sources.js';
import { isExactVersion } from '../../bundles/charts/versions.js';
import { isReservedKey } from '../../bundles/scan/fleet-yaml.js';
import { DEFAULT_TARGET, inheritChart } from '../../bundles/scan/overrides.js';
import type { Hub } from '../../hub/hub.js';
import { digestOf } from '../../hub/sources/fingerprints.js';
import type { Question } from '../../hub/sources/poller.js';
import type { Accept } from '../../hub/sources/source.js';
import { tenantsOf } from '../../hub/tenants.js';
import { compileTargets } from '../../planning/targeting.js';
import { admitHelmOp, type TenantLimits } from '../../planning/tenants.js';
import { produce } from './produce.js';
import { credentialsIn, namedSecret } from './secrets.js';

const ORIGIN = 'spec';

export const admittedHelmOp = (limits: TenantLimits, { spec = {} }: HelmOp): HelmOpSpec => admitHelmOp(limits, spec);

/** The chart is fetched once, here, and goes into the Bundle. So each revision pins its chart, and clusters need no registry. */
export function helmOpAcceptor(hub: Hub): Accept<HelmOp> {
  return async (op, readSecret) => {
    const { name, namespace, labels: own } = op.metadata;
    const given = tenantsOf(hub).enforce(HELM_OP, op, (limits) => admittedHelmOp(limits, op));
    const { labels = {}, pollingInterval, helmSecretName, insecureSkipTLSVerify, ...rest } = given;
    const spec = bundleSpecOf(rest);
    const { external: charts } = chartsOf(spec, new Map(), ORIGIN);
    if (charts.length === 0)
      throw new InputError('spec.helm names no chart. Set repo and chart, an oci:// repo, or a chart URL');
    const secret = credentialsIn(await namedSecret(readSecret, 'helmSecretName', helmSecretName));
    const credentials: ChartAccess = {
      ...secret,
      insecureSkipVerify: secret.insecureSkipVerify || insecureSkipTLSVerify,
      // The Secret is for the servers that the HelmOp itself names.
      urls: charts.map(({ repo, chart }) => repo || chart || ''),
    };
    const metadata = {
      name,
      namespace,
      labels: {
        ...without(own, (key) => key === LABEL.repoName),
        ...without(labels, isReservedKey),
        [LABEL.helmOpName]: name,
      },
    };

    const ranged = charts.filter((chart) => isPublished(chart) && !isExactVersion(chart.version));
    const resolve = async (signal: AbortSignal) => {
      const client = await new ChartFetcher(credentials, signal).clientAt('.');
      return (await Promise.all(ranged.map((chart) => client.find(chart)))).map(({ version }) => version).join();
    };
    const intervalMs = parseDuration(pollingInterval || '0', 'spec.pollingInterval');
    const question: Question<string> = {
      key: digestOf([ranged, credentials]),
      look: resolve,
      pick: (versions) => versions,
      intervalMs,
    };

    return {
      head: intervalMs > 0 && ranged.length > 0 ? question : '',
      settings: [metadata, spec],
      access: digestOf(credentials),
      async build(head, context) {
        const versions = (head || (await resolve(context.signal))).split(',');
        const exact = pinned(spec, ranged, versions);
        const draft = { path: '.', origin: ORIGIN, metadata, spec: exact, files: new Map<string, Buffer>() };
        const changed = await produce([draft], { ...context, credentials });
        return { names: [name], changed, warnings: [], fields: { version: exact.helm?.version } };
      },
    };
  };
}

const without = (labels: Record<string, string> = {}, drops: (key: string) => boolean) =>
  Object.fromEntries(Object.entries(labels).filter(([key]) => !drops(key)));

function bundleSpecOf({ helmOpOptions, valuesHash, ...spec }: BundleSpec): BundleSpec {
  const targets = spec.targets?.length ? spec.targets.map((target) => inheritChart(target, spec)) : [DEFAULT_TARGET];
  compileTargets({ ...spec, targets });
  if (spec.contentsId) throw new InputError('spec.contentsId: OCI bundle storage is not supported. Remove the field');
  if (spec.resources?.length)
    throw new InputError('spec.resources: a HelmOp deploys a chart alone. Put files in a Bundle or a GitRepo');
  if ([spec, ...targets].some((layer) => 'helm' in layer && layer.helm?.valuesFiles?.length)) {
    throw new InputError('spec.helm.valuesFiles: a HelmOp has no files to read. Use values or valuesFrom');
  }
  return { ...spec, targets };
}

/** The spec with each range replaced by the version that it resolved to. */
function pinned(spec: BundleSpec, ranged: readonly ChartSource[], versions: readonly string[]): BundleSpec {
  const byChart = new Map(ranged.map((chart, index) => [chartFolder(chart), versions[index]]));
  const pin = <T extends DeploymentOptions>(layer: T): T => {
    const version = layer.helm && byChart.get(chartFolder(layer.helm));
    return version ? { ...layer, helm: { ...layer.helm, version } } : layer;
  };
  return { ...pin(spec), targets: spec.targets?.map(pin) };
}
