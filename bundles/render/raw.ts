import { posix } from 'node:path';
import type { Manifest } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import { compareBytes } from '../../api/order.js';
import { toYamlStream } from '../../api/yaml.js';
import { meansAnObject, objectsIn, withoutRepeats, type Placed } from './manifests.js';
import { applyOverlays, documentsOf } from './overlays.js';
import { foldersWith, liesIn } from './style.js';

export const MANIFEST_FILE = /\.(ya?ml|json)$/;
export const OPTIONS_FILES = ['fleet.yaml', 'fleet.yml'];

export interface RawBundle {
  readonly objects: Manifest[];
  /** The files under `templates/`, which only helm can render. */
  readonly templates: Map<string, Buffer>;
}

export async function renderRaw(
  files: ReadonlyMap<string, Buffer>,
  options: DeploymentOptions,
  warnings: string[],
): Promise<RawBundle> {
  const sources = await applyOverlays(files, options.yaml?.overlays ?? []);
  const bundles = new Set([...foldersWith(sources, ...OPTIONS_FILES), '.chart']);
  const charts = new Set(foldersWith(sources, 'Chart.yaml'));
  const placed: Placed[][] = [];
  const templates = new Map<string, Buffer>();

  for (const [name, source] of [...sources].sort(([a], [b]) => compareBytes(a, b))) {
    if (OPTIONS_FILES.includes(name) || liesIn(name, bundles)) continue;
    if (liesIn(name, charts)) {
      if (posix.basename(name) === 'Chart.yaml' && !liesIn(posix.dirname(name), charts)) {
        warnings.push(`${name}: this chart is left out. Set helm.chart, or give its folder a fleet.yaml`);
      }
    } else if (name.startsWith('templates/') && (MANIFEST_FILE.test(name) || /\/_[^/]*\.tpl$/.test(name))) {
      const text = source.patched && toYamlStream(source.patched.map(({ value }) => value));
      templates.set(name, text === undefined ? source.bytes : Buffer.from(text));
    } else if (MANIFEST_FILE.test(name)) {
      const documents = documentsOf(source);
      // An overlay empties a file on purpose. Any other blank file may be a failed export.
      if (source.origin === name && !source.bytes.toString().trim()) warnings.push(`${name}: the file is empty`);
      if (documents.some(({ value }) => meansAnObject(value))) placed.push(documents.flatMap(objectsIn));
      else if (documents[0]) {
        warnings.push(
          `${documents[0].placeOf([])}: left out, as it has no apiVersion or kind. List it in .fleetignore`,
        );
      }
    } else if (MANIFEST_FILE.test(name.toLowerCase())) {
      warnings.push(`${name}: left out, as its extension is not in lower case`);
    }
  }
  return { objects: withoutRepeats(placed.flat(), options.namespace || undefined, warnings), templates };
}
