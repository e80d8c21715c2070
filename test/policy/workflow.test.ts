import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CLUSTER_POLICY } from '../../api/cluster-policy.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, CRD, LEASE } from '../../api/core.js';
import { NODE } from '../../api/hardware.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING } from '../../api/rbac.js';
import { shardLeaseName } from '../../api/shards.js';
import { POLICY } from '../../api/tenant-policy.js';
import { installKueueCrds, keepQueuesActive, readyNode, standInKueueCrds } from '../../sandbox/kueue.js';
import { eventually, startSandbox, type FairleadProcess, type Sandbox } from '../support/sandbox.js';
import { labelled, temporalClient, Workspace } from '../support/workspace.js';
import { CLUSTER_QUEUE, Corner, CRD_SETS, installCrds, LOCAL_QUEUE, quotasOf } from './kueue.js';

let sandbox: Sandbox;
let worker: FairleadProcess;
const stopped = new AbortController();

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true, clusters: CRD_SETS });
  const equip = async (server) => {
    await installCrds(server, server.name);
    await keepQueuesActive(server.client, stopped.signal);
  };
  [worker] = await Promise.all([sandbox.startWorker(), ...sandbox.clusters.map(equip)]);
});
afterAll(() => {
  stopped.abort();
  return sandbox?.stop();
});

/** A workspace, a corner of one cluster, and a policy called `gpu`. */
async function scene(name: string, server = sandbox.clusters[0]) {
  const [space, corner] = await Promise.all([Workspace.create(sandbox, name), new Corner(server, name).open()]);
  const until = (expected: object): Promise<any> =>
    eventually(async () => {
      const { metadata, status } = await space.get(CLUSTER_POLICY, 'gpu');
      expect(status).toMatchObject({ observedGeneration: metadata.generation, ...expected });
      return status;
    });
  return {
    space,
    corner,
    until,
    put: (spec: object, labels = {}) => space.put(CLUSTER_POLICY, 'gpu', { spec }, labels),
    untilState: (state: string, readyClusters?: string) =>
      until({ display: { state, ...(readyClusters && { readyClusters }) } }),
    untilGone: () => eventually(async () => !(await space.get(CLUSTER_POLICY, 'gpu'))),
    records: () => space.client.list(CONFIG_MAP, { namespace: name }),
  };
}

test.each(CRD_SETS)('with %s CRDs, queues follow the hardware and the spec, rest, and go when idle', async (set) => {
  const name = `life-${set}`;
  const server = sandbox.clusters[CRD_SETS.indexOf(set)];
  const { space, corner, put, until, untilState, untilGone, records } = await scene(name, server);
  const addNode = (node) => server.client.create(NODE, readyNode(node, { 'nvidia.com/gpu': '8', cpu: '96' }));
  const gpusOf = async (queue) => quotasOf(await corner.get(CLUSTER_QUEUE, queue))['nvidia.com/gpu'];
  const tolerations = [{ key: 'nvidia.com/gpu', operator: 'Exists' }];
  const flavors = [{ name: `${name}-h100`, tolerations, resources: ['nvidia.com/gpu'] }];
  const spec = (queues, weight = 3) => ({
    ...corner.spec(queues, { flavors, weightedResources: [{ name: `${name}-research`, weight }] }),
    resyncPeriod: '1s',
  });
  await addNode('one');
  await put(spec({ a: ['train'], b: [] }));
  await untilState('Ready', '0/0');
  await sandbox.addCluster(name, 'edge', server);
  await untilState('Ready', '1/1');
  await addNode('two');
  await addNode('three');
  await until({ clusters: [{ capacity: [{ nodes: 3 }] }] });
  await server.client.delete(NODE, { name: 'three' });
  await until({ clusters: [{ capacity: [{ nodes: 2 }] }] });
  expect(await Promise.all(['research', 'a', 'b'].map(gpusOf))).toEqual(['10', '3', '3']);

  await put({ ...spec({ a: ['train'], b: [] }, 2), paused: true });
  await untilState('Paused');
  expect(await space.run('status', 'clusterpolicy/gpu')).toMatch(/update ClusterQueue .*-research: .*gpu 10 -> 8/);
  expect(await gpusOf('research')).toBe('10');

  await corner.submit('job', 'train', 'a');
  await put(spec({ b: ['train'] }));
  await untilState('Retiring', '1/1');
  const explained = await space.run('explain', 'clusterpolicy/gpu', 'edge');
  expect(explained).toMatch(/-a is retiring: 1 running[^]*\(2 nodes\) +192 +0 +16[^]*-research +144 +0 +12/);

  const run = (await temporalClient(sandbox)).workflow.getHandle(`clusterpolicy/${name}/gpu`);
  const writes = async () => [...(await sandbox.hub.writes()), ...(await server.writes())];
  const ours = async () => (await writes()).filter(({ resource }) => /polic|configmap|queues$|flavor/.test(resource));
  const before = await ours();
  const resyncs = new Set();
  await eventually(async () => resyncs.add((await run.query<any>('resync')).lastAt).size > 3);
  expect(await ours()).toEqual(before);

  await space.delete(CLUSTER_POLICY, 'gpu');
  await until({ display: { state: 'Deleting' }, states: { Retiring: 1 } });
  expect(await corner.queues()).toEqual({ a: [], b: ['train'] });
  await corner.finish('job');
  await untilGone();
  expect([await corner.queues(), await corner.flavors(), await records()]).toEqual([{}, [], []]);
  await run.result();
});

