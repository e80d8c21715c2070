import { sha256 } from '../../api/digest.js';
import type { Manifest } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import { holdsLargeInteger, withoutRepeats } from '../../bundles/render/manifests.js';
import { helmTemplate, type TemplateOptions } from '../../bundles/render/offline.js';
import { provePure, type CapabilitiesRead } from '../../bundles/render/purity.js';
import { optionsNeedHelm } from '../../bundles/render/release.js';
import { RenderCache } from '../../bundles/render/render-cache.js';
import type { RenderedChart, RenderedObjects } from '../../bundles/render/rendered.js';
import type { ChartInput } from '../../bundles/render/run-helm.js';
import { isHook } from '../../bundles/render/stamp.js';
import { isLifecycleHook, storedChart, storedTestHook } from '../../bundles/render/stored-chart.js';

export interface Capabilities {
  /** The server's `gitVersion`. */
  readonly kubeVersion: string;
  /** Each `group/version` and `group/version/Kind` that is served. */
  readonly apiVersions: readonly string[];
}

export interface Prerender extends Omit<ChartInput, 'annotations'> {
  readonly options: DeploymentOptions;
  /** Called only for a chart that reads them. */
  readonly capabilities: () => Promise<Capabilities>;
}

const proofs = new WeakMap<RenderedChart['files'], CapabilitiesRead | undefined>();
const cache = new RenderCache<RenderedObjects | undefined>(48 * 2 ** 20);

/**
 * The objects of a chart that needs helm only for its templates, rendered once for all clusters that would get the
 * same. Undefined for any other chart, which `helmDeploy` must install. A chart that could generate a password is
 * never pure, so none is ever shared.
 */
export async function prerenderChart(request: Prerender): Promise<RenderedObjects | undefined> {
  const { rendered, releaseName, namespace, values = {}, options } = request;
  if (optionsNeedHelm(options) || needHelm(rendered.plainObjects)) return undefined;
  if (!proofs.has(rendered.files)) proofs.set(rendered.files, provePure(rendered));
  const read = proofs.get(rendered.files);
  const seen = read && (await capabilitiesSeen(read, request));
  if (!seen) return undefined;

  const { metadata, setId } = rendered;
  const inputs = [
    rendered.key,
    metadata.version,
    releaseName,
    namespace,
    values,
    seen,
    options.helm?.skipSchemaValidation,
  ];
  return cache.get(sha256(JSON.stringify([metadata.name, ...inputs])), async () => {
    const all = await helmTemplate({ rendered, releaseName, namespace, values, options }, seen);
    if (needHelm(all)) return { value: undefined, bytes: 0 };
    const warnings = [...rendered.warnings];
    const placed = all
      .filter((object) => !isHook(object))
      .map((object) => ({ object, place: `chart ${metadata.name}` }));
    const objects = withoutRepeats(placed, undefined, warnings);
    const hooks = all.filter(isHook).map((hook) => storedTestHook(hook, metadata.name));
    const value: RenderedObjects = {
      kind: 'objects',
      setId,
      warnings,
      metadata,
      objects,
      chart: storedChart(rendered),
      hooks,
    };
    return { value, bytes: JSON.stringify(value).length };
  });
}

function needHelm(objects: readonly Manifest[]): boolean {
  return objects.some(isLifecycleHook) || holdsLargeInteger(objects);
}

/** `helm template` claims every version of the built-in groups, and cannot be told that a cluster lacks one. */
const BUILT_IN_VERSION = /^([a-z]+|[a-z.]+\.k8s\.io)\/v\w+$/;

/** Only what the chart reads, so that clusters which differ in other ways share a render. */
async function capabilitiesSeen(read: CapabilitiesRead, request: Prerender): Promise<TemplateOptions | undefined> {
  if (!read.kubeVersion && read.apiVersions.size === 0) return {};
  const { kubeVersion, apiVersions } = await request.capabilities();
  const asked = [...read.apiVersions];
  if (asked.some((version) => BUILT_IN_VERSION.test(version) && !apiVersions.includes(version))) return undefined;
  return {
    kubeVersion: read.kubeVersion ? kubeVersion : undefined,
    apiVersions: asked.filter((version) => apiVersions.includes(version)),
  };
}
