import { messageOf } from '../../api/errors.js';

/** What one object wants to know about a remote. */
export interface Question<Listing = unknown> {
  /** Questions with one key share each look, so the key must stand for the credentials too. */
  readonly key: string;
  look(signal: AbortSignal): Promise<Listing>;
  /** The commit or version in a listing that this object follows. */
  pick(listing: Listing): string;
  /** Without one, the remote is looked at once, and again only on request. */
  readonly intervalMs?: number;
}

export type Answer = { readonly head: string; readonly error?: undefined } | { readonly error: string };

interface Asker {
  readonly question: Question;
  readonly changed: () => void;
  answer?: Answer;
  /** Set while its pass is waiting, and so needs no waking. */
  answered?: () => void;
}

interface Remote {
  readonly askers: Map<string, Asker>;
  readonly stop: AbortController;
  timer?: NodeJS.Timeout;
  state: 'idle' | 'looking' | 'stale';
  failures: number;
  /** Quick looks still owed to a webhook. */
  followUps: number;
  lookedAt?: number;
}

const JITTER = 0.1;
const LEAST_INTERVAL_MS = 1000;
const LONGEST_RETRY_MS = 60_000;
/** A host may announce a push before all its replicas have it. */
const FOLLOW_UPS_MS = [16_000, 8000, 4000, 2000];
/** How long a pass waits for an answer before it leaves that to a later pass. */
const PATIENCE_MS = 2000;

/** Looks at remotes on a timer, in memory, and tells an object only when its answer changes. */
export class Poller {
  private readonly remotes = new Map<string, Remote>();
  private readonly keys = new Map<string, string>();

  constructor(signal: AbortSignal) {
    signal.addEventListener('abort', () => [...this.keys.keys()].forEach((id) => this.forget(id)));
  }

  /** Starts or goes on following a question for the object `id`. Undefined while a first look is taking long. */
  async ask(id: string, question: Question, changed: () => void, fresh: boolean): Promise<Answer | undefined> {
    const before = this.remoteOf(id)?.askers.get(id);
    if (before && before.question.key !== question.key) this.forget(id);
    const remote = this.remotes.get(question.key) ?? {
      askers: new Map(),
      stop: new AbortController(),
      state: 'idle',
      failures: 0,
      followUps: 0,
    };
    const isNew = fresh || !remote.askers.has(id);
    const asker: Asker = { question, changed, answer: isNew ? undefined : before?.answer };
    this.remotes.set(question.key, remote);
    this.keys.set(id, question.key);
    remote.askers.set(id, asker);
    if (!isNew) return asker.answer;

    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, PATIENCE_MS);
      asker.answered = () => (clearTimeout(timer), resolve());
      void this.look(remote);
    });
    asker.answered = undefined;
    return asker.answer;
  }

  /** For a webhook: look now, and a few more times unless something has moved. */
  hurry(id: string): void {
    const remote = this.remoteOf(id);
    if (!remote) return;
    remote.followUps = FOLLOW_UPS_MS.length;
    void this.look(remote);
  }

  lookedAt(id: string): number | undefined {
    return this.remoteOf(id)?.lookedAt;
  }

  forget(id: string): void {
    const remote = this.remoteOf(id);
    remote?.askers.delete(id);
    if (remote?.askers.size === 0) {
      clearTimeout(remote.timer);
      remote.stop.abort();
      this.remotes.delete(this.keys.get(id) ?? '');
    }
    this.keys.delete(id);
  }

  private remoteOf(id: string): Remote | undefined {
    return this.remotes.get(this.keys.get(id) ?? '');
  }

  /** Looks never overlap, and one that is asked for meanwhile follows, because it may see a later push. */
  private async look(remote: Remote): Promise<void> {
    if (remote.state !== 'idle') return void (remote.state = 'stale');
    clearTimeout(remote.timer);
    do {
      remote.state = 'looking';
      // Requests that arrive together are served by one look.
      await new Promise(setImmediate);
      remote.state = 'looking';
      await this.lookOnce(remote);
    } while ((remote.state as Remote['state']) === 'stale');
    remote.state = 'idle';
    const delay = delayOf(remote) * (1 + JITTER * Math.random());
    if (remote.askers.size > 0 && delay < 2 ** 31)
      remote.timer = setTimeout(() => void this.look(remote), delay).unref();
  }

  private async lookOnce(remote: Remote): Promise<void> {
    // Whoever joins during the look has asked for another, and must not be given what may predate its question.
    const present = new Set(remote.askers.keys());
    const [first] = remote.askers.values();
    if (!first) return;
    const [outcome] = await Promise.allSettled([first.question.look(remote.stop.signal)]);
    remote.failures = outcome.status === 'rejected' ? remote.failures + 1 : 0;
    remote.lookedAt = Date.now();
    for (const [id, asker] of remote.askers) {
      if (!present.has(id)) continue;
      const [before, answer] = [asker.answer, answerOf(asker.question, outcome)];
      if (JSON.stringify(answer) === JSON.stringify(before)) continue;
      asker.answer = answer;
      if (before && answer.error === undefined) remote.followUps = 0;
      (asker.answered ?? asker.changed)();
    }
  }
}

function answerOf(question: Question, outcome: PromiseSettledResult<unknown>): Answer {
  try {
    if (outcome.status === 'rejected') throw outcome.reason;
    return { head: question.pick(outcome.value) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

export function retryDelayMs(failures: number): number {
  return Math.min(1000 * 2 ** (failures - 1), LONGEST_RETRY_MS);
}

function delayOf(remote: Remote): number {
  if (remote.failures > 0) return retryDelayMs(remote.failures);
  const intervals = [...remote.askers.values()].map(({ question }) => question.intervalMs ?? Infinity);
  const followUp = remote.followUps > 0 ? FOLLOW_UPS_MS[--remote.followUps] : undefined;
  return Math.max(LEAST_INTERVAL_MS, Math.min(followUp ?? Infinity, ...intervals));
}
