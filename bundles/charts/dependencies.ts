import { posix } from 'node:path';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../../api/errors.js';
import { parseYaml } from '../../api/yaml.js';
import { MAX_BUNDLE_FILES } from '../limits.js';
import { textOf } from '../render/manifests.js';
import type { Files } from '../resources.js';
import { readFolder, type Warn } from '../scan/read-folder.js';
import { tidyPath, type SourceFolder } from '../scan/source-folder.js';
import { pickVersion } from './versions.js';

const optionalText = z.union([z.string(), z.number().transform(String)]).nullish().transform((value) => value ?? '');
const dependencySchema = z.object({ name: z.string().regex(/^\w[\w.-]*$/), version: optionalText, repository: optionalText });
const chartSchema = z.object({ name: optionalText, version: optionalText, dependencies: z.array(dependencySchema).nullish() });

export type ChartDependency = z.infer<typeof dependencySchema>;

const MAX_DEPTH = 8;

function readChartFile(files: Files, file: string): z.infer<typeof chartSchema> | undefined {
  const bytes = files.get(file);
  if (!bytes) return undefined;
  const parsed = chartSchema.safeParse(parseYaml(textOf(bytes, file), file, { largeIntegers: 'round' }) ?? {});
  if (parsed.success) return parsed.data;
  throw new InputError(`${file}: ${toDotPath(parsed.error.issues[0]?.path ?? []) || 'the file'} is not valid for a chart`);
}

/** A chart's folder and those of its unpacked subcharts, at any depth. */
export function chartTree(files: Files, folder: string): string[] {
  const prefix = folder === '.' ? '' : `${folder}/`;
  const isChart = (name: string) => name.startsWith(prefix) && /^(charts\/[^/]+\/)*Chart\.yaml$/.test(name.slice(prefix.length));
  return [...files.keys()].filter(isChart).map(posix.dirname);
}

/** What a chart declares and its `charts/` folder lacks. A version in the lock file wins while it fits the range. */
export function missingDependencies(files: Files, folder: string): ChartDependency[] {
  const listed = (...names: string[]) => names.flatMap((name) => readChartFile(files, tidyPath(folder, name))?.dependencies ?? []);
  const declared = listed('Chart.yaml', 'requirements.yaml');
  if (declared.length === 0) return [];
  const charts = tidyPath(folder, 'charts');
  const present = new Set<string | undefined>();
  for (const name of files.keys()) {
    if (posix.dirname(name) === charts) present.add(/^(.*?)(-v?\d+\.\d+.*)?\.tgz$/.exec(posix.basename(name))?.[1]);
    if (name.endsWith('/Chart.yaml') && posix.dirname(posix.dirname(name)) === charts) present.add(readChartFile(files, name)?.name);
  }
  const locked = listed('Chart.lock', 'requirements.lock');
  return declared
    .filter(({ name }) => !present.has(name))
    .map((dependency) => {
      const pins = locked.filter(({ name }) => name === dependency.name).map(({ version }) => version);
      return { ...dependency, version: pickVersion(pins, dependency.version) ?? dependency.version };
    });
}

/** Copies in the `file://` dependencies of the chart at `folder`, among files that were read from `base`. */
export function addLocalDependencies(files: Files, folder: string, source: SourceFolder, base: string, warn: Warn, depth = 0): void {
  for (const chart of chartTree(files, folder)) {
    for (const { name, repository } of missingDependencies(files, chart)) {
      if (!repository.startsWith('file://')) continue;
      const where = `${tidyPath(base, chart, 'Chart.yaml')}: the dependency "${name}"`;
      if (depth >= MAX_DEPTH) throw new InputError(`${where} is nested over ${MAX_DEPTH} deep, or depends on itself`);
      const path = tidyPath(base, chart, repository.slice('file://'.length));
      if (repository.startsWith('file:///') || !source.realPath(tidyPath(path, 'Chart.yaml'))) {
        throw new InputError(`${where} is not at ${repository}. Give a relative path to a chart in the repository`);
      }
      const inner = readFolder(source, path, warn);
      addLocalDependencies(inner, '.', source, path, warn, depth + 1);
      for (const [file, bytes] of inner) files.set(tidyPath(chart, 'charts', name, file), bytes);
      if (files.size > MAX_BUNDLE_FILES) throw new InputError(`${where} takes the chart over ${MAX_BUNDLE_FILES} files`);
    }
  }
}
