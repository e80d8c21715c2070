import * as z from 'zod';
import { InputError } from '../api/errors.js';
import { parseYaml } from '../api/yaml.js';
import { trustedConnection } from './kubeconfig.js';
import type { Connection } from './transport.js';

const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const refused = (why: string) =>
  z
    .union([z.literal(''), z.null()], { error: why })
    .optional()
    .transform(() => undefined);
const file = refused('names a file on the worker; inline it with `kubectl config view --flatten --minify`');

const clusterSchema = z.object({
  server: httpUrl,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().optional(),
  'tls-server-name': text,
  'proxy-url': httpUrl.optional(),
  'certificate-authority': file,
});

const userSchema = z.object({
  token: text,
  'client-certificate-data': text,
  'client-key-data': text,
  exec: z
    .object({
      apiVersion: z.string(),
      command: z.string(),
      args: z.array(z.string()).nullish(),
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
    })
    .nullish(),
  'client-certificate': file,
  'client-key': file,
  tokenFile: file,
  'token-file': file,
  'auth-provider': refused('is not supported; use a token or a client certificate'),
  username: refused('is not supported; use a token or a client certificate'),
  as: refused('is not supported; use the `serviceAccount` option of a bundle'),
});

const entries = z.array(z.looseObject({ name: z.string() })).nullish();
const outline = z.object({ 'current-context': text, clusters: entries, users: entries, contexts: entries });
const contextSchema = z.object({ cluster: z.string(), user: text, namespace: text });

/** Variables that make a listed command run other code, or read other files. */
const UNSAFE_VARIABLE = /^(PATH|HOME|ENV|BASH_ENV|IFS|LD_.*|DYLD_.*|NODE_.*|PYTHON.*|.*_(FILE|DIR|CONFIG|PROXY))$/i;

/**
 * A connection from a kubeconfig that a tenant supplied. It is rebuilt from checked fields, so nothing in it can read
 * the worker's files, and it runs a command only if the operator listed that command. `source` names it in errors.
 */
export async function tenantConnection(
  kubeconfig: string,
  source: string,
  allowedCommands: readonly string[] = [],
): Promise<Connection> {
  const check = <T>(schema: z.ZodType<T>, value: unknown, what: string): T => {
    const result = schema.safeParse(value);
    if (result.success) return result.data;
    const problems = result.error.issues.map((issue) => `${[what, ...issue.path].join('.')}: ${issue.message}`);
    throw new InputError(`${source} is not a usable kubeconfig: ${problems.join('; ')}`);
  };
  const whole = check(outline, parseYaml(kubeconfig, source), 'config');
  const pick = (part: 'cluster' | 'user' | 'context', name: string | undefined): unknown => {
    const entry = whole[`${part}s`]?.find((candidate) => candidate.name === name);
    if (!entry)
      throw new InputError(`${source} has no ${part} ${name ? `named "${name}"` : 'chosen; set current-context'}`);
    return entry[part] ?? {};
  };
  const chosen = whole['current-context'] ?? (whole.contexts?.length === 1 ? whole.contexts[0]?.name : undefined);
  const context = check(contextSchema, pick('context', chosen), 'context');
  const cluster = check(clusterSchema, pick('cluster', context.cluster), 'cluster');
  const { exec, ...user } = check(userSchema, context.user ? pick('user', context.user) : {}, 'user');

  if (exec && !allowedCommands.includes(exec.command)) {
    throw new InputError(
      `${source} runs the command "${exec.command}"; use a token or a client certificate, or start the worker with --allow-exec for it`,
    );
  }
  const unsafe = exec?.env?.find(({ name }) => UNSAFE_VARIABLE.test(name));
  if (unsafe) throw new InputError(`${source} sets ${unsafe.name} for its command, which is not allowed; remove it`);

  const rebuilt = JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'target',
    contexts: [{ name: 'target', context: { cluster: 'target', user: 'target', namespace: context.namespace } }],
    clusters: [{ name: 'target', cluster }],
    users: [{ name: 'target', user: { ...user, exec: exec ? { ...exec, interactiveMode: 'Never' } : undefined } }],
  });
  if (exec) return trustedConnection(rebuilt);

  const pem = (data?: string) => data && Buffer.from(data, 'base64').toString();
  const credentials = {
    headers: user.token ? { authorization: `Bearer ${user.token.trim()}` } : ({} as Record<string, string>),
    ca: pem(cluster['certificate-authority-data']),
    cert: pem(user['client-certificate-data']),
    key: pem(user['client-key-data']),
  };
  return {
    server: cluster.server,
    insecure: cluster['insecure-skip-tls-verify'],
    serverName: cluster['tls-server-name'],
    proxyUrl: cluster['proxy-url'],
    namespace: context.namespace,
    credentials: () => Promise.resolve(credentials),
    kubeconfig: () => rebuilt,
  };
}
