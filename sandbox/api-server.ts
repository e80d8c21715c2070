import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { auditFlags, CONTROLLER_MANAGER_USER, NODES_USER, readWrites, type Write } from './audit.js';
import { kubeconfigText, type Credentials } from './kubeconfig.js';
import { freePort, LOOPBACK, retryPortClash } from './ports.js';
import { TetheredProcess } from './process.js';
import { startServer, type Server } from './server.js';

export interface ApiServerOptions {
  readonly name: string;
  /** Its files go in a subfolder of this, named after it. */
  readonly folder: string;
  readonly etcdUrl: string;
  /** Logs writes, for `writes()`. */
  readonly audit?: boolean;
}

export interface ApiServer extends Server, Credentials {
  readonly folder: string;
  /** An administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly kubeconfigPath: string;
  readonly componentTokens: { readonly controllerManager: string; readonly nodes: string };
  readonly serviceAccountKeyPath: string;
  readonly caPath: string;
  /** The serving certificate's key. The certificate itself is the first in `ca`. */
  readonly keyPath: string;
  /** Fetches a path such as `/metrics`. */
  readonly read: (path: string) => Promise<string>;
  /** Every write request so far, refused ones too. Leases, dry runs and the cluster's own components are left out. */
  readonly writes: () => Promise<Write[]>;
}

const FIXED_FLAGS = [
  `--bind-address=${LOOPBACK}`,
  `--advertise-address=${LOOPBACK}`,
  // The `kubernetes` Service may not point at loopback.
  '--endpoint-reconciler-type=none',
  '--service-cluster-ip-range=10.96.0.0/16',
  '--authorization-mode=RBAC',
  '--service-account-issuer=https://kubernetes.default.svc',
  '--allow-privileged',
  // Each of these waits for a controller that the sandbox may not run.
  '--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection',
  '--enable-priority-and-fairness=false',
  '--profiling=false',
];

export async function startApiServer(options: ApiServerOptions): Promise<ApiServer> {
  const { name, etcdUrl } = options;
  const folder = join(options.folder, name);
  const [caPath, keyPath] = [join(folder, 'apiserver.crt'), join(folder, 'apiserver.key')];
  const serviceAccountKeyPath = join(folder, 'service-accounts.key');
  const tokensPath = join(folder, 'tokens.csv');
  const token = randomUUID();
  const componentTokens = { controllerManager: randomUUID(), nodes: randomUUID() };
  const users = {
    admin: token,
    [CONTROLLER_MANAGER_USER]: componentTokens.controllerManager,
    [NODES_USER]: componentTokens.nodes,
  };
  const rows = Object.entries(users).map(([user, secret]) => `${secret},${user},${user},system:masters\n`);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  await mkdir(folder, { recursive: true });
  await writeFile(tokensPath, rows.join(''));
  await writeFile(serviceAccountKeyPath, privateKey.export({ type: 'sec1', format: 'pem' }));
  const flags = [
    ...FIXED_FLAGS,
    ...(options.audit ? await auditFlags(folder) : []),
    `--etcd-servers=${etcdUrl}`,
    `--etcd-prefix=/${name}`,
    `--cert-dir=${folder}`,
    `--token-auth-file=${tokensPath}`,
    `--service-account-key-file=${serviceAccountKeyPath}`,
    `--service-account-signing-key-file=${serviceAccountKeyPath}`,
  ];

  return retryPortClash(async () => {
    const port = await freePort();
    const url = `https://${LOOPBACK}:${port}`;
    const read = async (path: string) => fetchText(url + path, await readFile(caPath, 'utf8'), token);
    const server = await startServer(
      () => new TetheredProcess('kube-apiserver', [...flags, `--secure-port=${port}`]),
      // The default namespace can appear just after the server calls itself ready.
      (child) =>
        child.until(async () => Boolean((await read('/readyz')) && (await read('/api/v1/namespaces/default')))),
    );
    const credentials = { name, url, token, ca: await readFile(caPath, 'utf8') };
    const kubeconfig = kubeconfigText(credentials);
    const kubeconfigPath = join(options.folder, `${name}.kubeconfig`);
    await writeFile(kubeconfigPath, kubeconfig, { mode: 0o600 });
    const files = { folder, kubeconfigPath, serviceAccountKeyPath, caPath, keyPath };
    return { ...server, ...credentials, ...files, kubeconfig, componentTokens, read, writes: () => readWrites(folder) };
  });
}

function fetchText(url: string, ca: string, token: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { ca, headers: { authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(30_000) };
    get(url, options, (response) => {
      text(response).then(
        (body) => (response.statusCode === 200 ? resolve(body) : reject(new Error(`${url}: ${body}`))),
        reject,
      );
    }).on('error', reject);
  });
}
