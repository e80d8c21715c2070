import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { NAMESPACE } from '../../api/core.js';
import { QUEUE_KINDS, WORKLOAD } from '../../api/kueue.js';
import { installKueueCrds } from '../../sandbox/kueue.js';
import type { SandboxCluster } from '../support/sandbox.js';

export const { ResourceFlavor: FLAVOR, ClusterQueue: CLUSTER_QUEUE, LocalQueue: LOCAL_QUEUE } = QUEUE_KINDS;

const data = process.env.FAIRLEAD_TEST_DATA;

/** Each names a cluster. The second has the CRDs that Kueue ships. */
export const CRD_SETS = data ? ['stand-in', 'upstream'] : ['stand-in'];

export function installCrds(server: SandboxCluster, set: string) {
  if (set === 'stand-in') return installKueueCrds(server);
  const folder = join(data, 'kueue-crds');
  return installKueueCrds(
    server,
    readdirSync(folder).map((file) => parse(readFileSync(join(folder, file), 'utf8'))),
  );
}

/** One test's part of a cluster: a namespace, and the cluster-wide objects whose names start with its name. */
export class Corner {
  constructor(
    readonly server: SandboxCluster,
    readonly name: string,
  ) {}

  get client() {
    return this.server.client;
  }

  async open() {
    await this.client.create(NAMESPACE, { metadata: { name: this.name } });
    return this;
  }

  /** `{ a: ['train'] }` is ClusterQueue `<name>-a` with LocalQueue `<name>/train`. */
  spec(queues: Record<string, string[]>, kueue: object = {}): any {
    const equalResources = Object.entries(queues).map(([queue, locals]) => ({
      name: `${this.name}-${queue}`,
      localQueues: locals.map((name) => ({ name, namespace: this.name })),
    }));
    const flavors = [{ name: `${this.name}-gpu`, capacity: { 'example.com/gpu': 8, cpu: 64, memory: '1Ti' } }];
    return { targets: [{ clusterSelector: {} }], enableKueue: true, kueue: { flavors, equalResources, ...kueue } };
  }

  /** What exists, in the form that `spec` takes. */
  async queues(): Promise<Record<string, string[]>> {
    const found = {};
    for (const { metadata } of await this.mine(CLUSTER_QUEUE)) found[this.short(metadata.name)] = [];
    for (const { metadata, spec } of await this.client.list(LOCAL_QUEUE, { namespace: this.name }))
      (found[this.short(spec.clusterQueue)] ?? (found['a missing ClusterQueue'] ??= [])).push(metadata.name);
    return found;
  }

  async flavors(): Promise<string[]> {
    return (await this.mine(FLAVOR)).map(({ metadata }) => this.short(metadata.name));
  }

  ref(kind, name: string) {
    return kind.namespaced ? { namespace: this.name, name } : { name: `${this.name}-${name}` };
  }

  get(kind, name: string): Promise<any> {
    return this.client.get(kind, this.ref(kind, name));
  }

  patch(kind, name: string, patch: object, options = {}) {
    return this.client.patch(kind, this.ref(kind, name), patch, { fieldManager: 'administrator', ...options });
  }

  async submit(job: string, queueName: string, admittedBy?: string) {
    const template = { spec: { containers: [{ name: 'main', image: 'train' }] } };
    const spec = { queueName, podSets: [{ name: 'main', count: 1, template }] };
    await this.client.create(WORKLOAD, { metadata: this.ref(WORKLOAD, job), spec });
    if (!admittedBy) return;
    const admission = { clusterQueue: `${this.name}-${admittedBy}`, podSetAssignments: [{ name: 'main' }] };
    await this.patch(WORKLOAD, job, { status: { admission } }, { subresource: 'status' });
  }

  finish(job: string) {
    const finished = { type: 'Finished', status: 'True', reason: 'Succeeded', message: '' };
    const conditions = [{ ...finished, lastTransitionTime: '2026-01-01T00:00:00Z' }];
    return this.patch(WORKLOAD, job, { status: { conditions } }, { subresource: 'status' });
  }

  async mine(kind): Promise<any[]> {
    return (await this.client.list(kind)).filter(({ metadata }) => metadata.name.startsWith(`${this.name}-`));
  }

  private short(name: string) {
    return name.slice(this.name.length + 1);
  }
}

export const quotasOf = (clusterQueue, flavor = 0) =>
  Object.fromEntries(
    clusterQueue.spec.resourceGroups[0].flavors[flavor].resources.map(({ name, nominalQuota }) => [name, nominalQuota]),
  );
