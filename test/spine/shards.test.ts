import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { labelled, temporalClient, Workspace } from '../support/workspace.js';

const inShard = (id: string) => ({ 'fleet.cattle.io/shard-ref': id });
let sandbox, temporal, blue;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  [blue, temporal] = await Promise.all([
    sandbox.startWorker({ shard: 'blue', args: ['--lease-seconds', '8'] }),
    temporalClient(sandbox),
    sandbox.startWorker(),
  ]);
});
afterAll(() => sandbox?.stop());

const describeRun = (ws, name) => temporal.workflow.getHandle(ws.workflowId(name)).describe();

async function reasonsOf(ws, name): Promise<string[]> {
  const { events } = await temporal.workflow.getHandle(ws.workflowId(name)).fetchHistory();
  const payloads = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.input.payloads ?? []);
  return payloads.flatMap(({ data }) => JSON.parse(Buffer.from(data).toString()).reasons);
}

test('a cluster of any shard wakes just the Bundles whose result changes, each on its own shard', async () => {
  const ws = await Workspace.create(sandbox, 'wake');
  const bundles = {
    'gpu-default': {},
    'gpu-blue': inShard('blue'),
    'other-default': {},
    'other-blue': inShard('blue'),
  };
  for (const [name, labels] of Object.entries(bundles))
    await ws.bundle(name, '1', { targets: labelled({ role: name.split('-')[0] }) }, labels);
  for (const name of Object.keys(bundles)) await ws.untilState(name, 'NoClusters');
  const bothOn = (clusters) => Promise.all(['gpu-default', 'gpu-blue'].map((name) => ws.untilOn(name, clusters)));

  await ws.agentClusters(['one'], { role: 'gpu' });
  await ws.agentClusters(['two'], { role: 'gpu', ...inShard('blue') });
  await bothOn(['one', 'two']);
  await ws.patch(CLUSTER, 'one', { metadata: { labels: { rack: 'unrelated' } } });
  await ws.patch(CLUSTER, 'two', { metadata: { labels: { role: 'none' } } });
  await bothOn(['one']);
  await ws.patch(CLUSTER, 'two', { metadata: { labels: { role: 'gpu' } } });
  await bothOn(['one', 'two']);
  await ws.delete(CLUSTER, 'two');
  await bothOn(['one']);

  for (const name of ['other-default', 'other-blue']) expect(await reasonsOf(ws, name)).toEqual([]);
  expect((await describeRun(ws, 'gpu-default')).taskQueue).toBe('fairlead');
  expect((await describeRun(ws, 'gpu-blue')).taskQueue).toBe('fairlead-blue');
  const started = blue.records().filter(({ reason }) => reason === 'RolloutStarted');
  expect(started.map(({ bundle }) => bundle).sort()).toEqual(['wake/gpu-blue', 'wake/other-blue']);
  await eventually(async () => expect((await ws.get(CLUSTER, 'one')).status.summary.desiredReady).toBe(2));
});

test('a change that alters no result sends no signal', async () => {
  const ws = await Workspace.create(sandbox, 'quiet');
  await ws.agentClusters(['one'], { role: 'a' });
  await ws.bundle('plain', '1');
  await ws.bundle('templated', '1', { helm: { values: { role: '${ .ClusterLabels.role }' } } });
  await ws.report('plain', 'one');
  await ws.untilOn('templated', ['one']);
  await eventually(async () =>
    expect((await describeRun(ws, 'plain')).searchAttributes.FairleadState).toEqual(['Ready']),
  );
  const before = await reasonsOf(ws, 'plain');
  const { deploymentID } = (await ws.deployment('templated', 'one')).spec;
  await ws.patch(CLUSTER, 'one', { metadata: { labels: { role: 'b' } } });
  await eventually(async () => (await ws.deployment('templated', 'one')).spec.deploymentID !== deploymentID);
  expect(await reasonsOf(ws, 'plain')).toEqual(before);
});

test('a Bundle created again, or a run of another version, gets a new run', async () => {
  const ws = await Workspace.create(sandbox, 'again');
  const old = await temporal.workflow.start('bundleWorkflow', {
    workflowId: ws.workflowId('app'),
    taskQueue: 'retired',
    memo: { version: 0 },
  });
  const { metadata } = await ws.bundle('app', '1');
  await expect(old.result()).rejects.toThrow();
  await ws.untilState('app', 'NoClusters');
  await ws.patch(BUNDLE, 'app', { metadata: { finalizers: null } });
  await ws.delete(BUNDLE, 'app');
  const second = await ws.bundle('app', '2');
  expect(second.metadata.uid).not.toBe(metadata.uid);
  await eventually(async () =>
    expect(await describeRun(ws, 'app')).toMatchObject({
      status: { name: 'RUNNING' },
      memo: { uid: second.metadata.uid },
    }),
  );
});

