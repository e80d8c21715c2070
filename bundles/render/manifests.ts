import { isUtf8 } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../api/errors.js';
import { keyOf, type Manifest } from '../../api/object.js';
import { isRecord, setOwn } from '../../api/records.js';
import { parseDocuments, type YamlDocument } from '../../api/yaml.js';
import { spellingOf } from './order.js';

/** A document, and a way to say where a part of it was written. */
export interface Located {
  readonly value: unknown;
  readonly placeOf: (path: readonly PropertyKey[]) => string;
}

export interface Placed {
  readonly object: Manifest;
  /** `file:line` */
  readonly place: string;
}

export function textOf(bytes: Buffer, file: string): string {
  if (!isUtf8(bytes)) throw new InputError(`${file}: the file is not UTF-8 text. Save it as UTF-8`);
  return bytes.toString();
}

/** Integers that a number cannot hold become bigints, which only the YAML writer can pass on. */
export function readDocuments(text: string, file: string): YamlDocument[] {
  return parseDocuments(text, file, { largeIntegers: 'bigint' });
}

export function locate(bytes: Buffer, file: string): Located[] {
  return readDocuments(textOf(bytes, file), file).map(({ value, lineOf }) => ({
    value,
    placeOf: (path) => `${file}:${lineOf(path)}`,
  }));
}

/** False for a settings file that merely sits among manifests, such as `renovate.json`. */
export function meansAnObject(value: unknown): boolean {
  if (!isRecord(value)) return true;
  const hasName = isRecord(value.metadata) && 'name' in value.metadata;
  return hasName || Object.keys(value).some((key) => /^(apiVersion|kind)$/i.test(key));
}

/** The objects in a document: one, or the items of a `List`. Whatever is not a whole object is an error. */
export function objectsIn({ value, placeOf }: Located): Placed[] {
  function visit(node: unknown, path: readonly PropertyKey[]): Placed[] {
    function fail(cause: string, ...more: string[]): never {
      throw new InputError(`${placeOf([...path, ...more])}: ${cause}`);
    }
    if (!isRecord(node)) fail('this is not a Kubernetes object. Remove it, or list its file in .fleetignore');
    if (isList(node)) {
      const items = node.items ?? [];
      if (!Array.isArray(items)) fail('the items of a List must be a list', 'items');
      // The API server leaves the type off the items of a typed list, such as a PodList.
      const type = node.kind === 'List' ? {} : { apiVersion: node.apiVersion, kind: String(node.kind).slice(0, -4) };
      return items.flatMap((item, at) => visit(isRecord(item) ? { ...type, ...item } : item, [...path, 'items', at]));
    }
    return [{ object: checked(node, fail), place: placeOf(path) }];
  }
  return visit(value, []);
}

/** A custom kind may end in "List" too, but then it has no items. */
function isList({ kind, items }: Record<string, unknown>): boolean {
  return kind === 'List' || (typeof kind === 'string' && kind.endsWith('List') && items !== undefined);
}

function checked(node: Record<string, unknown>, fail: (cause: string, ...path: string[]) => never): Manifest {
  for (const field of ['kind', 'apiVersion']) {
    if (typeof node[field] !== 'string' || !node[field]) fail(`this document has no ${field}. Add one`, field);
  }
  const kind = node.kind as string;
  // A cluster would take a mistyped kind for one whose CRD has yet to be installed.
  const proper = (!String(node.apiVersion).includes('.') && spellingOf(kind)) || kind;
  if (proper !== kind) fail(`the kind is spelt ${proper}`, 'kind');
  if (!/^[A-Za-z][A-Za-z0-9-]*$/.test(kind)) fail('a kind has only ASCII letters and digits', 'kind');
  if (String(node.apiVersion).startsWith('kustomize.config.k8s.io/')) {
    fail(`a ${kind} cannot be deployed. Name the file kustomization.yaml and set kustomize.dir to its folder`);
  }
  const metadata = isRecord(node.metadata) ? { ...node.metadata } : {};
  if (metadata.name == null || metadata.name === '') fail(`this ${kind} has no metadata.name. Add one`, 'metadata');
  if (metadata.namespace === null || metadata.namespace === '') delete metadata.namespace;
  for (const field of ['name', 'namespace']) {
    if (typeof (metadata[field] ?? '') !== 'string') fail(`the ${field} is not text. Quote it`, 'metadata', field);
  }
  for (const field of ['labels', 'annotations']) {
    const written = metadata[field] ?? {};
    if (!isRecord(written)) fail(`${field} must be a map of names to text`, 'metadata', field);
    const texts: Record<string, string> = {};
    for (const [key, value] of Object.entries(written)) {
      const text = value ?? '';
      if (typeof text !== 'string') fail(`the value of "${key}" is not text. Quote it`, 'metadata', field, key);
      setOwn(texts, key, text);
    }
    if (field in metadata) metadata[field] = texts;
  }
  return { ...node, metadata } as unknown as Manifest;
}

/** The objects in the output of a tool, where a line number would point at nothing that the user has. */
export function objectsInOutput(text: string, tool: string): Manifest[] {
  return readDocuments(text, `the output of ${tool}`).flatMap(({ value }) => {
    const { kind = 'a document', metadata } = (isRecord(value) ? value : {}) as Partial<Manifest>;
    const template = metadata?.annotations?.['postrenderer.helm.sh/postrender-filename'];
    const place = template ?? `${kind} ${metadata?.name ?? 'without a name'}, in the output of ${tool}`;
    return objectsIn({ value, placeOf: () => place }).map(({ object }) => object);
  });
}

/** The same for every version of an object's API. */
export function identityOf({ apiVersion, kind, metadata }: Manifest, namespace = metadata.namespace): string {
  const group = apiVersion.includes('/') ? `.${apiVersion.split('/')[0]}` : '';
  return `${kind}${group} ${keyOf({ name: metadata.name, namespace })}`;
}

/** Of objects written twice the last one counts, as it would when applied in turn. Hooks may share a name. */
export function withoutRepeats(
  placed: readonly Placed[],
  namespace: string | undefined,
  warnings: string[],
): Manifest[] {
  const kept = new Map<string, Placed>();
  for (const next of placed) {
    const identity = identityOf(next.object, namespace);
    const key = `${identity} ${next.object.metadata.annotations?.['helm.sh/hook'] ?? ''}`;
    const earlier = kept.get(key);
    if (earlier && !isDeepStrictEqual(earlier.object, next.object)) {
      warnings.push(`${earlier.place}: ${identity} is written again at ${next.place}, which replaces this one`);
    }
    kept.set(key, next);
  }
  return [...kept.values()].map(({ object }) => object);
}

export function holdsLargeInteger(value: unknown): boolean {
  if (typeof value === 'bigint') return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsLargeInteger);
}
