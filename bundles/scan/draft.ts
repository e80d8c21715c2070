import { posix } from 'node:path';
import type { BundleSpec } from '../../api/bundle.js';
import { InputError, messageOf } from '../../api/errors.js';
import { MAX_LABEL_LENGTH, safeReleaseName } from '../../api/names.js';
import type { ObjectMeta } from '../../api/object.js';
import type { HelmOptions } from '../../api/options.js';
import { isRecord } from '../../api/records.js';
import { parseYaml } from '../../api/yaml.js';
import { mergeValues } from '../../planning/values.js';
import { addLocalDependencies } from '../charts/dependencies.js';
import { chartsOf } from '../charts/sources.js';
import { textOf } from '../render/manifests.js';
import type { Files } from '../resources.js';
import { OPTIONS_FILES, type Discovery } from './discover.js';
import { readFleetYaml } from './fleet-yaml.js';
import { specOf, type Overrides } from './overrides.js';
import { readFolder, type Warn } from './read-folder.js';
import { tidyPath, type SourceFolder } from './source-folder.js';

/** All of a bundle that comes from the disk. Only its downloads are still missing. */
export interface Draft {
  /** The bundle's folder, from the root of the scan. */
  readonly path: string;
  /** The options file if there is one, else the folder. It names the bundle in messages. */
  readonly origin: string;
  readonly metadata: ObjectMeta;
  /** Without resources, and with values inline. */
  readonly spec: BundleSpec;
  readonly files: Files;
}

export interface DraftSettings {
  /** The first part of each Bundle's name. */
  readonly name: string;
  readonly namespace?: string;
  readonly overrides?: Overrides;
}

const BUNDLE_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** Undefined for a folder that has nothing to deploy. */
export function draftBundle(
  source: SourceFolder,
  { base: path, options }: Discovery['places'][number],
  { name: prefix, namespace, overrides = {} }: DraftSettings,
  warn: Warn,
): Draft | undefined {
  const present = options ? [options] : OPTIONS_FILES.filter((file) => source.realPath(tidyPath(path, file)));
  const origin = tidyPath(path, present[0] ?? '');
  if (present.length > 1) warn(`${tidyPath(path, 'fleet.yml')}: ignored, because there is a fleet.yaml beside it`);
  const text = present.length > 0 ? textOf(source.read(origin), origin) : '';
  const { value, placeOf } = readFleetYaml(text, origin, warn);
  const { name, labels, annotations, ...written } = value;
  if (name && (name.length > MAX_LABEL_LENGTH || !BUNDLE_NAME.test(name))) {
    throw new InputError(
      `${placeOf(['name'])}: name must be up to ${MAX_LABEL_LENGTH} lower-case letters, digits, dashes and dots`,
    );
  }

  const spec = specOf(written, overrides, (message) => warn(`${origin}: ${message}`));
  const layers = [spec, ...(spec.targets ?? [])];
  const except = new Set(['fleet.yaml', options ?? '']);
  for (const layer of layers) {
    if (!layer.helm?.valuesFiles?.length) continue;
    for (const file of layer.helm.valuesFiles) except.add(tidyPath(file));
    layer.helm = withValuesFiles(layer.helm, source, path, origin);
  }

  const files = readFolder(source, path, warn, except);
  const { local, external } = chartsOf(spec, files, origin);
  if (!spec.helm?.disableDependencyUpdate)
    for (const chart of local) addLocalDependencies(files, chart, source, path, warn);
  const touchesNamespace = layers.some(
    (layer) => layer.namespaceLabels ?? layer.namespaceAnnotations ?? layer.downstreamResources,
  );
  if (files.size === 0 && external.length === 0 && !touchesNamespace) {
    warn(`${origin}: skipped, because the folder has no files to deploy`);
    return undefined;
  }

  const suffix = options?.slice(0, options.length - posix.extname(options).length) ?? '';
  const allLabels = { ...overrides.labels, ...labels };
  const metadata = {
    name: name || safeReleaseName(tidyPath(prefix, path, suffix)),
    ...(namespace && { namespace }),
    ...(Object.keys(allLabels).length > 0 && { labels: allLabels }),
    ...(Object.keys(annotations ?? {}).length > 0 && { annotations }),
  };
  return { path, origin, metadata, spec, files };
}

/** Each file outranks the inline values and the files before it. */
function withValuesFiles(helm: HelmOptions, source: SourceFolder, base: string, origin: string): HelmOptions {
  let values = helm.values ?? {};
  for (const written of helm.valuesFiles ?? []) {
    const file = tidyPath(base, written);
    let bytes: Buffer;
    try {
      bytes = source.read(file);
    } catch (error) {
      throw new InputError(`${origin}: helm.valuesFiles: ${messageOf(error)}`);
    }
    const read = parseYaml(textOf(bytes, file), file, { largeIntegers: 'round' }) ?? {};
    if (!isRecord(read)) throw new InputError(`${file}:1: a values file must be a map of keys to values`);
    values = mergeValues(values, read);
  }
  return Object.keys(values).length > 0 ? { ...helm, values } : helm;
}
