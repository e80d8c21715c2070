import { contentManifest } from '../../api/hashes.js';
import type { DeploymentOptions } from '../../api/options.js';
import { decodeResources } from '../resources.js';
import { chartIn, manifestsLeftOut } from './chart-files.js';
import { kustomizeBuild, withHelmOutput } from './kustomize.js';
import { holdsLargeInteger } from './manifests.js';
import { inInstallOrder } from './order.js';
import { renderRaw } from './raw.js';
import { optionsNeedHelm } from './release.js';
import { RenderCache } from './render-cache.js';
import type { ChartMetadata, Rendered, RenderedChart, RenderedObjects, RenderRequest } from './rendered.js';
import { isHook, setIdOf, stampAll, type Stamp } from './stamp.js';
import { styleOf } from './style.js';

/** A bundle without a chart gets its metadata per request: it names the commit, which changes no object. */
type Shared = (Omit<RenderedObjects, 'metadata'> | Omit<RenderedChart, 'metadata'>) & { metadata?: ChartMetadata };

const cache = new RenderCache<Shared>(48 * 2 ** 20);

/**
 * Takes a bundle as far as it can go without a cluster: to its objects, or to a chart that helm must render.
 * Equal input is rendered once, however many clusters ask. Rejects with an `InputError` when the bundle is at fault.
 */
export async function prepareRender(request: RenderRequest): Promise<Rendered> {
  const { name, resources, options, commit = '' } = request;
  const contentName = request.contentName ?? contentManifest(resources).name;
  const stamp: Stamp = {
    setId: request.setId ?? setIdOf(name, request.scope),
    namespace: options.namespace || undefined,
    deleteCRDResources: Boolean(options.deleteCRDResources),
  };
  const { helm, kustomize, yaml } = options;
  const style = [helm?.chart, helm?.repo, helm?.version, kustomize?.dir, yaml?.overlays, optionsNeedHelm(options)];
  const key = JSON.stringify([contentName, stamp, style]);
  const shared = await cache.get(key, async () => {
    const files = decodeResources(resources);
    const bytes = [...files.values()].reduce((sum, file) => sum + file.length, 0);
    return { value: await render(files, options, stamp, key), bytes };
  });
  const build = commit.length > 12 && !yaml?.overlays?.length ? `git-${commit.slice(0, 12)}` : contentName;
  return { ...shared, metadata: shared.metadata ?? { apiVersion: 'v2', name, version: `v0.0.0+${build}` } };
}

async function render(
  files: Map<string, Buffer>,
  options: DeploymentOptions,
  stamp: Stamp,
  key: string,
): Promise<Shared> {
  const { chartDir, kustomizeDir } = styleOf(files, options);
  const kustomization = kustomizeDir === undefined ? undefined : { files, dir: kustomizeDir };
  const warnings: string[] = [];
  const common = { setId: stamp.setId, warnings };
  if (options.yaml?.overlays?.length && (chartDir ?? kustomizeDir)) {
    warnings.push('yaml.overlays: ignored, as overlays apply only to a bundle of raw YAML');
  }
  if (chartDir !== undefined) {
    if (!kustomization) warnings.push(...manifestsLeftOut(files, chartDir));
    return { kind: 'chart', ...common, ...chartIn(files, chartDir), kustomization, plainObjects: [], stamp, key };
  }

  const { objects, templates } = kustomization
    ? { objects: await kustomizeBuild(withHelmOutput(kustomization)), templates: new Map<string, Buffer>() }
    : await renderRaw(files, options, warnings);
  // Objects are applied as JSON, which would round an integer past 2^53. Helm carries it exactly.
  if (templates.size > 0 || optionsNeedHelm(options) || objects.some(isHook) || holdsLargeInteger(objects)) {
    return { kind: 'chart', ...common, files: templates, plainObjects: objects, stamp, key };
  }
  return { kind: 'objects', ...common, objects: inInstallOrder(stampAll(objects, stamp)) };
}
