import type { Kind, KubeObject } from '../api/object.js';
import type { KubeClient } from './client.js';
import { update } from './update.js';

/** Sets annotations, and removes those given as undefined. It writes only if that changes something. */
export function annotate<T extends KubeObject>(
  client: KubeClient,
  kind: Kind<T>,
  known: T,
  changes: Readonly<Record<string, string | undefined>>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const edit = (current: T): T => {
    const { metadata } = current;
    if (Object.entries(changes).every(([key, value]) => metadata.annotations?.[key] === value)) return current;
    return { ...current, metadata: { ...metadata, annotations: { ...metadata.annotations, ...changes } } };
  };
  return update(client, kind, known, edit, { signal });
}