test('a Bundle that changes shard while it is being deleted is uninstalled by the new shard', async () => {
  const ws = await Workspace.create(sandbox, 'leaving');
  const link = await sandbox.startProxy(sandbox.hub);
  await sandbox.addCluster('leaving', 'one', link);
  await ws.bundle('app', '1', {}, inShard('blue'));
  await ws.untilState('app', 'Ready');
  const refusal = link.inject({ method: 'DELETE', reply: 500 });
  await ws.delete(BUNDLE, 'app');
  await eventually(() => refusal.hits > 0);
  await ws.patch(BUNDLE, 'app', { metadata: { labels: inShard(null) } });
  await eventually(async () => !(await ws.deployment('app', 'one')).metadata.labels['fleet.cattle.io/shard-ref']);
  refusal.remove();
  await eventually(async () => !(await ws.get(BUNDLE, 'app')));
  expect(await ws.versionOn(sandbox.hub, 'app')).toBeUndefined();
});

test("a shard whose cache is behind does not end the run of a Bundle's new shard", async () => {
  const ws = await Workspace.create(sandbox, 'behind');
  const link = await sandbox.startProxy(sandbox.hub);
  const KUBECONFIG = join(sandbox.folder, 'behind.kubeconfig');
  await writeFile(KUBECONFIG, link.kubeconfig);
  const slow = await sandbox.startWorker({ shard: 'slow', env: { KUBECONFIG } });
  const delay = link.delay(/bundles\?watch=true/);
  await ws.bundle('app', '1', {}, inShard('slow'));
  await ws.bundle('app', '1');
  await ws.untilState('app', 'NoClusters');
  const { runId } = await describeRun(ws, 'app');
  delay.remove();
  await ws.bundle('later', '1', {}, inShard('slow'));
  await ws.untilState('later', 'NoClusters');
  expect(await describeRun(ws, 'app')).toMatchObject({ runId, status: { name: 'RUNNING' } });
  await slow.stop();
});

test('a standby takes over when the holder stops', async () => {
  const standby = await sandbox.startWorker({ shard: 'blue', wait: false, args: ['--lease-seconds', '5'] });
  await standby.untilLogged('standing by');
  expect(standby.lines.join()).not.toContain('worker ready');
  await blue.stop();
  await standby.untilLogged('worker ready');
  blue = standby;
});

test('status names a dead shard, and a Bundle moves away from it without being redeployed', async () => {
  const ws = await Workspace.create(sandbox, 'move');
  await ws.agentClusters(['one']);
  await ws.bundle('app', '1', {}, inShard('blue'));
  await ws.report('app', 'one');
  await ws.untilState('app', 'Ready');
  const before = await ws.deployment('app', 'one');
  await blue.kill();
  await eventually(async () => expect(await ws.run('status')).toMatch(/NoWorker +shard blue has no worker/));
  expect(await ws.run('explain', 'app', 'one')).toMatch(/Nothing moves while shard blue has no worker/);

  await ws.bundle('app', '1');
  await eventually(async () =>
    expect((await ws.deployment('app', 'one')).metadata.labels).not.toHaveProperty(['fleet.cattle.io/shard-ref']),
  );
  expect((await describeRun(ws, 'app')).taskQueue).toBe('fairlead');
  expect((await ws.deployment('app', 'one')).metadata).toMatchObject({
    uid: before.metadata.uid,
    generation: before.metadata.generation,
  });
});

test('with no address, a worker keeps its workflows in an embedded Temporal across a restart', async () => {
  const ws = await Workspace.create(sandbox, 'embedded');
  const start = async () => {
    const worker = await sandbox.startWorker({ shard: 'solo', env: { TEMPORAL_ADDRESS: '' } });
    const { address } = worker.records().find(({ msg }) => msg === 'embedded Temporal started');
    const client = await temporalClient({ temporal: { address }, onStop: (cleanup) => sandbox.onStop(cleanup) });
    return { worker, runId: async () => (await client.workflow.getHandle(ws.workflowId('app')).describe()).runId };
  };
  const first = await start();
  await ws.bundle('app', '1', {}, inShard('solo'));
  await ws.untilState('app', 'NoClusters');
  const runId = await first.runId();
  await first.worker.stop();
  const second = await start();
  await ws.agentClusters(['one']);
  await ws.untilOn('app', ['one']);
  expect(await second.runId()).toBe(runId);
});
