import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { queue } from '../tool-slots.js';
import { checkOut } from './checkout.js';
import type { Remote } from './command.js';
import { packBytes } from './fetch.js';

interface Entry {
  readonly lock: LimitFunction;
  users: number;
  held?: {
    readonly folder: string;
    readonly tree: string;
    readonly commit: string;
    readonly bytes: number;
    readonly fetches: number;
  };
}

export interface CacheLimits {
  readonly bytes: number;
  readonly checkouts: number;
}

/** Each fetch adds a pack, so a checkout starts afresh after this many. */
const MAX_FETCHES = 100;

const discard = (folder: string) => rm(folder, { recursive: true, force: true });

/** Checkouts kept on disk between commits. Those used longest ago go first when it is over its limits. */
export class CheckoutCache {
  /** In order of last use. */
  private readonly entries = new Map<string, Entry>();
  private readonly emptied: Promise<void>;

  constructor(
    private readonly root: string,
    private readonly limits: CacheLimits = { bytes: 2 * 1024 ** 3, checkouts: 1000 },
  ) {
    // What an earlier process left may be half written.
    this.emptied = discard(root).catch(() => undefined);
  }

  /**
   * Lends `read` the files of a commit. Callers that share a `key` share a checkout without asking the remote again,
   * so the key must stand for the credentials too.
   */
  async with<T>(
    key: string,
    remote: Remote,
    commit: string,
    read: (tree: string) => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const entry = this.entries.get(key) ?? { lock: pLimit(1), users: 0 };
    this.entries.delete(key);
    this.entries.set(key, entry);
    entry.users++;
    try {
      return await queue(entry.lock, signal, async () => read(await this.bring(entry, remote, commit, signal)));
    } finally {
      entry.users--;
      await this.trim();
    }
  }

  private async bring(entry: Entry, remote: Remote, commit: string, signal?: AbortSignal): Promise<string> {
    await this.emptied;
    const { held } = entry;
    if (held?.commit === commit) return held.tree;
    entry.held = undefined;
    const kept = held && held.fetches < MAX_FETCHES ? held : undefined;
    if (held && !kept) await discard(held.folder);
    const folder = kept?.folder ?? join(this.root, randomUUID());
    try {
      const { tree, bytes } = await checkOut(folder, remote, commit, { signal });
      entry.held = {
        folder,
        tree,
        commit,
        bytes: bytes + (await packBytes(join(folder, 'git'))),
        fetches: (kept?.fetches ?? 0) + 1,
      };
      return tree;
    } catch (error) {
      await discard(folder);
      throw error;
    }
  }

  private async trim(): Promise<void> {
    let bytes = [...this.entries.values()].reduce((sum, { held }) => sum + (held?.bytes ?? 0), 0);
    const folders: string[] = [];
    for (const [key, { users, held }] of this.entries) {
      const isOver = bytes > this.limits.bytes || this.entries.size > this.limits.checkouts;
      if (users > 0 || (held && !isOver)) continue;
      this.entries.delete(key);
      bytes -= held?.bytes ?? 0;
      if (held) folders.push(held.folder);
    }
    await Promise.all(folders.map(discard));
  }
}