test("each cluster's trouble is its own state, and a silent one delays no other", async () => {
  const { space, corner, put, until, untilGone } = await scene('trouble');
  const [stuck, dead] = await Promise.all([sandbox.startProxy(sandbox.hub), sandbox.startProxy(sandbox.hub, 'reset')]);
  const hang = stuck.inject({ path: /kueue/, reply: 'hang' });
  await sandbox.addCluster('trouble', 'good', corner.server);
  await sandbox.addCluster('trouble', 'stuck', stuck);
  await sandbox.addCluster('trouble', 'dead', dead);
  await sandbox.addCluster('trouble', 'bare', sandbox.hub);
  await space.put(CLUSTER, 'pulled', { spec: {} });
  await put(corner.spec({ a: ['train'] }));
  const states = { Unreachable: 1, Unsupported: 1, Pending: 1 };
  await until({ states: { ...states, NoKueue: 1, Ready: 1 } });
  await put({ ...corner.spec({ b: ['train'] }), resyncPeriod: '1s' });
  await eventually(async () => expect(await corner.queues()).toEqual({ b: ['train'] }));
  expect(hang.hits).toBe(1);

  const old = standInKueueCrds({ version: 'v1beta1' });
  await installKueueCrds(sandbox.hub, old);
  await until({ states: { KueueTooOld: 1 } });
  for (const { metadata } of old) await space.client.delete(CRD, metadata);
  await eventually(async () => !(await space.client.list(CRD)).some(({ metadata }) => /kueue/.test(metadata.name)));
  await installKueueCrds(sandbox.hub);
  await until({ states: { Ready: 2 } });

  await space.delete(CLUSTER_POLICY, 'gpu');
  await untilGone();
  expect([await corner.queues(), await space.client.list(LOCAL_QUEUE)]).toEqual([{}, []]);
});

test('an invalid edit is named and changes nothing, and enableKueue: false cleans up', async () => {
  const { space, corner, put, untilState, records } = await scene('invalid');
  await sandbox.addCluster('invalid', 'edge', corner.server);
  await put(corner.spec({ a: ['train'] }));
  await untilState('Ready', '1/1');
  const twice = corner.spec({ b: ['serve'], c: ['serve'] });
  await put(twice);
  await untilState('Invalid');
  expect(await space.run('status')).toMatch(/clusterpolicy\/gpu .*Invalid .*LocalQueue invalid\/serve is already in/);
  expect(await corner.queues()).toEqual({ a: ['train'] });
  await put({ ...twice, enableKueue: false });
  await untilState('Ready', '0/0');
  expect([await corner.queues(), await records()]).toEqual([{}, []]);
});

