import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../api/errors.js';
import { mebibytes } from '../limits.js';
import { ToolError } from '../tools.js';
import { writeFiles } from '../write-files.js';
import { gitAgainst, type Remote } from './command.js';

export interface FetchOptions {
  readonly maxBytes: number;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

const FETCH_TIMEOUT_MS = 180_000;
const SIZE_CHECK_MS = 100;

/** What `git init` would write, and a rule that files come out byte for byte as they were committed. */
const EMPTY_REPOSITORY = {
  HEAD: 'ref: refs/heads/none\n',
  'refs/.keep': '',
  'objects/pack/.keep': '',
  'info/attributes': '* -text -ident -filter -working-tree-encoding\n',
};

/** Fetches one commit without its history into a bare repository, which is created if need be. */
export async function fetchCommit(
  gitDir: string,
  remote: Remote,
  commit: string,
  options: FetchOptions,
): Promise<void> {
  if (!existsSync(gitDir)) writeFiles(gitDir, Object.entries(EMPTY_REPOSITORY));
  const before = await packBytes(gitDir);
  const stop = new AbortController();
  const abort = () => stop.abort(options.signal?.reason);
  const checkSize = async () => {
    if ((await packBytes(gitDir)) - before <= options.maxBytes) return;
    const limit = mebibytes(options.maxBytes);
    stop.abort(
      new InputError(`${remote.url} is over the limit of ${limit}. Keep the manifests in a smaller repository`),
    );
  };
  const fetch = (depth: string, ...refspecs: string[]) =>
    gitAgainst(
      remote,
      ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', depth, '--', remote.url, ...refspecs],
      {
        env: { GIT_DIR: gitDir },
        timeoutMs: options.timeoutMs ?? FETCH_TIMEOUT_MS,
        signal: stop.signal,
      },
    );

  options.signal?.throwIfAborted();
  options.signal?.addEventListener('abort', abort);
  const watch = setInterval(() => void checkSize(), SIZE_CHECK_MS);
  // The ref tells the server what we have, so that the next fetch brings only the difference.
  const exact = () => fetch('--depth=1', `+${commit}:refs/fetched`);
  try {
    await exact().catch(async (error: unknown) => {
      if (!(error instanceof ToolError && /unadvertised object/.test(error.stderr))) throw error;
      // A server on the old protocol hands out only the tips of its refs, so an older commit comes with their history.
      await fetch('--depth=2147483647', '+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*');
    });
  } finally {
    clearInterval(watch);
    options.signal?.removeEventListener('abort', abort);
  }
}

/** Every download is kept as a pack, so this also sees one that is still arriving. */
export async function packBytes(gitDir: string): Promise<number> {
  const folder = join(gitDir, 'objects', 'pack');
  const names = await readdir(folder).catch(() => []);
  const sizes = await Promise.all(
    names.map((name) =>
      stat(join(folder, name)).then(
        ({ size }) => size,
        () => 0,
      ),
    ),
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}
