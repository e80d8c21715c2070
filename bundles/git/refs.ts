import { basicAuthorization, download, onlyTo } from '../http.js';
import { gitAgainst, type Remote } from './command.js';

/** Commits by full ref name, and under `HEAD`. An annotated tag gives the commit that it points to. */
export type Refs = ReadonlyMap<string, string>;

const LIST_TIMEOUT_MS = 30_000;

export async function listRefs(remote: Remote, signal?: AbortSignal, timeoutMs = LIST_TIMEOUT_MS): Promise<Refs> {
  const listing = remote.transport.startsWith('http')
    ? await advertisement(remote, { signal, timeoutMs })
    : (await gitAgainst(remote, ['ls-remote', '--', remote.url], { signal, timeoutMs })).stdout;
  const refs = new Map<string, string>();
  // Both forms put a commit before each name, and follow an annotated tag with the same name and `^{}`.
  for (const [, commit, name] of listing.matchAll(/([0-9a-f]{40})[ \t](HEAD|refs\/(?:heads|tags)\/[^\s\0^]+)/g)) {
    if (commit && name) refs.set(name, commit);
  }
  return refs;
}

/** The first request of git's smart HTTP protocol. Making it ourselves saves three processes on every poll. */
async function advertisement(remote: Remote, limits: { signal?: AbortSignal; timeoutMs: number }): Promise<string> {
  const { headers, body } = await download(`${remote.url.replace(/\/$/, '')}/info/refs?service=git-upload-pack`, {
    ...limits,
    trust: remote.credentials,
    authorization: onlyTo(remote.url, basicAuthorization(remote.credentials)),
    // Some hosts serve the protocol only to a client that calls itself git.
    headers: { 'user-agent': 'git/2 (fairlead)' },
  });
  if (!String(headers['content-type']).startsWith('application/x-git-upload-pack-advertisement')) {
    throw new Error(`${remote.url} did not answer as a git server does. Check the URL and the credentials`);
  }
  return body.toString();
}
