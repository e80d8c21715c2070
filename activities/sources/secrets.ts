import { secretText, type Secret } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import type { GitRepoSpec } from '../../api/git-repo.js';
import { parseCredentialsByPath, type ChartAccess } from '../../bundles/charts/access.js';
import type { Credentials } from '../../bundles/credentials.js';
import type { GitHubApp } from '../../bundles/git/github-app.js';
import type { Hub } from '../../hub/hub.js';
import type { ReadSecret } from '../../hub/sources/source.js';

/** Used by every GitRepo of its namespace that names no Secret. */
export const DEFAULT_GIT_SECRET = 'gitcredential';
/** In the system namespace. */
export const KNOWN_HOSTS_CONFIG_MAP = 'known-hosts';
const BY_PATH_KEY = 'secrets-path.yaml';

export async function namedSecret(read: ReadSecret, field: string, name?: string): Promise<Secret | undefined> {
  const secret = name ? await read(name) : undefined;
  if (name && !secret)
    throw new InputError(`spec.${field}: the Secret ${name} does not exist. Create it in this namespace`);
  return secret;
}

export function credentialsIn(secret: Secret | undefined): Credentials {
  const read = (key: string) => (secret && secretText(secret, key)) || undefined;
  const isOn = (key: string) => /^(true|t|1)$/i.test(read(key)?.trim() ?? '');
  return {
    username: read('username'),
    password: read('password'),
    sshPrivateKey: read('ssh-privatekey'),
    knownHosts: read('known_hosts'),
    caBundle: read('cacerts'),
    basicHTTP: isOn('basicHTTP'),
    insecureSkipVerify: isOn('insecureSkipVerify'),
  };
}

function appIn(secret: Secret | undefined): GitHubApp | undefined {
  const keys = ['github_app_id', 'github_app_installation_id', 'github_app_private_key'];
  const [id, installationId, privateKey] = keys.map((key) => secret && secretText(secret, key)?.trim());
  if (id && installationId && privateKey) return { id, installationId, privateKey };
  if (id || installationId || privateKey)
    throw new InputError(`the Secret ${secret?.metadata.name} needs all of ${keys.join(', ')}`);
  return undefined;
}

export interface GitRepoAccess {
  readonly git: Credentials;
  readonly app?: GitHubApp;
  readonly charts: ChartAccess;
}

export async function accessOf(hub: Hub, spec: GitRepoSpec, read: ReadSecret): Promise<GitRepoAccess> {
  const [client, helm, helmByPath, maps] = await Promise.all([
    spec.clientSecretName ? namedSecret(read, 'clientSecretName', spec.clientSecretName) : read(DEFAULT_GIT_SECRET),
    namedSecret(read, 'helmSecretName', spec.helmSecretName),
    namedSecret(read, 'helmSecretNameForPaths', spec.helmSecretNameForPaths),
    hub.configMaps.watch(hub.systemNamespace),
  ]);
  const hostsRef = { namespace: hub.systemNamespace, name: KNOWN_HOSTS_CONFIG_MAP };
  const sharedHosts = maps.get(hostsRef) && (await hub.configMaps.get(hostsRef))?.data?.known_hosts;
  const caBundle = Buffer.from(spec.caBundle ?? '', 'base64').toString();
  const trusting = (own: Credentials, knownHosts?: string): Credentials => ({
    ...own,
    knownHosts: own.knownHosts ?? knownHosts,
    caBundle: [caBundle, own.caBundle].filter(Boolean).join('\n') || undefined,
    insecureSkipVerify: own.insecureSkipVerify || spec.insecureSkipTLSVerify,
  });

  const byPathText = helmByPath && secretText(helmByPath, BY_PATH_KEY);
  if (helmByPath && !byPathText)
    throw new InputError(`the Secret ${spec.helmSecretNameForPaths} needs the key ${BY_PATH_KEY}`);
  const byPath = byPathText
    ? parseCredentialsByPath(byPathText, `Secret ${spec.helmSecretNameForPaths}, ${BY_PATH_KEY}`)
    : undefined;
  const git = trusting(credentialsIn(client), sharedHosts);
  return {
    git,
    app: appIn(client),
    charts: { ...trusting(credentialsIn(helm), git.knownHosts), urlPattern: spec.helmRepoURLRegex, byPath },
  };
}
