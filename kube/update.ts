import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Kind, KubeObject } from '../api/object.js';
import { isRecord, recordOrNone } from '../api/records.js';
import type { KubeClient } from './client.js';
import { isConflict, isNotFound } from './errors.js';

const MAX_ATTEMPTS = 10;

/** Equal as the API server would store them: key order and undefined fields do not count. */
export function sameJson(a: unknown, b: unknown): boolean {
  const [left, right] = [JSON.stringify(a ?? null), JSON.stringify(b ?? null)];
  return left === right || (left.length === right.length && isDeepStrictEqual(JSON.parse(left), JSON.parse(right)));
}

/** The JSON merge patch that turns one value into another, or undefined if they are the same. */
export function mergePatch(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return sameJson(from, to) ? undefined : (to ?? null);
  const changes = Object.keys({ ...from, ...to })
    .map((key) => [key, mergePatch(from[key], to[key])] as const)
    .filter(([, change]) => change !== undefined);
  return recordOrNone(changes);
}

/**
 * Read, modify, write, beside other writers. `edit` returns a changed copy, and only the difference is sent, guarded by
 * `resourceVersion`. After a conflict it is called again with the live object. No difference means no write. Returns
 * the object as it now is, or undefined if it is gone or was created again.
 */
export async function update<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  known: T,
  edit: (current: T) => T,
  options: {
    readonly subresource?: 'status';
    readonly fieldManager?: string;
    readonly dryRun?: boolean;
    readonly signal?: AbortSignal;
  } = {},
): Promise<T | undefined> {
  let current: T | undefined = known;
  for (let attempt = 1; current && current.metadata.uid === known.metadata.uid; attempt++) {
    const patch = mergePatch(current, edit(current)) as { metadata?: object } | undefined;
    if (!patch) return current;
    const metadata = { ...patch.metadata, resourceVersion: current.metadata.resourceVersion };
    try {
      return await client.patch(kind, known.metadata, { ...patch, metadata }, options);
    } catch (error) {
      if (isNotFound(error)) return undefined;
      if (!isConflict(error) || attempt === MAX_ATTEMPTS) throw error;
    }
    if (attempt > 1) await sleep(Math.random() * 10 * attempt, undefined, { signal: options.signal });
    current = await client.get(kind, known.metadata, { signal: options.signal });
  }
  return undefined;
}

/** `update` for the status subresource. Spread the current status, so that other writers' fields stay. */
export function updateStatus<T extends KubeObject & { status?: unknown }>(
  client: KubeClient,
  kind: Kind<T>,
  known: T,
  statusOf: (current: T) => T['status'],
  options: { readonly fieldManager?: string; readonly signal?: AbortSignal } = {},
): Promise<T | undefined> {
  const edit = (current: T) => ({ ...current, status: statusOf(current) });
  return update(client, kind, known, edit, { ...options, subresource: 'status' });
}

/** Adds or removes one finalizer. None is added to an object that is being deleted. */
export function setFinalizer<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  known: T,
  finalizer: string,
  present: boolean,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const edit = (current: T): T => {
    const { finalizers = [], deletionTimestamp } = current.metadata;
    if (finalizers.includes(finalizer) === present || (present && deletionTimestamp)) return current;
    const wanted = present ? [...finalizers, finalizer] : finalizers.filter((other) => other !== finalizer);
    return { ...current, metadata: { ...current.metadata, finalizers: wanted } };
  };
  return update(client, kind, known, edit, { signal });
}
