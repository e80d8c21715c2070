import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../api/errors.js';
import { parseGitUrl, type GitUrl } from '../../api/git-url.js';
import { login, trustedAuthorities, type Credentials } from '../credentials.js';
import { withTempFolder } from '../temp-folder.js';
import { runTool, ToolError, type ToolOptions, type ToolOutput } from '../tools.js';

export interface Remote extends GitUrl {
  readonly credentials: Credentials;
}

export function remoteOf(url: string, credentials: Credentials = {}): Remote {
  const parsed = parseGitUrl(url);
  return { ...parsed, credentials: { ...credentials, ...(login(credentials) ?? parsed.login) } };
}

const SETTINGS = {
  'core.hooksPath': '/dev/null',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  // Everything that we keep is a cache, so nothing has to survive a power cut.
  'core.fsync': 'none',
  'fetch.unpackLimit': '1',
};

const SSH = [
  'ssh -F /dev/null -o BatchMode=yes -o ConnectTimeout=15 -o ServerAliveInterval=10 -o LogLevel=ERROR',
  '-o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o GlobalKnownHostsFile=/dev/null',
  '-o UserKnownHostsFile="$FAIRLEAD_FILES/known_hosts"',
  '-o IdentitiesOnly=yes -o IdentityAgent=none -o IdentityFile="$FAIRLEAD_FILES/key"',
].join(' ');

const CREDENTIAL_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$FAIRLEAD_USERNAME" "$FAIRLEAD_PASSWORD"; }; f`;

/** Runs git with no configuration but ours. */
export function git(args: string[], options: ToolOptions, settings: Record<string, string> = {}): Promise<ToolOutput> {
  const entries = Object.entries({ ...SETTINGS, ...settings });
  const env: Record<string, string> = {
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'http:https:ssh:git',
    GIT_CONFIG_COUNT: String(entries.length),
    ...options.env,
  };
  entries.forEach(([key, value], i) =>
    Object.assign(env, { [`GIT_CONFIG_KEY_${i}`]: key, [`GIT_CONFIG_VALUE_${i}`]: value }),
  );
  return runTool('git', args, { ...options, env });
}

/** Runs git against a remote. Secrets reach it through its environment and private files, never its arguments. */
export function gitAgainst(remote: Remote, args: string[], options: ToolOptions): Promise<ToolOutput> {
  const { credentials } = remote;
  return withTempFolder(async (folder) => {
    const save = (name: string, text: string) =>
      writeFile(join(folder, name), `${text.replaceAll('\r\n', '\n').trim()}\n`, { mode: 0o600 });
    const env: Record<string, string> = { ...options.env, FAIRLEAD_FILES: folder };
    const settings: Record<string, string> = {};

    if (remote.transport === 'ssh') {
      if (!credentials.sshPrivateKey) {
        throw new InputError(`${remote.url} needs an SSH key. Supply one, or use the repository's https URL`);
      }
      await Promise.all([save('key', credentials.sshPrivateKey), save('known_hosts', credentials.knownHosts ?? '')]);
      Object.assign(env, { GIT_SSH_COMMAND: SSH, GIT_SSH_VARIANT: 'ssh' });
    }
    const user = remote.transport.startsWith('http') && login(credentials);
    if (user) {
      if (/[\n\0]/.test(user.username + user.password)) {
        throw new InputError(`the username or password for ${remote.url} holds a line break`);
      }
      // Scoped to the origin, so git does not offer them to a server that it is redirected to.
      settings[`credential.${new URL(remote.url).origin}.helper`] = CREDENTIAL_HELPER;
      Object.assign(env, { FAIRLEAD_USERNAME: user.username, FAIRLEAD_PASSWORD: user.password });
    }
    if (credentials.insecureSkipVerify) env.GIT_SSL_NO_VERIFY = '1';
    if (credentials.caBundle) {
      await save('ca.pem', trustedAuthorities(credentials.caBundle));
      env.GIT_SSL_CAINFO = join(folder, 'ca.pem');
    }

    try {
      return await git(args, { ...options, env, remote: remote.host }, settings);
    } catch (error) {
      if (!(error instanceof ToolError) || error.reason === 'missing') throw error;
      throw new ToolError(`${remote.url}: ${explain(error, folder)}`, error.reason, error.stderr, error.exitCode);
    }
  });
}

const REMEDIES: readonly [RegExp, string][] = [
  [/Host key verification failed/, "the server's host key is unknown or has changed. Add it to known_hosts"],
  [/Load key .*: /, 'the SSH key cannot be read. It must be a private key with no passphrase'],
  [/Permission denied \(/, 'the server refused the SSH key'],
  [/Authentication failed|could not read (Username|Password)/, 'the server refused the login. Check the credentials'],
];

/** Short, and the same for the same fault, because it goes into status. */
function explain({ message, stderr }: ToolError, folder: string): string {
  const known = REMEDIES.find(([pattern]) => pattern.test(stderr));
  return (
    known?.[1] ??
    message
      .replaceAll(folder, '')
      .replace(/ after \d+ ms/g, '')
      .replace(/\s+/g, ' ')
      .slice(0, 400)
  );
}
