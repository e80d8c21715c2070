import { unescape as unescaped } from 'node:querystring';
import { InputError } from './errors.js';

export interface GitUrl {
  /** Safe to show, and to pass to git: it holds no password. */
  readonly url: string;
  readonly transport: 'http' | 'https' | 'ssh' | 'git';
  /** With the port, if there is one. */
  readonly host: string;
  /** Equal for all spellings of one repository, whatever the scheme, port, case or `.git` ending. */
  readonly identity: string;
  /** From `https://user:password@host`. */
  readonly login?: { readonly username: string; readonly password: string };
}

const SCP_LIKE = /^(?:(\w[\w.+-]*)@)?([a-z0-9][\w.-]*):(?!\/\/|[:-])(.+)$/i;

/** A URL without its user, password and query, any of which may be a secret. */
export function shownUrl(url: string): string {
  // A password that was not escaped may hold a slash, so all from a colon to the last @ goes, unless that colon starts a port.
  return url.replace(/\/\/(?:[^/:]*:(?!\d+\/).*|[^/]*)@/s, '//').replace(/\?.*/s, '');
}

export function parseGitUrl(text: string): GitUrl {
  const written = text.trim();
  const refuse = (cause: string) =>
    new InputError(
      `the git URL ${JSON.stringify(shownUrl(written))} ${cause}. Use https://host/path, ssh://user@host/path or user@host:path`,
    );
  if (/\p{Cc}/u.test(written)) throw refuse('holds a control character');

  const [, , scpHost, scpPath] = SCP_LIKE.exec(written) ?? [];
  if (scpHost && scpPath)
    return { url: written, transport: 'ssh', host: scpHost, identity: identityOf(scpHost, unescaped(scpPath)) };

  if (!URL.canParse(written)) throw refuse('is not a URL');
  const url = new URL(written);
  const transport = url.protocol.slice(0, -1);
  if (transport !== 'http' && transport !== 'https' && transport !== 'ssh' && transport !== 'git') {
    throw refuse('uses a transport that is not allowed');
  }
  if (!/^[\w[]/.test(url.hostname) || (transport === 'ssh' && /^[-%]/.test(url.username))) {
    throw refuse('has no valid host or user');
  }
  if (url.search || url.hash) throw refuse('has a query or a fragment');
  const inline = transport.startsWith('http') && (url.username || url.password);
  const login = inline ? { username: unescaped(url.username), password: unescaped(url.password) } : undefined;
  url.password = '';
  if (inline) url.username = '';
  return {
    url: url.href,
    transport,
    host: url.host,
    identity: identityOf(url.hostname, unescaped(url.pathname)),
    login,
  };
}

function identityOf(host: string, path: string): string {
  const parts = [host, ...path.split('/').filter(Boolean)].join('/').toLowerCase();
  // Azure DevOps spells a repository differently for SSH.
  return parts.replace(/\.git$/, '').replace(/^ssh\.(dev\.azure\.com)\/v3\/([^/]+\/[^/]+)/, '$1/$2/_git');
}
