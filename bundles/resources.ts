import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { BundleResource } from '../api/bundle.js';
import { InputError, messageOf } from '../api/errors.js';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, MAX_FILE_BYTES, mebibytes } from './limits.js';

/** A bundle's files, by relative path with `/` between folders. */
export type Files = Map<string, Buffer>;

export function encodeResource(name: string, bytes: Buffer, compress = false): BundleResource {
  if (compress || !isUtf8(bytes)) {
    return { name, content: gzipSync(bytes, { level: 9 }).toString('base64'), encoding: 'base64+gz' };
  }
  return bytes.length > 0 ? { name, content: bytes.toString() } : { name };
}

/** Sorted by name in byte order, because the order is part of the content's hash. */
export function encodeResources(files: ReadonlyMap<string, Buffer>, compress = false): BundleResource[] {
  return [...files]
    .map(([name, bytes]) => ({ key: Buffer.from(name), resource: encodeResource(name, bytes, compress) }))
    .sort((a, b) => Buffer.compare(a.key, b.key))
    .map(({ resource }) => resource);
}

export function decodeResource({ name = 'a nameless resource', content = '', encoding = '' }: BundleResource): Buffer {
  switch (encoding) {
    case '':
      return Buffer.from(content);
    case 'base64':
      return fromBase64(content, name);
    case 'gz':
      return gunzip(Buffer.from(content, 'latin1'), name, MAX_FILE_BYTES);
    case 'base64+gz':
      return gunzip(fromBase64(content, name), name, MAX_FILE_BYTES);
    default:
      throw new InputError(`${name}: unknown encoding "${encoding}". Use base64, base64+gz or none`);
  }
}

/** The names in the result are safe to join to a folder. */
export function decodeResources(resources: readonly BundleResource[] = []): Files {
  if (resources.length > MAX_BUNDLE_FILES) {
    throw new InputError(`the bundle has over ${MAX_BUNDLE_FILES} files. Split it into several bundles`);
  }
  const files: Files = new Map();
  let total = 0;
  resources.forEach((resource, index) => {
    const name = safeName(resource.name || `manifests/file${String(index).padStart(3, '0')}.yaml`);
    if (files.has(name)) throw new InputError(`${name}: two resources have this name. Rename one of them`);
    const bytes = decodeResource({ ...resource, name });
    total += bytes.length;
    if (total > MAX_BUNDLE_BYTES) {
      throw new InputError(`the bundle unpacks to over ${mebibytes(MAX_BUNDLE_BYTES)}. Split it into several bundles`);
    }
    files.set(name, bytes);
  });
  return files;
}

/** Normalises a relative path, and refuses one that is absolute or climbs out of its folder. */
export function safeName(name: string): string {
  const normal = posix.normalize(name);
  if (/^(\/|\.\.(\/|$))|\0/.test(normal)) {
    throw new InputError(`${JSON.stringify(name)} leads outside its folder. Use a relative path without ".."`);
  }
  return normal;
}

/** The resources in a Content object's `content` field. */
export function resourcesOfContent(content: string): BundleResource[] {
  const json = gunzip(Buffer.from(content, 'base64'), 'the Content', MAX_BUNDLE_BYTES).toString();
  return (JSON.parse(json) as { resources?: BundleResource[] | null }).resources ?? [];
}

function fromBase64(text: string, name: string): Buffer {
  // Node skips what is not base64, which would turn plain text into a short run of noise.
  if (/[^A-Za-z0-9+/=\s]/.test(text)) throw new InputError(`${name}: the content is not base64, as its encoding says`);
  return Buffer.from(text, 'base64');
}

function gunzip(bytes: Buffer, name: string, maxOutputLength: number): Buffer {
  try {
    return gunzipSync(bytes, { maxOutputLength });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') {
      throw new InputError(`${name} unpacks to more than the limit of ${mebibytes(maxOutputLength)}`);
    }
    throw new InputError(`${name}: the content is not valid gzip (${messageOf(error)})`);
  }
}
