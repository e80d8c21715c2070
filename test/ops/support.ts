import { cp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { SERVICE_ACCOUNT } from '../../api/core.js';
import { CLUSTER_ROLE_BINDING, RBAC_GROUP } from '../../api/rbac.js';
import { kubeconfigOfAccount } from '../../sandbox/worker-account.js';
import type { Sandbox, SandboxCluster } from '../support/sandbox.js';

export async function probe(port: number, path: string): Promise<[number, string]> {
  const response = await fetch(`http://127.0.0.1:${port}${path}`);
  return [response.status, (await response.text()).trim()];
}

export interface Series {
  name: string;
  labels: Record<string, string>;
  value: number;
}

export async function scrape(port: number) {
  const [status, text] = await probe(port, '/metrics');
  expect(status).toBe(200);
  const series = text
    .split('\n')
    .filter((line) => line && !line.startsWith('#'))
    .map((line): Series => {
      const [, name, pairs = '', value] = /^(\w+)(?:\{(.*)\})? (\S+)$/.exec(line);
      const labels = Object.fromEntries([...pairs.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map(([, ...pair]) => pair));
      return { name, labels, value: Number(value) };
    });
  const matching = (wanted: string, some: object = {}) =>
    series.filter(({ name, labels }) => name === wanted && Object.entries(some).every(([k, v]) => labels[k] === v));
  return { series, values: (name: string, labels?: object) => matching(name, labels).map(({ value }) => value) };
}

/** Makes an administrator with a token of its own, and returns the path of its kubeconfig. */
export async function administrator(server: SandboxCluster, name: string): Promise<string> {
  const account = { namespace: 'default', name };
  await server.client.create(SERVICE_ACCOUNT, { metadata: account });
  await server.client.create(CLUSTER_ROLE_BINDING, {
    metadata: { name },
    roleRef: { apiGroup: RBAC_GROUP, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
  return kubeconfigOfAccount(server, account);
}

/** Copies etcd's data as it is now. Returns the function that puts it back, which restarts etcd and the hub. */
export async function snapshotEtcd({ folder, etcd, hub }: Sandbox): Promise<() => Promise<void>> {
  const [data, snapshot] = [join(folder, 'etcd'), join(folder, 'snapshot')];
  etcd.process().signal('SIGSTOP');
  await cp(data, snapshot, { recursive: true });
  etcd.process().signal('SIGCONT');
  return async () => {
    await Promise.all([hub.stop(), etcd.stop()]);
    await rm(data, { recursive: true });
    await rename(snapshot, data);
    await etcd.start();
    await hub.start();
  };
}
