import type { Manifest } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import { interpretChart } from './interpreter/chart.js';
import { inInstallOrder } from './order.js';
import { prepareRender } from './prepare.js';
import { releaseOf } from './release.js';
import type { RenderRequest } from './rendered.js';
import { postRender, runHelm, type ChartInput } from './run-helm.js';
import { isHook } from './stamp.js';

export interface TemplateOptions {
  /** What `.Capabilities.KubeVersion` reports. Default: the version that helm was built for. */
  readonly kubeVersion?: string;
  /** Reported by `.Capabilities.APIVersions`, along with those built into helm. */
  readonly apiVersions?: readonly string[];
  readonly signal?: AbortSignal;
}

export interface OfflineRender {
  /** In install order. */
  readonly objects: readonly Manifest[];
  readonly hooks: readonly Manifest[];
  readonly warnings: readonly string[];
}

/** What a first install would apply, apart from `crds/`, worked out with no cluster: `lookup` finds nothing. */
export async function renderOffline(request: RenderRequest, extra: TemplateOptions = {}): Promise<OfflineRender> {
  const rendered = await prepareRender(request);
  if (rendered.kind === 'objects') return { objects: rendered.objects, hooks: [], warnings: rendered.warnings };

  const { options } = request;
  const { name: releaseName, namespace } = releaseOf(request.name, options);
  const all = await helmTemplate({ rendered, releaseName, namespace, values: options.helm?.values, options }, extra);
  const warnings = [...rendered.warnings];
  if (options.helm?.valuesFrom?.length) warnings.push('helm.valuesFrom: left out, as it is read on the cluster');
  return { objects: all.filter((object) => !isHook(object)), hooks: all.filter(isHook), warnings };
}

type TemplateInput = ChartInput & { readonly options: DeploymentOptions };

/** The chart's objects and hooks, in install order. */
export async function helmTemplate(input: TemplateInput, extra: TemplateOptions = {}): Promise<Manifest[]> {
  // A kustomization can see, and act on, the notes that helm puts on its output.
  const interpreted = input.rendered.kustomization ? undefined : interpretChart(input);
  return interpreted ? inInstallOrder(await postRender(input.rendered, interpreted)) : runHelmTemplate(input, extra);
}

/** The same, always from the helm program. */
export async function runHelmTemplate(
  input: TemplateInput,
  { kubeVersion, apiVersions = [], signal }: TemplateOptions = {},
): Promise<Manifest[]> {
  const flags = apiVersions.map((version) => `--api-versions=${version}`);
  if (kubeVersion) flags.push(`--kube-version=${kubeVersion}`);
  if (input.options.helm?.skipSchemaValidation) flags.push('--skip-schema-validation');
  let objects: readonly Manifest[] = [];
  await runHelm(input, { verb: 'template', flags, signal, inspect: (final) => void (objects = final) });
  return inInstallOrder(objects);
}
