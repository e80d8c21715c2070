import { existsSync, readFileSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { InputError, messageOf } from '../api/errors.js';
import type { Connection, Credentials } from './transport.js';

/** The library is slow to load, and tenants' kubeconfigs rarely need it. */
async function emptyConfig(): Promise<KubeConfig> {
  const library = await import('@kubernetes/client-node/dist/config.js');
  return new library.KubeConfig();
}

/**
 * The operator's own kubeconfig, found as kubectl finds it, or else the pod's service account. It may name files and
 * commands, so never pass a tenant's here.
 */
export async function loadKubeconfig(options: { kubeconfig?: string; context?: string } = {}): Promise<Connection> {
  const listed = (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const files = options.kubeconfig ? [options.kubeconfig] : listed.filter((file) => existsSync(file));
  const config = await emptyConfig();
  if (files.length > 0) {
    const parts = await Promise.all(files.map(loadFile));
    // Lookups take the first entry of a name, which is how kubectl merges files.
    config.loadFromOptions({
      clusters: parts.flatMap((part) => part.clusters),
      users: parts.flatMap((part) => part.users),
      contexts: parts.flatMap((part) => part.contexts),
      currentContext: options.context ?? parts.find((part) => part.currentContext)?.currentContext,
    });
  } else if (process.env.KUBERNETES_SERVICE_HOST && !process.env.KUBECONFIG) {
    config.loadFromCluster();
  } else {
    throw new InputError(`no kubeconfig at ${listed.join(' or ')}; set KUBECONFIG or pass --kubeconfig`);
  }
  if (!config.getCurrentCluster()) {
    const problem = config.currentContext
      ? `has no cluster for context "${config.currentContext}"`
      : 'has no current context';
    throw new InputError(`${files.join(', ')} ${problem}; choose one with --context`);
  }
  return connectionOf(config);
}

/** A connection from kubeconfig text that is trusted, or has been rebuilt from checked fields. */
export async function trustedConnection(text: string): Promise<Connection> {
  const config = await emptyConfig();
  config.loadFromString(text);
  return connectionOf(config);
}

async function loadFile(file: string): Promise<KubeConfig> {
  const config = await emptyConfig();
  try {
    config.loadFromFile(file);
    await followTokenFiles(config, file);
  } catch (error) {
    // A YAML error goes on to quote the file, credentials and all.
    throw new InputError(`cannot read kubeconfig ${file}: ${messageOf(error).split('\n')[0]}`);
  }
  return config;
}

/** The library ignores kubectl's `tokenFile`. Its own provider for a pod's token reads such a file again each minute. */
async function followTokenFiles(config: KubeConfig, file: string): Promise<void> {
  const text = readFileSync(file, 'utf8');
  if (!text.includes('tokenFile')) return;
  const { parseYaml } = await import('../api/yaml.js');
  const { users = [] } = parseYaml(text, file) as { users?: { name: string; user?: { tokenFile?: string } }[] };
  config.users = config.users.map((user) => {
    const path = users.find(({ name }) => name === user.name)?.user?.tokenFile;
    if (!path) return user;
    return { ...user, token: undefined, authProvider: { config: { tokenFile: resolve(dirname(file), path) } } };
  });
}

function connectionOf(config: KubeConfig): Connection {
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new InputError('the kubeconfig has no current cluster');
  const user = config.getCurrentUser();
  let latest: Credentials | undefined;
  return {
    server: cluster.server,
    insecure: cluster.skipTLSVerify,
    serverName: cluster.tlsServerName,
    proxyUrl: cluster.proxyUrl,
    namespace: config.getContextObject(config.currentContext)?.namespace,
    async credentials() {
      const options: RequestOptions = { headers: {} };
      await config.applyToHTTPSOptions(options);
      const basic = options.auth && { authorization: `Basic ${Buffer.from(options.auth).toString('base64')}` };
      const given = Object.entries(options.headers ?? {}).map(
        ([name, value]) => [name.toLowerCase(), String(value).trim()] as const,
      );
      const [ca, cert, key] = [options.ca, options.cert, options.key].map((pem) =>
        (pem as Buffer | undefined)?.toString(),
      );
      return (latest = { headers: { ...basic, ...Object.fromEntries(given) }, ca, cert, key });
    },
    kubeconfig() {
      type Exported = {
        clusters: { name: string }[];
        users: { name: string; user: object }[];
        contexts: { name: string }[];
      };
      const all = JSON.parse(config.exportConfig()) as Exported;
      const only = <T extends { name: string }>(entries: T[], name?: string) =>
        entries.filter((entry) => entry.name === name).slice(0, 1);
      // helm runs without our home folder and environment, so it is given what a credential command or provider yielded.
      const encoded = (pem?: string) => pem && Buffer.from(pem).toString('base64');
      const yielded = latest &&
        (user?.exec || user?.authProvider) && {
          token: latest.headers.authorization?.replace(/^Bearer /, ''),
          'client-certificate-data': encoded(latest.cert),
          'client-key-data': encoded(latest.key),
        };
      return JSON.stringify({
        ...all,
        clusters: only(all.clusters, cluster.name),
        users: only(all.users, user?.name).map((entry) => (yielded ? { ...entry, user: yielded } : entry)),
        contexts: only(all.contexts, config.currentContext),
      });
    },
  };
}
