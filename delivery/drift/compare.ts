import type { Manifest } from '../../api/object.js';
import { sameQuantity } from '../../api/quantity.js';
import { getOwn, isRecord, setOwn } from '../../api/records.js';
import { groupOf } from '../objects/identity.js';

export type Patch = Record<string, unknown>;

const words = (text: string) => new Set(text.trim().split(/\s+/));

const BUILT_IN_GROUPS = words(`
  apps batch autoscaling policy admissionregistration.k8s.io apiextensions.k8s.io apiregistration.k8s.io
  certificates.k8s.io coordination.k8s.io discovery.k8s.io flowcontrol.apiserver.k8s.io networking.k8s.io node.k8s.io
  rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io storage.k8s.io`).add('');

/** Lists of built-in kinds whose items are told apart by a field, so that others may add items. */
const LIST_KEYS = new Map<string, readonly string[]>([
  ...[
    ...words(`containers initContainers ephemeralContainers env volumes imagePullSecrets secrets webhooks
      resourceClaims schedulingGates matchConditions`),
  ].map((field): [string, string[]] => [field, ['name']]),
  ['ports', ['containerPort', 'port', 'protocol']],
  ['volumeMounts', ['mountPath']],
  ['volumeDevices', ['devicePath']],
  ['hostAliases', ['ip']],
  ['ownerReferences', ['uid']],
]);

/** Maps with the user's own keys, where an empty string is a value and not a request for the default. */
const FREE_MAPS = words('data binaryData labels annotations matchLabels selector nodeSelector parameters');
const QUANTITY_MAPS = words(
  'limits requests hard capacity max min default defaultRequest maxLimitRequestRatio overhead podFixed',
);
const QUANTITIES = words('sizeLimit divisor averageValue');
const ZERO_MEANS_DEFAULT = words(`
  nodePort healthCheckNodePort targetPort timeoutSeconds periodSeconds successThreshold failureThreshold`);

interface Place {
  readonly builtIn: boolean;
  readonly kind: string;
  readonly parent: string;
  readonly field: string;
}

const below = (place: Place, field: string): Place => ({ ...place, parent: place.field, field });

function sameScalar(desired: unknown, live: unknown, { builtIn, kind, parent, field }: Place): boolean {
  if (desired === live) return true;
  if (!builtIn) return false;
  if (FREE_MAPS.has(parent)) {
    const encoded = parent === 'binaryData' || (parent === 'data' && kind === 'Secret');
    return encoded && String(desired).replace(/\s/g, '') === live;
  }
  // The server leaves out a field that holds its zero value, or puts the default in its place.
  if (!desired && live === undefined) return true;
  if (desired === '') return field !== 'value';
  if (desired === 0 && ZERO_MEANS_DEFAULT.has(field)) return true;
  if (field === 'caBundle') {
    const pem = (text: unknown) => Buffer.from(String(text), 'base64').toString().trim();
    return pem(desired) === '' || pem(desired) === pem(live);
  }
  const quantity = QUANTITY_MAPS.has(parent) || QUANTITIES.has(field) || (parent === 'target' && field === 'value');
  return quantity && sameQuantity(desired, live);
}

function sameList(desired: readonly unknown[], live: readonly unknown[], place: Place): boolean {
  const matches = (item: unknown, other: unknown) => differ(item, other, place) === undefined;
  if (desired.length === live.length && desired.every((item, index) => matches(item, live[index]))) return true;
  if (place.field === 'finalizers') return desired.every((item) => live.includes(item));
  if (!place.builtIn) return false;
  // Admission adds tolerations to pods, and the server sorts the addresses of Endpoints.
  if (place.kind === 'Endpoints' || (place.kind === 'Pod' && place.field === 'tolerations')) {
    return desired.every((item) => live.some((other) => matches(item, other)));
  }
  // An added port opens a NetworkPolicy, so there it counts.
  const keys = place.kind === 'NetworkPolicy' ? undefined : LIST_KEYS.get(place.field);
  if (!keys) return false;
  const identify = (item: unknown) =>
    keys.map((key) => (isRecord(item) && item[key]) || (key === 'protocol' ? 'TCP' : '')).join('/');
  const liveByKey = new Map(live.map((item) => [identify(item), item]));
  const desiredByKey = new Map(desired.map((item) => [identify(item), item]));
  return [...desiredByKey].every(([key, item]) => liveByKey.has(key) && matches(item, liveByKey.get(key)));
}

/** The part of `desired` that `live` lacks, or undefined. */
function differ(desired: unknown, live: unknown, place: Place): unknown {
  if (desired === null || desired === undefined) return undefined;
  if (Array.isArray(desired)) {
    if (desired.length === 0 && !live) return undefined;
    return Array.isArray(live) && sameList(desired, live, place) ? undefined : desired;
  }
  if (!isRecord(desired)) return sameScalar(desired, live, place) ? undefined : desired;
  if (!isRecord(live) && live !== undefined && live !== null) return desired;
  let patch: Patch | undefined;
  for (const [field, value] of Object.entries(desired)) {
    const change = differ(value, isRecord(live) ? getOwn(live, field) : undefined, below(place, field));
    if (change !== undefined) setOwn<unknown>((patch ??= {}), field, change);
  }
  return patch;
}

/**
 * The JSON merge patch that would restore what the manifest says, or undefined if the live object has it all. What
 * others add is not drift: defaults, map keys, and items of the keyed lists of built-in kinds.
 */
export function driftOf(desired: Manifest, live: Manifest): Patch | undefined {
  const { status, apiVersion, kind, ...fields } = desired;
  const place = { builtIn: BUILT_IN_GROUPS.has(groupOf(apiVersion)), kind, parent: '', field: '' };
  return differ(fields, live, place) as Patch | undefined;
}
