import { sign } from 'node:crypto';
import * as z from 'zod';
import { sha256 } from '../../api/digest.js';
import { InputError } from '../../api/errors.js';
import { download, onlyTo } from '../http.js';
import type { Remote } from './command.js';

export interface GitHubApp {
  readonly id: string;
  readonly installationId: string;
  readonly privateKey: string;
}

const RENEW_BEFORE_MS = 10 * 60_000;
const tokenSchema = z.object({ token: z.string(), expires_at: z.string() });
const tokens = new Map<string, { token: string; renewAt: number }>();

/** The remote, logged in with an installation token that is kept until shortly before it expires. */
export async function asGitHubApp(remote: Remote, app: GitHubApp, signal?: AbortSignal): Promise<Remote> {
  if (!remote.transport.startsWith('http')) throw new InputError(`a GitHub App needs the https URL of ${remote.url}`);
  for (const [key, { renewAt }] of tokens) if (renewAt <= Date.now()) tokens.delete(key);
  const key = sha256(JSON.stringify([remote.transport, remote.host, app]));
  const held = tokens.get(key) ?? (await requestToken(remote, app, signal));
  tokens.set(key, held);
  return { ...remote, credentials: { ...remote.credentials, username: 'x-access-token', password: held.token } };
}

async function requestToken({ transport, host, credentials }: Remote, app: GitHubApp, signal?: AbortSignal) {
  const api = /^github\.com$|\.ghe\.com$/.test(host) ? `https://api.${host}` : `${transport}://${host}/api/v3`;
  const { body } = await download(`${api}/app/installations/${encodeURIComponent(app.installationId)}/access_tokens`, {
    method: 'POST',
    trust: credentials,
    authorization: onlyTo(api, `Bearer ${appToken(app)}`),
    headers: { accept: 'application/vnd.github+json' },
    timeoutMs: 30_000,
    signal,
  });
  try {
    const { token, expires_at } = tokenSchema.parse(JSON.parse(body.toString()));
    return { token, renewAt: (Date.parse(expires_at) || 0) - RENEW_BEFORE_MS };
  } catch {
    throw new Error(`${api} gave no token for the GitHub App`);
  }
}

/** A JSON Web Token, backdated in case GitHub's clock is behind ours. */
function appToken({ id, privateKey }: GitHubApp): string {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { alg: 'RS256', typ: 'JWT' },
    { iss: id, iat: now - 60, exp: now + 300 },
  ];
  const unsigned = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
  try {
    return `${unsigned}.${sign('sha256', Buffer.from(unsigned), privateKey).toString('base64url')}`;
  } catch {
    throw new InputError('github_app_private_key is not a private key in PEM form');
  }
}
