import { availableParallelism } from 'node:os';
import pLimit, { type LimitFunction } from 'p-limit';

const CPU_SLOTS = Math.max(4, 2 * availableParallelism());
const SLOTS_PER_REMOTE = 8;
/** A run that has talked to a server for this long is taken to be waiting, not computing. */
const WAITING_AFTER_MS = 500;
const MAX_WAITING = 256;

// Each tool has its own, because a helm run may be waiting for a kustomize run.
const offline = {
  git: pLimit(CPU_SLOTS),
  helm: pLimit(CPU_SLOTS),
  kubectl: pLimit(CPU_SLOTS),
  kustomize: pLimit(CPU_SLOTS),
};
const starting = pLimit(CPU_SLOTS);
const waiting = pLimit(MAX_WAITING);
const remotes = new Map<string, { limit: LimitFunction; users: number }>();

/**
 * Bounds how many tools run at once. Offline runs have slots of their own. A run against a server shares a few slots
 * with that server's other runs, and gives up its place among the busy ones once it is only waiting.
 */
export async function withSlot<T>(
  tool: keyof typeof offline,
  { remote, signal }: { readonly remote?: string; readonly signal?: AbortSignal },
  run: () => Promise<T>,
): Promise<T> {
  if (remote === undefined) return queue(offline[tool], signal, run);
  const lane = remotes.get(remote) ?? { limit: pLimit(SLOTS_PER_REMOTE), users: 0 };
  remotes.set(remote, lane);
  lane.users++;
  try {
    return await queue(lane.limit, signal, async () => (await queue(starting, signal, () => start(run))).result);
  } finally {
    if (--lane.users === 0) remotes.delete(remote);
  }
}

/** Resolves when the run has ended or has moved to a waiting slot. */
function start<T>(run: () => Promise<T>): Promise<{ result: Promise<T> }> {
  const result = run();
  const ended = Promise.allSettled([result]);
  return new Promise((resolve) => {
    const moveAside = () => (resolve({ result }), ended);
    const timer = setTimeout(() => void waiting(moveAside), WAITING_AFTER_MS);
    void ended.then(() => (clearTimeout(timer), resolve({ result })));
  });
}

/** An abort ends the wait for a slot at once. A run that has begun is left to clean up first. */
export function queue<T>(limit: LimitFunction, signal: AbortSignal | undefined, run: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    void limit(async () => {
      signal?.removeEventListener('abort', abort);
      if (!signal?.aborted) await run().then(resolve, reject);
    });
  });
}
