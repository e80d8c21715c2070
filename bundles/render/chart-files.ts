import { posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import { isRecord } from '../../api/records.js';
import { parseDocument } from '../../api/yaml.js';
import { textOf } from './manifests.js';
import { MANIFEST_FILE, OPTIONS_FILES } from './raw.js';
import type { ChartMetadata } from './rendered.js';
import { foldersWith, liesIn } from './style.js';

type Files = ReadonlyMap<string, Buffer>;

/** Cuts the chart in `dir` out of the bundle. */
export function chartIn(bundle: Files, dir: string): { metadata: ChartMetadata; files: Files } {
  const prefix = dir === '.' ? '' : `${dir}/`;
  const files = new Map<string, Buffer>();
  for (const [name, bytes] of bundle) if (name.startsWith(prefix)) files.set(name.slice(prefix.length), bytes);
  const metadata = readMetadata(files.get('Chart.yaml')!, `${prefix}Chart.yaml`);
  files.delete('Chart.yaml');
  // Fleet loads a chart from memory, where this file has no effect.
  files.delete('.helmignore');
  return { metadata, files };
}

function readMetadata(bytes: Buffer, file: string): ChartMetadata {
  const document = parseDocument(textOf(bytes, file), file, { largeIntegers: 'round' });
  const fields = document?.value;
  if (!isRecord(fields) || fields.name == null || fields.version == null) {
    throw new InputError(`${file}:${document?.line ?? 1}: a chart needs a name and a version`);
  }
  return asText(fields) as ChartMetadata;
}

/** Helm reads `appVersion: 2` as text, and could not decode a release record that held it as a number. */
function asText(value: unknown, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => asText(item));
  if (isRecord(value)) {
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([name, item]) => [name, asText(item, key === 'annotations' ? '' : name)]));
  }
  return value === null || key === 'deprecated' || key === 'enabled' ? value : String(value);
}

/** Warnings for manifests that sit beside the chart, where nothing deploys them. */
export function manifestsLeftOut(bundle: Files, chartDir: string): string[] {
  // A chart at the root may read any file through `.Files`.
  if (chartDir === '.') return [];
  const markers = ['Chart.yaml', 'kustomization.yaml', 'kustomization.yml', 'Kustomization', ...OPTIONS_FILES];
  const spokenFor = new Set([...foldersWith(bundle, ...markers), '.chart']);
  return [...bundle]
    .filter(([name]) => MANIFEST_FILE.test(name) && !markers.includes(posix.basename(name)) && !liesIn(name, spokenFor))
    .filter(([, bytes]) => bytes.includes('apiVersion') && /^\ufeff?(kind|\s*\{?\s*"kind"):/m.test(bytes.toString()))
    .map(([name]) => `${name}: left out, as this bundle deploys a chart. Move it to a folder with its own fleet.yaml`);
}