test("under a namespace's limits, a policy writes only with the rights of an allowed account", async () => {
  const { space, corner, put, until, untilState } = await scene('tenant');
  const spec = corner.spec({ a: ['train'] });
  await space.put(POLICY, 'limits', { requireServiceAccount: true, allowedServiceAccounts: ['queues'] });
  await sandbox.addCluster('tenant', 'edge', corner.server);
  await space.bundle('plain', '1');
  await space.untilState('plain', 'Invalid');
  await put(spec);
  await until({ display: { state: expect.stringMatching(/Invalid|Ready/) } });
  expect(await corner.queues()).toEqual({});
  expect(await space.run('explain', 'clusterpolicy/gpu', 'edge')).toMatch(/serviceAccount must name an account/);
  await put({ ...spec, serviceAccount: 'root' });
  await untilState('Invalid');

  await put({ ...spec, serviceAccount: 'queues' });
  await until({ clusters: [{ state: 'Error', message: expect.stringMatching(/cattle-fleet-system:queues" cannot/) }] });
  const metadata = { name: 'queues' };
  const rules = [
    { apiGroups: ['kueue.x-k8s.io'], resources: ['*'], verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
  ];
  await corner.client.create(CLUSTER_ROLE, { metadata, rules } as any);
  await corner.client.create(CLUSTER_ROLE_BINDING, {
    metadata,
    roleRef: { kind: 'ClusterRole', ...metadata },
    subjects: [{ kind: 'ServiceAccount', namespace: DEFAULT_SYSTEM_NAMESPACE, ...metadata }],
  } as any);
  await put({ ...corner.spec({ b: ['train'] }), serviceAccount: 'queues', resyncPeriod: '1s' });
  await untilState('Ready', '1/1');
  await space.patch(CLUSTER_POLICY, 'gpu', { spec: corner.spec({ c: ['train'] }) });
  await eventually(async () => expect(await corner.queues()).toEqual({ c: ['train'] }));
  await space.patch(CLUSTER_POLICY, 'gpu', { spec: { resyncPeriod: '0s' } });
  await untilState('Ready', '1/1');

  await space.put(POLICY, 'limits', { allowedServiceAccounts: ['other'] });
  await untilState('Invalid');
  expect(await corner.queues()).toEqual({ c: ['train'] });
});

test("a Cluster of any shard wakes a policy, which only its own shard's worker serves", async () => {
  const { space, corner, put, untilState } = await scene('shards');
  const elsewhere = { 'fleet.cattle.io/shard-ref': 'elsewhere' };
  await space.put(CLUSTER_POLICY, 'foreign', { spec: corner.spec({ z: [] }) }, elsewhere);
  await put({ ...corner.spec({ a: [] }), targets: labelled({ gpu: 'yes' }), resyncPeriod: '0s' });
  await sandbox.addCluster('shards', 'edge', corner.server, elsewhere);
  await untilState('Ready', '0/0');
  await space.patch(CLUSTER, 'edge', { metadata: { labels: { gpu: 'yes' } } });
  await untilState('Ready', '1/1');
  expect([await corner.queues(), (await space.get(CLUSTER_POLICY, 'foreign')).status]).toEqual([{ a: [] }, undefined]);
  await space.patch(CLUSTER, 'edge', { metadata: { labels: { gpu: 'no' } } });
  await untilState('Ready', '0/0');
  expect(await corner.queues()).toEqual({});
  expect(await space.run('explain', 'clusterpolicy/gpu', 'edge')).toContain('no target matches');
});

test('queues are cleaned up though the worker died at its first write and Temporal lost its database', async () => {
  const deleted = await scene('deleted');
  await sandbox.addCluster('deleted', 'edge', deleted.corner.server);
  await deleted.put(deleted.corner.spec({ a: ['train'] }));
  await deleted.untilState('Ready', '1/1');
  const { space, corner, put, untilState, records } = await scene('lost');
  const proxy = await sandbox.startProxy(corner.server);
  const hang = proxy.inject({ method: 'POST', path: /clusterqueues/, reply: 'hang' });
  await sandbox.addCluster('lost', 'edge', proxy, { gpu: 'yes' });
  await put({ ...corner.spec({ a: [] }), targets: labelled({ gpu: 'yes' }) });
  await eventually(() => hang.hits > 0);
  await worker.kill();
  hang.remove();
  expect([await corner.flavors(), await records()]).toMatchObject([['gpu'], [{ data: { clusters: 'edge' } }]]);
  await sandbox.temporal.stop();
  for (const end of ['', '-wal', '-shm']) await rm(join(sandbox.folder, `temporal.db${end}`), { force: true });
  await sandbox.temporal.start();
  await space.client.delete(LEASE, { namespace: DEFAULT_SYSTEM_NAMESPACE, name: shardLeaseName('') });
  await space.patch(CLUSTER, 'edge', { metadata: { labels: { gpu: 'no' } } });
  await deleted.space.delete(CLUSTER_POLICY, 'gpu');
  worker = await sandbox.startWorker();
  await deleted.untilGone();
  expect([await deleted.corner.queues(), await deleted.records()]).toEqual([{}, []]);
  await untilState('Ready', '0/0');
  expect([await corner.flavors(), await records()]).toEqual([[], []]);
});
