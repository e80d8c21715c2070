import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, realpath, rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import { parseGitUrl } from '../../api/git-url.js';
import { anonymous } from '../credentials.js';
import { mebibytes } from '../limits.js';
import { git, remoteOf, type Remote } from './command.js';
import { fetchCommit, type FetchOptions } from './fetch.js';

export interface CheckoutLimits {
  readonly bytes: number;
  readonly files: number;
}

/** For one commit with its submodules. The download is held to the same number of bytes. */
export const CHECKOUT_LIMITS: CheckoutLimits = { bytes: 512 * 1024 * 1024, files: 100_000 };
const MAX_SUBMODULES = 100;

interface Job extends FetchOptions {
  readonly folder: string;
  readonly limits: CheckoutLimits;
  readonly used: { bytes: number; files: number; submodules: number };
}

export interface Checkout {
  /** The commit's files and no `.git`. */
  readonly tree: string;
  readonly bytes: number;
}

/**
 * Brings `folder` to exactly one commit, submodules included. A folder that is used again fetches and writes only what
 * changed. After a failure, discard the folder.
 */
export async function checkOut(
  folder: string,
  remote: Remote,
  commit: string,
  { limits = CHECKOUT_LIMITS, ...options }: Partial<Omit<FetchOptions, 'maxBytes'>> & { limits?: CheckoutLimits } = {},
): Promise<Checkout> {
  const job = { ...options, folder, limits, maxBytes: limits.bytes, used: { bytes: 0, files: 0, submodules: 0 } };
  const tree = join(folder, 'tree');
  // git leaves the files of a submodule that was removed, so a tree that had any is written afresh.
  const stale = existsSync(join(folder, 'modules')) ? ['tree', 'git/index'] : [];
  for (const name of stale) await rm(join(folder, name), { recursive: true, force: true });
  await mkdir(tree, { recursive: true });
  await place(job, remote, commit, join(folder, 'git'), await realpath(tree));
  return { tree, bytes: job.used.bytes };
}

async function place(job: Job, remote: Remote, commit: string, gitDir: string, tree: string): Promise<void> {
  await fetchCommit(gitDir, remote, commit, job);
  const local = { signal: job.signal, env: { GIT_DIR: gitDir, GIT_WORK_TREE: tree } };
  const submodules = await measure(job, remote, commit, local);
  await git(['read-tree', '--reset', '-u', commit], { ...local, cwd: tree });
  if (submodules.size === 0) return;

  const urls = await submoduleUrls(commit, local);
  for (const [path, pinned] of submodules) {
    const [url, inner] = [urls.get(path), join(tree, path)];
    // git itself leaves such a folder empty, but here that would remove what the folder deployed.
    if (!url) throw new InputError(`${path} is a submodule with no URL. Add it to .gitmodules, or remove it`);
    if (++job.used.submodules > MAX_SUBMODULES) throw new InputError(`over the limit of ${MAX_SUBMODULES} submodules`);
    if ((await realpath(inner)) !== inner) throw new InputError(`the submodule ${path} lies behind a symbolic link`);
    const moduleDir = join(job.folder, 'modules', createHash('sha256').update(`${inner}\0${url}`).digest('hex'));
    await rm(join(moduleDir, 'index'), { force: true });
    await place(job, submoduleRemote(remote, url), pinned, moduleDir, inner);
  }
}

type Local = Parameters<typeof git>[1];

/** Checks the limits before any file is written, and returns each submodule's commit by its path. */
async function measure(
  { used, limits }: Job,
  remote: Remote,
  commit: string,
  local: Local,
): Promise<Map<string, string>> {
  const tooLarge = (limit: string) =>
    new InputError(`${remote.url} is over the limit of ${limit}. Keep the manifests in a smaller repository`);
  const maxOutputBytes = limits.files * 512;
  const { stdout } = await git(['ls-tree', '-r', '-l', '-z', commit], { ...local, maxOutputBytes }).catch(
    (error: unknown) => {
      throw (error as { reason?: string }).reason === 'output' ? tooLarge(`${limits.files} files`) : error;
    },
  );
  const submodules = new Map<string, string>();
  for (const [, type, id = '', size, path = ''] of stdout.matchAll(/\d+ (\w+) (\w+) +(\S+)\t([^\0]*)\0/g)) {
    if (type === 'commit') submodules.set(path, id);
    else used.bytes += Number(size);
    used.files++;
  }
  if (used.files > limits.files) throw tooLarge(`${limits.files} files`);
  if (used.bytes > limits.bytes) throw tooLarge(mebibytes(limits.bytes));
  return submodules;
}

async function submoduleUrls(commit: string, local: Local): Promise<Map<string, string>> {
  const listed = await git(['config', '--no-includes', '--blob', `${commit}:.gitmodules`, '--list', '-z'], local).catch(
    (error: unknown) => ((error as { reason?: string }).reason === 'failed' ? { stdout: '' } : Promise.reject(error)),
  );
  const settings = new Map(
    [...listed.stdout.matchAll(/([^\n]*)\n([^\0]*)\0/g)].map(([, key = '', value = '']) => [key, value]),
  );
  const paths = [...settings].filter(([key]) => key.endsWith('.path'));
  return new Map(paths.map(([key, path]) => [path, settings.get(key.replace(/path$/, 'url')) ?? '']));
}

/** A submodule gets its parent's credentials only on its parent's server. */
function submoduleRemote(parent: Remote, written: string): Remote {
  const [, server = '', path = ''] = /^(\w+:\/\/[^/]*|[^:]*:)(.*)$/.exec(parent.url) ?? [];
  const url = /^\.\.?\//.test(written) ? server + posix.join(path, written) : written;
  const { host, transport } = parseGitUrl(url);
  const sameServer = host === parent.host && transport === parent.transport;
  return remoteOf(url, sameServer ? parent.credentials : anonymous(parent.credentials));
}
