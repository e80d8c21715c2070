import { setTimeout as sleep } from 'node:timers/promises';
import type { BundleResource } from '../api/bundle.js';
import { CONTENT } from '../api/content.js';
import { CONFIG_MAP, SECRET, secretText, type ConfigMap, type Secret } from '../api/core.js';
import { InputError } from '../api/errors.js';
import { contentNameOf, deploymentValuesHash } from '../api/hashes.js';
import { SECRET_KEY } from '../api/keys.js';
import type { Manifest } from '../api/object.js';
import type { ValuesFrom } from '../api/options.js';
import { isRecord } from '../api/records.js';
import { parseYaml } from '../api/yaml.js';
import { RenderCache } from '../bundles/render/render-cache.js';
import { resourcesOfContent } from '../bundles/resources.js';
import { mergeValues, type Values } from '../planning/values.js';
import { Blocked } from './blocked.js';
import type { Job, Pass } from './job.js';

/** A Content is named for its bytes, so one read serves every cluster. */
const contents = new RenderCache<BundleResource[]>(64 * 2 ** 20);

/** The hub writes a new BundleDeployment just before its Secret. A short wait here saves a status write and a retry. */
const PAUSES_MS = [10, 30, 100, 300];

export async function resourcesFor({ hub, deployment: { spec } }: Pass): Promise<readonly BundleResource[]> {
  if (hub.resources) return hub.resources;
  const name = contentNameOf(spec?.deploymentID);
  if (!name || spec?.ociContents) {
    const feature = name ? 'contents stored in an OCI registry' : 'a chart that the cluster downloads itself';
    throw new InputError(`the BundleDeployment names ${feature}, which is not supported; put the files in the Bundle`);
  }
  return contents.get(name, async () => {
    const content = await hub.client.get(CONTENT, { name });
    if (!content?.content) throw new Blocked(`waiting for Content ${name} on the hub`, { reason: 'Waiting' });
    const value = resourcesOfContent(content.content);
    return { value, bytes: value.reduce((sum, resource) => sum + (resource.content?.length ?? 0), 0) };
  });
}

/** The values that the hub resolved for this cluster. Without them nothing is deployed. */
export async function hubValues({ hub, deployment: { metadata, spec }, signal }: Pass): Promise<Values | undefined> {
  if (!spec?.valuesHash) return spec?.options?.helm?.values;
  for (const pause of [...PAUSES_MS, 0]) {
    const secret = await hub.client.get(SECRET, metadata, { signal });
    const text = (key: string) => (secret && secretText(secret, key)) ?? '';
    const live = text(SECRET_KEY.liveValues);
    if (deploymentValuesHash(live, text(SECRET_KEY.stagedValues)) === spec.valuesHash) {
      return live ? valuesIn(live, `Secret ${metadata.name}`, JSON.parse) : undefined;
    }
    if (hub.deployment(metadata)?.spec?.valuesHash !== spec.valuesHash) break;
    await sleep(pause, undefined, { signal });
  }
  throw new Blocked(`waiting for the values in Secret ${metadata.namespace}/${metadata.name} on the hub`, {
    reason: 'Waiting',
    stillSo: () => hub.deployment(metadata)?.spec?.valuesHash === spec.valuesHash,
  });
}

/** A parser's message may quote the text, so only its line number is passed on. */
function valuesIn(text: string, source: string, parse: (text: string) => unknown): Values {
  let line = '';
  try {
    const values = parse(text) ?? {};
    if (isRecord(values)) return values;
  } catch (error) {
    line = /^values:(\d+)/.exec((error as Error).message)?.[1] ?? '';
  }
  throw new Error(`${source} does not hold a YAML map of values${line && ` (see line ${line})`}; correct it`);
}

async function readSource(
  job: Job,
  kind: string,
  ref: ValuesFrom['secretKeyRef'] & object,
  copies: readonly Manifest[],
) {
  const { name = '' } = ref;
  const [namespace, key] = [ref.namespace || job.release.namespace, ref.key || 'values.yaml'];
  const source = `helm.valuesFrom: ${kind} ${namespace}/${name}`;
  const object: Secret | ConfigMap | undefined =
    copies.find((copy) => copy.kind === kind && copy.metadata.name === name) ??
    (await job.actor.client.get(kind === 'Secret' ? SECRET : CONFIG_MAP, { namespace, name }, { signal: job.signal }));
  if (!object) throw new Error(`${source} does not exist on the cluster; create it`);
  if (!Object.hasOwn(object.data ?? {}, key))
    throw new Error(`${source} has no key ${key}; add it, or name another key`);
  const text = (kind === 'Secret' ? secretText(object, key) : object.data?.[key]) ?? '';
  return valuesIn(text, `${source}, key ${key},`, (yaml) => parseYaml(yaml, 'values', { largeIntegers: 'round' }));
}

/** Lays `helm.valuesFrom`, read on the cluster, over `values`. A source that the hub copies is read from the copy. */
export async function withClusterValues(job: Job, values: Values | undefined, copies: readonly Manifest[]) {
  const layers = (job.options.helm?.valuesFrom ?? []).flatMap(({ configMapKeyRef, secretKeyRef }) => [
    ...(configMapKeyRef ? [readSource(job, 'ConfigMap', configMapKeyRef, copies)] : []),
    ...(secretKeyRef ? [readSource(job, 'Secret', secretKeyRef, copies)] : []),
  ]);
  return (await Promise.all(layers)).reduce<Values | undefined>((all, layer) => mergeValues(all, layer), values);
}
