import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { InputError, messageOf } from '../../api/errors.js';
import { isRecord } from '../../api/records.js';
import { parseYaml } from '../../api/yaml.js';
import { tenantConnection } from '../../kube/tenant-kubeconfig.js';

type Section = Record<string, unknown>;

/** Each field that names a file, and the field that holds the same inline. */
const INLINE_FIELD = {
  'certificate-authority': 'certificate-authority-data',
  'client-certificate': 'client-certificate-data',
  'client-key': 'client-key-data',
  tokenFile: 'token',
  'token-file': 'token',
};

export interface FlatKubeconfig {
  /** One context, with no reference to any file. */
  readonly kubeconfig: string;
  readonly server: string;
  /** The command that it runs to get credentials, if any. */
  readonly runs?: string;
}

const read = (path: string, what: string) =>
  readFile(path).catch((error: unknown) => {
    throw new InputError(`cannot read ${what}: ${messageOf(error)}`);
  });

/** Empty if the part is missing or malformed, which the check that follows then reports. */
function section(config: Section, part: 'context' | 'cluster' | 'user', name: unknown): Section {
  const entry = entries(config[`${part}s`]).find((candidate) => candidate.name === name);
  const body = entry?.[part];
  return isRecord(body) ? body : {};
}

const entries = (list: unknown) => (Array.isArray(list) ? list.filter(isRecord) : []);

async function inlineFiles(fields: Section, file: string): Promise<void> {
  for (const [field, inline] of Object.entries(INLINE_FIELD)) {
    const path = fields[field];
    if (!path || typeof path !== 'string') continue;
    const bytes = await read(resolve(dirname(file), path), `the ${field} of ${file}`);
    fields[inline] = inline === 'token' ? bytes.toString().trim() : bytes.toString('base64');
    delete fields[field];
  }
}

/** Turns one context of a kubeconfig on this machine into one that a worker accepts. Other contexts stay behind. */
export async function flattenKubeconfig(file: string, contextName?: string): Promise<FlatKubeconfig> {
  const config = parseYaml(new TextDecoder().decode(await read(file, 'the kubeconfig')), file);
  if (!isRecord(config)) throw new InputError(`${file} is not a kubeconfig; \`kubectl config view --raw\` prints one`);
  const names = entries(config.contexts).map(({ name }) => name);
  const chosen = contextName || config['current-context'] || (names.length === 1 ? names[0] : undefined);
  if (!names.includes(chosen)) {
    const problem = chosen ? `has no context ${JSON.stringify(chosen)}` : 'has no current context';
    throw new InputError(
      `${file} ${problem}${names.length > 0 ? `; pass --from-context with one of ${names.join(', ')}` : ''}`,
    );
  }

  const context = section(config, 'context', chosen);
  const user = section(config, 'user', context.user);
  await inlineFiles(section(config, 'cluster', context.cluster), file);
  await inlineFiles(user, file);

  // Whether the command may run is for each worker's operator to say. Nothing is run here.
  const runs = isRecord(user.exec) ? String(user.exec.command) : undefined;
  const text = JSON.stringify({ ...config, 'current-context': chosen });
  const connection = await tenantConnection(text, file, runs ? [runs] : []);
  return { kubeconfig: connection.kubeconfig(), server: connection.server, runs };
}
