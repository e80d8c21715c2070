import { gunzipSync, gzipSync } from 'node:zlib';
import type { Secret } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { keyOf, type Labels } from '../../api/object.js';
import type { ReleaseRef } from '../objects/identity.js';

/** One revision of a release, as Helm stores it. Fields that we do not name are carried along. */
export interface ReleaseRecord extends ReleaseRef {
  readonly version: number;
  readonly info: {
    readonly status: string;
    readonly description?: string;
    readonly first_deployed?: string;
    readonly last_deployed?: string;
  };
  readonly chart: { readonly metadata: { readonly annotations?: Labels } };
  readonly config?: Readonly<Record<string, unknown>>;
  readonly manifest?: string;
  readonly hooks?: readonly { readonly events?: readonly string[]; readonly manifest?: string }[] | null;
  readonly apply_method?: string;
}

const MAX_SECRET_BYTES = 2 ** 20;
const MAX_DECODED_BYTES = 256 * 2 ** 20;

export const recordName = (release: ReleaseRef, version: number): string =>
  `sh.helm.release.v1.${release.name}.v${version}`;

/** `labels` are kept, apart from those that Helm derives from the record. */
export function encodeRelease(record: ReleaseRecord, labels: Labels = {}): Secret {
  const packed = gzipSync(JSON.stringify(record)).toString('base64');
  if (packed.length > MAX_SECRET_BYTES) {
    throw new InputError(
      `the record of release ${keyOf(record)} is ${packed.length} bytes, over the 1 MiB that a Secret holds; split the bundle`,
    );
  }
  const now = String(Math.floor(Date.now() / 1000));
  return {
    type: 'helm.sh/release.v1',
    metadata: {
      namespace: record.namespace,
      name: recordName(record, record.version),
      labels: {
        ...labels,
        [labels.owner ? 'modifiedAt' : 'createdAt']: now,
        owner: 'helm',
        name: record.name,
        status: record.info.status,
        version: String(record.version),
      },
    },
    data: { release: Buffer.from(packed).toString('base64') },
  };
}

/** Parsers quote the text that they trip on, and a record holds Secrets, so their errors are not passed on. */
export function unreadable({ metadata }: Secret): Error {
  return new Error(`Secret ${keyOf(metadata)} is not a readable Helm release record; restore or delete it`);
}

export function decodeRelease(secret: Secret): ReleaseRecord {
  try {
    const packed = Buffer.from(Buffer.from(secret.data?.release ?? '', 'base64').toString(), 'base64');
    const record = JSON.parse(gunzipSync(packed, { maxOutputLength: MAX_DECODED_BYTES }).toString()) as ReleaseRecord;
    if (record.name && record.version && record.info.status && record.chart.metadata) return record;
  } catch {
    // Reported below.
  }
  throw unreadable(secret);
}
