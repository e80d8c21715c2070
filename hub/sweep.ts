import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../api/errors.js';
import type { KubeObject } from '../api/object.js';
import type { Hub } from './hub.js';

export const DEFAULT_GRACE_MS = 5 * 60_000;

export interface Sweep<T> {
  /** What the work is, for the log. */
  readonly title: string;
  readonly graceMs: number;
  /** What nothing needs, going by the caches. */
  readonly unused: () => T[];
  /** Must confirm by a live read. Whatever it leaves comes up again in the next round. */
  readonly remove: (objects: T[]) => Promise<void>;
}

/** Removes what is found unused twice running, a grace period apart. Something made a moment ago is never taken. */
export async function keepSweeping<T extends KubeObject>(
  { log, signal }: Pick<Hub, 'log' | 'signal'>,
  { title, graceMs, unused, remove }: Sweep<T>,
): Promise<void> {
  let suspects = new Set<string | undefined>();
  while (!signal.aborted) {
    try {
      const found = unused();
      const due = found.filter(({ metadata }) => suspects.has(metadata.uid));
      suspects = new Set(found.map(({ metadata }) => metadata.uid));
      if (due.length > 0) await remove(due);
    } catch (error) {
      if (!signal.aborted) log.warn({ error: messageOf(error) }, `${title} failed and will be tried again`);
    }
    await sleep(graceMs, undefined, { signal }).catch(() => undefined);
  }
}
