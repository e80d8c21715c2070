import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SERVICE_ACCOUNT } from '../api/core.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../api/names.js';
import { packagePath } from '../api/package.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, RBAC_GROUP, ROLE, ROLE_BINDING } from '../api/rbac.js';
import { parseYaml } from '../api/yaml.js';
import { ensureNamespace } from '../kube/namespaces.js';
import { kubeconfigText } from './kubeconfig.js';
import type { SandboxCluster } from './sandbox.js';

const ACCOUNT = { namespace: DEFAULT_SYSTEM_NAMESPACE, name: 'sandbox-worker' };
const TOKEN_SECONDS = 7 * 24 * 3600;

/** Writes a kubeconfig with a ServiceAccount's token, and returns its path. */
export async function kubeconfigOfAccount(hub: SandboxCluster, { namespace, name }: typeof ACCOUNT): Promise<string> {
  const { status } = await hub.client.request<{ status: { token: string } }>(
    'POST',
    `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`,
    { body: { spec: { expirationSeconds: TOKEN_SECONDS } } },
  );
  const path = join(hub.folder, `${name}.kubeconfig`);
  await writeFile(path, kubeconfigText({ ...hub, token: status.token }), { mode: 0o600 });
  return path;
}

/** Makes an account with the rights that the chart gives a worker, and returns the path of its kubeconfig. */
export async function createWorkerAccount(hub: SandboxCluster): Promise<string> {
  const { client } = hub;
  const file = packagePath('charts', 'fairlead', 'rbac.yaml');
  const rules = parseYaml(await readFile(file, 'utf8'), file) as Record<'clusterWide' | 'systemNamespace', unknown>;
  await ensureNamespace(client, ACCOUNT.namespace);
  await client.apply(SERVICE_ACCOUNT, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: ACCOUNT });

  for (const [role, binding, metadata, granted] of [
    [CLUSTER_ROLE, CLUSTER_ROLE_BINDING, { name: ACCOUNT.name }, rules.clusterWide],
    [ROLE, ROLE_BINDING, ACCOUNT, rules.systemNamespace],
  ] as const) {
    const roleRef = { apiGroup: RBAC_GROUP, kind: role.kind, name: ACCOUNT.name };
    await client.apply(role, { apiVersion: role.apiVersion, kind: role.kind, metadata, rules: granted });
    await client.apply(binding, { metadata, roleRef, subjects: [{ kind: 'ServiceAccount', ...ACCOUNT }] });
  }
  return kubeconfigOfAccount(hub, ACCOUNT);
}
