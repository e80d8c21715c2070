import { LABEL } from '../../api/keys.js';
import { keyOf, type KubeObject, type Manifest } from '../../api/object.js';

/** Names one object on a cluster. */
export interface ObjectId {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export interface ReleaseRef {
  readonly namespace: string;
  readonly name: string;
}

const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

export const groupOf = (apiVersion: string): string => apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

export const groupKindOf = ({ apiVersion, kind }: Pick<ObjectId, 'apiVersion' | 'kind'>): string =>
  `${groupOf(apiVersion)}/${kind}`;

/** The same for every API version of an object. */
export const objectKey = (id: ObjectId): string => `${groupKindOf(id)}/${id.namespace ?? ''}/${id.name}`;

export const describeObject = (id: ObjectId): string => `${id.kind} ${keyOf(id)}`;

/** The release that Helm's annotations say an object belongs to. */
export function releaseHolding({ metadata }: KubeObject): ReleaseRef | undefined {
  const name = metadata.annotations?.[RELEASE_NAME];
  return name ? { name, namespace: metadata.annotations?.[RELEASE_NAMESPACE] ?? '' } : undefined;
}

export function sameRelease(a: ReleaseRef, b: ReleaseRef): boolean {
  return a.name === b.name && a.namespace === b.namespace;
}

export const setHashOf = (object: KubeObject | undefined): string | undefined =>
  object?.metadata.labels?.[LABEL.setHash];

/** Helm's annotations decide. If someone has stripped them, the label that `desired` carries does. */
export function belongsTo(release: ReleaseRef, live: KubeObject, desired?: KubeObject): boolean {
  const holder = releaseHolding(live);
  if (holder) return sameRelease(holder, release);
  return setHashOf(live) !== undefined && setHashOf(live) === setHashOf(desired);
}

export function isKept(object: KubeObject | undefined): boolean {
  return object?.metadata.annotations?.['helm.sh/resource-policy']?.trim().toLowerCase() === 'keep';
}

/** Adds what Helm adds as it applies an object. The release record holds the object without it. */
export function markedFor(release: ReleaseRef, object: Manifest): Manifest {
  const labels = { ...object.metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
  const annotations = {
    ...object.metadata.annotations,
    [RELEASE_NAME]: release.name,
    [RELEASE_NAMESPACE]: release.namespace,
  };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}
