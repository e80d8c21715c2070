import { sha256 } from '../../api/digest.js';
import type { Manifest } from '../../api/object.js';
import { isRecord } from '../../api/records.js';
import { yamlSafeJson } from '../../api/yaml-json.js';
import { parseYaml } from '../../api/yaml.js';

/** A release's objects, and the text that its record holds them as. One is shared by all the clusters that run it. */
export interface ReleaseManifest {
  readonly text: string;
  readonly objects: readonly Manifest[];
}

const byObjects = new WeakMap<readonly Manifest[], ReleaseManifest>();
const byDigest = new Map<string, WeakRef<ReleaseManifest>>();
const collected = new FinalizationRegistry<string>((digest) => {
  if (!byDigest.get(digest)?.deref()) byDigest.delete(digest);
});

function shared(text: string, objects: () => readonly Manifest[]): ReleaseManifest {
  const digest = sha256(text);
  let manifest = byDigest.get(digest)?.deref();
  if (!manifest) {
    manifest = { text, objects: objects() };
    byDigest.set(digest, new WeakRef(manifest));
    collected.register(manifest, digest);
  }
  return manifest;
}

/** Each document is written as JSON, which Helm reads as YAML, and which is many times quicker to write and read. */
export function manifestOf(objects: readonly Manifest[]): ReleaseManifest {
  let manifest = byObjects.get(objects);
  if (!manifest) {
    const text = objects.map((object) => `---\n${yamlSafeJson(object, 2)}\n`).join('');
    byObjects.set(objects, (manifest = shared(text, () => objects)));
  }
  return manifest;
}

function flatten(value: unknown): Manifest[] {
  if (!isRecord(value)) return [];
  if (Array.isArray(value.items) && String(value.kind).endsWith('List')) return value.items.flatMap(flatten);
  return isRecord(value.metadata) && value.metadata.name && value.apiVersion && value.kind ? [value as Manifest] : [];
}

function parseOne(document: string): unknown {
  if (document.startsWith('{\n  "')) return JSON.parse(document);
  return parseYaml(document, 'manifest', { largeIntegers: 'round' });
}

export function parseManifest(text: string): ReleaseManifest {
  return shared(text, () =>
    text
      .split(/(?<=^|\n)---[ \t\r]*(?:\n|$)/)
      .map(parseOne)
      .flatMap(flatten),
  );
}
