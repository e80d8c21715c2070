import { gunzipSync, gzipSync } from 'node:zlib';
import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { CONTENT } from '../../api/content.js';
import { SECRET } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { InputError } from '../../api/errors.js';
import { contentManifest } from '../../api/hashes.js';
import { ownerReference, type KubeObject } from '../../api/object.js';
import { hasCode, isAlreadyExists } from '../../kube/errors.js';
import type { Revision, RevisionData } from '../../planning/revision.js';
import type { Hub } from '../hub.js';

/** The version in the type is that of the format: gzipped JSON of `RevisionData` under the key `revision`. */
const REVISION_TYPE = 'fairlead.dev/revision.v1';
const MAX_REVISION_BYTES = 64 * 2 ** 20;

const prefixOf = ({ metadata }: Bundle) => `fairlead-revision-${sha256(metadata.uid ?? '').slice(0, 12)}-`;

const unlessExists = (error: unknown) => {
  if (!isAlreadyExists(error)) throw error;
};

/** Saves a revision and its Content, which must exist before anything is promoted to it. */
export async function saveRevision(hub: Hub, bundle: Bundle, revision: Revision, signal: AbortSignal): Promise<void> {
  const { client } = hub;
  const { namespace = '' } = bundle.metadata;
  const call = { signal, metadataOnly: true };

  async function saveContent(): Promise<void> {
    if (hub.contents.get(revision.data.content)) return;
    const { name, sha256sum, bytes } = contentManifest(bundle.spec?.resources);
    const content = { metadata: { name }, content: gzipSync(bytes).toString('base64'), sha256sum };
    await client.create(CONTENT, content, call).catch(async (error: unknown) => {
      unlessExists(error);
      await hub.contents.refresh({ name }, signal);
    });
  }

  async function saveSecret(): Promise<void> {
    const name = prefixOf(bundle) + revision.id;
    if ((await hub.secrets.watch(namespace)).get({ namespace, name })) return;
    const metadata = { namespace, name, ownerReferences: [ownerReference(BUNDLE, bundle)] };
    const data = { revision: gzipSync(JSON.stringify(revision.data)).toString('base64') };
    await client.create(SECRET, { metadata, type: REVISION_TYPE, immutable: true, data }, call).catch(unlessExists);
  }

  await Promise.all([saveContent(), saveSecret()]).catch((error: unknown) => {
    const tooLarge =
      hasCode(error, 413) || (hasCode(error, 422, 500) && /too (large|long)|larger than max/i.test(error.message));
    throw tooLarge
      ? new InputError('the Bundle is too large for the API server to store; split it into several')
      : error;
  });
}

export async function loadRevision(hub: Hub, bundle: Bundle, id: string): Promise<RevisionData | undefined> {
  const secret = await hub.client.get(SECRET, { namespace: bundle.metadata.namespace, name: prefixOf(bundle) + id });
  if (secret?.type !== REVISION_TYPE) return undefined;
  const json = gunzipSync(Buffer.from(secret.data?.revision ?? '', 'base64'), { maxOutputLength: MAX_REVISION_BYTES });
  return JSON.parse(json.toString()) as RevisionData;
}

/** Deletes the Bundle's saved revisions, except those named. */
export async function pruneRevisions(
  hub: Hub,
  bundle: Bundle,
  keep: ReadonlySet<string | undefined>,
  signal: AbortSignal,
): Promise<void> {
  const prefix = prefixOf(bundle);
  const unused = ({ metadata: { name } }: KubeObject) =>
    name.startsWith(prefix) && !keep.has(name.slice(prefix.length));
  for (const { metadata } of (await hub.secrets.watch(bundle.metadata.namespace ?? '')).list().filter(unused)) {
    await hub.client.delete(SECRET, metadata, { uid: metadata.uid, signal });
  }
}
