import picomatch from 'picomatch';
import { applyPatch, type Operation } from 'rfc6902';
import type { Manifest } from '../../api/object.js';
import type { ComparePatch } from '../../api/options.js';
import { getOwn, isRecord, setOwn } from '../../api/records.js';
import { fieldsOf } from '../health/verdict.js';
import { groupKindOf, groupOf, type ObjectId } from '../objects/identity.js';
import { driftOf, type Patch } from './compare.js';
import { nameMatches } from './name-pattern.js';

/** What `diff.comparePatches` says about one object. */
export interface Ignores {
  /** The whole object may change or be absent. */
  readonly all: boolean;
  readonly pointers: readonly string[];
  readonly operations: readonly Operation[];
}

const glob = (pattern: string, text: string) =>
  pattern === text || pattern === '*' || (pattern !== '' && picomatch.isMatch(text, pattern, { noextglob: true }));

export function ignoresFor(id: ObjectId, patches: readonly ComparePatch[] = []): Ignores {
  const found = { all: false, pointers: [] as string[], operations: [] as Operation[] };
  for (const { apiVersion, kind, namespace, name, jsonPointers = [], operations = [] } of patches) {
    const sameKind = glob(groupOf(apiVersion ?? ''), groupOf(id.apiVersion)) && glob(kind ?? '', id.kind);
    if (!sameKind || (namespace && id.namespace && namespace !== id.namespace)) continue;
    const named = !name || name === id.name;
    if (named) found.pointers.push(...jsonPointers);
    for (const operation of operations) {
      if (operation.op === 'ignore') found.all ||= named || nameMatches(name ?? '', id.name);
      else if (named && operation.op === 'remove') found.pointers.push(operation.path ?? '');
      else if (named) found.operations.push(operation as Operation);
    }
  }
  return found;
}

/** Lets an autoscaler of the same release set `replicas`, within its bounds. */
export function withAutoscaling(ignores: Ignores, live: Manifest, autoscaler: Manifest | undefined): Ignores {
  if (!autoscaler) return ignores;
  const { minReplicas = 1, maxReplicas } = fieldsOf(autoscaler.spec);
  const replicas = Number(fieldsOf(live.spec).replicas);
  const within = replicas >= Number(minReplicas ?? 1) && replicas <= Number(maxReplicas);
  return within ? { ...ignores, pointers: [...ignores.pointers, '/spec/replicas'] } : ignores;
}

/** The object that a HorizontalPodAutoscaler scales. */
export function scaledBy(object: Manifest, namespace: string | undefined): ObjectId | undefined {
  if (groupKindOf(object) !== 'autoscaling/HorizontalPodAutoscaler') return undefined;
  const { apiVersion = 'apps/v1', kind, name } = fieldsOf(fieldsOf(object.spec).scaleTargetRef);
  return { apiVersion: String(apiVersion), kind: String(kind), name: String(name), namespace };
}

function child(value: unknown, step: string): unknown {
  if (Array.isArray(value)) return /^\d+$/.test(step) ? value[Number(step)] : undefined;
  return isRecord(value) ? getOwn(value, step) : undefined;
}

/** A copy of `desired` that has at `path` whatever `live` has there, if `desired` says anything about that place. */
function yieldAt(desired: unknown, live: unknown, [step, ...rest]: readonly string[]): unknown {
  if (step === undefined) return live;
  if (child(desired, step) === undefined) return desired;
  const value = yieldAt(child(desired, step), child(live, step), rest);
  if (Array.isArray(desired)) return desired.toSpliced(Number(step), 1, ...(value === undefined ? [] : [value]));
  const copy = { ...(desired as Patch) };
  setOwn(copy, step, value);
  return copy;
}

const stepsOf = (pointer: string) =>
  pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));

/** The manifest with its ignored fields as they are on the cluster, so that applying it leaves them alone. */
export function yielding(desired: Manifest, live: Manifest, { pointers, operations }: Ignores): Manifest {
  return [...pointers, ...operations.map(({ path }) => path ?? '')]
    .filter((pointer) => pointer.startsWith('/'))
    .reduce((object, pointer) => yieldAt(object, live, stepsOf(pointer)) as Manifest, desired);
}

/** Each operation stands alone: one that does not apply cancels no other. */
function edited(object: Manifest, { pointers, operations }: Ignores): Manifest {
  const removals = pointers.map((path): Operation => ({ op: 'remove', path }));
  const copy = structuredClone(object);
  for (const operation of [...removals, ...operations]) {
    if (operation.path?.startsWith('/')) applyPatch(copy, [operation]);
  }
  return copy;
}

export function driftDespite(ignores: Ignores, desired: Manifest, live: Manifest): Patch | undefined {
  const drift = ignores.all ? undefined : driftOf(desired, live);
  if (!drift || ignores.pointers.length + ignores.operations.length === 0) return drift;
  return driftOf({ ...edited(desired, ignores), apiVersion: desired.apiVersion }, edited(live, ignores));
}
