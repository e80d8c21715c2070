import { InputError } from '../../api/errors.js';
import type { Credentials } from '../credentials.js';
import { checkOut } from '../git/checkout.js';
import { remoteOf } from '../git/command.js';
import { listRefs } from '../git/refs.js';
import type { Files } from '../resources.js';
import { readFolder } from '../scan/read-folder.js';
import { SourceFolder, tidyPath } from '../scan/source-folder.js';
import { withTempFolder } from '../temp-folder.js';
import { addLocalDependencies } from './dependencies.js';

export interface GitChart {
  readonly url: string;
  readonly folder: string;
  readonly ref?: string;
  readonly sshPrivateKey?: string;
}

/** Reads `git::https://host/repo.git//folder?ref=v1` and its shorter forms. Undefined for any other kind of source. */
export function parseGitChart(chart: string): GitChart | undefined {
  const [, address = '', query] = /^(?:git::)?([^?]*)(?:\?(.*))?$/s.exec(chart) ?? [];
  const hosted = /^((?:github\.com|gitlab\.com|bitbucket\.org)\/[^/]+\/[^/]+?)(?:\.git)?(?:\/+(.*))?$/.exec(address);
  if (!hosted && !/^(git::|ssh:\/\/|git:\/\/|[\w.-]+@[\w.-]+:)/.test(chart)) return undefined;
  const [url = '', folder = ''] = hosted && !/[^:]\/\//.test(address) ? [hosted[1], hosted[2]] : address.split(/(?<![:/])\/\//);
  // Base64 holds the + that a query would read as a space.
  const settings = new URLSearchParams(query?.replaceAll('+', '%2B'));
  const key = settings.get('sshkey');
  return {
    url: hosted ? `https://${url.replace(/\.git$/, '')}.git` : url,
    folder: tidyPath(folder),
    ref: settings.get('ref') ?? undefined,
    sshPrivateKey: key ? Buffer.from(key, 'base64').toString() : undefined,
  };
}

export async function fetchGitChart(chart: GitChart, credentials: Credentials, signal?: AbortSignal): Promise<Files> {
  const { url, folder, ref, sshPrivateKey = credentials.sshPrivateKey } = chart;
  const remote = remoteOf(url, { ...credentials, sshPrivateKey });
  const refs = await listRefs(remote, signal);
  const named = ref ? (refs.get(`refs/heads/${ref}`) ?? refs.get(`refs/tags/${ref}`)) : refs.get('HEAD');
  const commit = named ?? (/^[0-9a-f]{40}$/.test(ref ?? '') ? ref : undefined);
  if (!commit) throw new Error(`${remote.url} has no branch or tag "${ref ?? 'HEAD'}". A commit needs all 40 digits of its hash`);

  return withTempFolder(async (scratch) => {
    const source = new SourceFolder((await checkOut(scratch, remote, commit, { signal })).tree);
    if (!source.isFolder(folder)) throw new InputError(`${remote.url} has no folder "${folder}"`);
    const files = readFolder(source, folder, () => undefined);
    if (files.has('Chart.yaml')) addLocalDependencies(files, '.', source, folder, () => undefined);
    return files;
  });
}
