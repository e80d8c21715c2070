import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER } from '../../api/cluster.js';
import { EVENT, SECRET, secretText } from '../../api/core.js';
import { SCHEDULE } from '../../api/schedule.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { labelled, temporalClient, Workspace } from '../support/workspace.js';
import { stage } from './simulation.js';

const WORKER = { args: ['--lease-seconds', '8'] };
let sandbox, worker;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  worker = await sandbox.startWorker(WORKER);
});
afterAll(() => sandbox?.stop());

async function staged(namespace: string) {
  const ws = await Workspace.create(sandbox, namespace);
  await ws.agentClusters(['canary'], { stage: 'canary' });
  await ws.agentClusters(['prod-1', 'prod-2'], { stage: 'prod' });
  return ws;
}
const ALL = ['canary', 'prod-1', 'prod-2'];
const explained = async (ws, bundle, cluster) => JSON.parse(await ws.run('explain', bundle, cluster, '-o', 'json'));

async function complete(ws, clusters = ALL) {
  const { rollout } = await ws.untilState('app', 'Progressing');
  for (const cluster of clusters) {
    await eventually(async () => expect(await ws.clustersOf('app', rollout.revision)).toContain(cluster));
    await ws.report('app', cluster);
  }
  await eventually(async () => expect((await ws.untilState('app', 'Ready')).rollout.phase).toBe('Complete'));
  return rollout.revision;
}

test('a partition waits for the one before it on this revision, and for an approval that covers one rollout', async () => {
  const ws = await staged('approval');
  const rolloutStrategy = { partitions: [stage('canary'), stage('prod', { requireApproval: true })] };
  await ws.bundle('app', '1', { rolloutStrategy });
  await ws.report('app', 'canary');
  await ws.untilState('app', 'AwaitingApproval');
  expect(await ws.clustersOf('app')).toEqual(['canary']);
  expect(await explained(ws, 'app', 'prod-1')).toMatchObject({
    upToDate: false,
    reason: 'Approval',
    command: 'fairlead approve app prod -n approval',
  });
  expect(await ws.run('status')).toMatch(/bundle\/app +1\/3 +AwaitingApproval.*\n +canary +█+ +1\/1\n +prod +░+ +0\/2/);
  expect((await ws.cli('approve', 'app', 'prd')).stderr).toMatch(/no partition "prd"; it has: canary, prod/);

  await ws.run('approve', 'app', 'prod');
  const first = await complete(ws);
  expect(await explained(ws, 'app', 'prod-1')).toMatchObject({ upToDate: true, revision: first });

  await ws.bundle('app', '2', { rolloutStrategy });
  await ws.untilState('app', 'Progressing', /waiting for partition canary/);
  await ws.run('approve', 'app', 'prod');
  expect(await explained(ws, 'app', 'prod-1')).toMatchObject({ reason: 'Partition' });
  expect(await ws.clustersOf('app', first)).toEqual(['prod-1', 'prod-2']);
  await complete(ws);

  await ws.bundle('app', '1', { rolloutStrategy });
  await ws.untilOn('app', ['canary'], first);
  await ws.report('app', 'canary');
  await ws.untilState('app', 'AwaitingApproval');
  const { rollouts } = JSON.parse(await ws.run('history', 'app', '-o', 'json'));
  expect(rollouts.map(({ number, phase, clusters }) => [number, phase, clusters.length])).toEqual([
    [3, 'Progressing', 1],
    [2, 'Complete', 2],
    [1, 'Complete', 0],
  ]);
  expect(rollouts[1].approvedBy[0]).toMatch(/^Partition prod by \S+ at 20/);
  const reasons = async () => (await ws.client.list(EVENT, { namespace: ws.namespace })).map(({ reason }) => reason);
  await eventually(async () =>
    expect(await reasons()).toEqual(
      expect.arrayContaining(['RolloutStarted', 'AwaitingApproval', 'Approved', 'PartitionPassed', 'RolloutComplete']),
    ),
  );
});

test('a revision that misses its deadline is rolled back with its values, and stays so until a retry', async () => {
  const ws = await staged('rollback');
  const spec = (color, more = {}) => ({
    helm: { values: { color } },
    rolloutStrategy: { partitions: [stage('canary'), stage('prod')], ...more },
  });
  const valuesOn = async (cluster) =>
    secretText(await ws.client.get(SECRET, ws.deploymentRef('app', cluster)), 'values');
  await ws.bundle('app', '1', spec('green'));
  const good = await complete(ws);
  const untouched = (await ws.deployment('app', 'prod-1')).metadata.generation;

  await ws.bundle('app', '2', spec('red', { progressDeadline: '1s', onFailure: 'Rollback' }));
  await eventually(async () => expect((await ws.get(BUNDLE, 'app')).status.rollout.rollbackTo?.revision).toBe(good));
  await ws.untilOn('app', ALL, good);
  const status = await ws.untilState('app', 'RolledBack');
  expect(status.conditions).toContainEqual(
    expect.objectContaining({ type: 'Ready', status: 'False', reason: 'RolledBack' }),
  );
  expect(await valuesOn('canary')).toBe('{"color":"green"}');
  expect((await ws.deployment('app', 'prod-1')).metadata.generation).toBe(untouched);

  await ws.bundle('app', '2', spec('red'));
  await ws.untilState('app', 'RolledBack');
  await ws.run('resume', 'app');
  await ws.untilOn('app', ['prod-1', 'prod-2'], good);

  // The held clusters' values come back from their own revision, not from the one that is waiting.
  await ws.client.delete(SECRET, ws.deploymentRef('app', 'prod-1'));
  await eventually(async () => expect(await valuesOn('prod-1')).toBe('{"color":"green"}'));

  await complete(ws);
  const { number } = (await ws.get(BUNDLE, 'app')).status.rollout;
  await expect(ws.run('rollback', 'app', '--to', `${number}`)).rejects.toThrow(/not an earlier one/);
  await ws.run('rollback', 'app');
  await ws.untilOn('app', ALL, good);
  expect(await valuesOn('prod-2')).toBe('{"color":"green"}');
});

test('a paused Bundle stages an edit and holds removals until it is resumed', async () => {
  const ws = await staged('pause');
  await ws.bundle('app', '1');
  const first = await complete(ws);
  await ws.run('pause', 'app');
  await ws.bundle('app', '2', { targets: labelled({ stage: 'prod' }) });
  await eventually(async () => {
    const { spec } = await ws.deployment('app', 'prod-1');
    expect([spec.paused, spec.stagedDeploymentID === spec.deploymentID]).toEqual([true, false]);
  });
  expect(await explained(ws, 'app', 'canary')).toMatchObject({
    reason: 'Paused',
    command: 'fairlead resume app -n pause',
  });
  expect(await ws.clustersOf('app', first)).toEqual(ALL);
  expect((await ws.deployment('app', 'canary')).spec.paused).toBe(true);
  await ws.run('resume', 'app');
  await ws.untilOn('app', [], first);
  await ws.untilOn('app', ['prod-1', 'prod-2']);
});

test('a group edit that drops most members is held, cleared by an undo, and released exactly as approved', async () => {
  const ws = await Workspace.create(sandbox, 'guard');
  const dropped = ['b', 'c', 'd'];
  await ws.agentClusters(['a'], { site: 'x', keep: 'yes' });
  await ws.agentClusters(dropped, { site: 'x' });
  const group = (matchLabels) => ws.put(CLUSTER_GROUP, 'shops', { spec: { selector: { matchLabels } } });
  await group({ site: 'x' });
  await ws.bundle('app', '1', { targets: [{ clusterGroup: 'shops' }] });
  await complete(ws, ['a', ...dropped]);

  await group({ keep: 'yes' });
  await ws.untilState('app', 'RemovalsHeld', /would leave 3 of its 4 clusters/);
  expect(await explained(ws, 'app', 'b')).toMatchObject({ reason: 'RemovalHeld' });
  await group({ site: 'x' });
  expect((await ws.untilState('app', 'Ready')).removals).toBeUndefined();

  await group({ keep: 'yes' });
  await ws.untilState('app', 'RemovalsHeld');
  await ws.run('approve', 'app', '--removals', '--cluster', 'b');
  await ws.untilOn('app', ['a', 'c', 'd']);
  await ws.run('approve', 'app', '--removals');
  await ws.untilOn('app', ['a']);
  await eventually(async () => expect((await ws.untilState('app', 'Ready')).approvals).toBeUndefined());
  expect(await explained(ws, 'app', 'b')).toMatchObject({
    reason: 'NotTargeted',
    message: 'not targeted: no target matches',
  });
});

test('a relabel that would strip one cluster is held, and deleting a Bundle is not', async () => {
  const ws = await Workspace.create(sandbox, 'strip');
  await ws.agentClusters(['edge'], { site: 'x' });
  const bundles = ['one', 'two', 'three', 'four'];
  for (const name of bundles) await ws.bundle(name, '1', { targets: labelled({ site: 'x' }) });
  for (const name of bundles) await ws.untilOn(name, ['edge']);
  await ws.put(CLUSTER, 'edge', { spec: {} }, { site: 'typo' });
  for (const name of bundles) await ws.untilState(name, 'RemovalsHeld', /cluster strip\/edge would lose 4 of its 4/);
  await ws.delete(BUNDLE, 'four');
  await eventually(async () => !(await ws.get(BUNDLE, 'four')));
  await ws.run('approve', '--cluster', 'edge', '--removals');
  for (const name of bundles) await ws.untilOn(name, []);
});

test('a freeze holds a rollout and a deletion, and --now lets one through', async () => {
  const ws = await staged('freeze');
  await ws.bundle('app', '1');
  const first = await complete(ws);
  await ws.put(SCHEDULE, 'freeze', {
    spec: { effect: 'Deny', schedule: '0 * * * *', duration: '2h', targets: { clusters: [{ clusterSelector: {} }] } },
  });
  await ws.bundle('app', '2');
  await ws.untilState('app', 'AwaitingWindow', /frozen by Schedule freeze/);
  expect(await explained(ws, 'app', 'canary')).toMatchObject({
    reason: 'Window',
    command: 'fairlead approve app --now -n freeze',
  });
  await ws.run('approve', 'app', '--now');
  await ws.untilOn('app', [], first);
  await ws.bundle('app', '3');
  await ws.untilState('app', 'AwaitingWindow');
  await ws.delete(BUNDLE, 'app');
  await ws.untilState('app', 'Deleting', /3 are outside/);
  await ws.delete(SCHEDULE, 'freeze');
  await eventually(async () => !(await ws.get(BUNDLE, 'app')));
});

test("a soak and a closed gate outlast kill -9 and the loss of Temporal's database", async () => {
  const ws = await staged('soak');
  await ws.bundle('long', '1', { rolloutStrategy: { partitions: [stage('canary', { soak: '1h' }), stage('prod')] } });
  await ws.bundle('short', '1', { rolloutStrategy: { partitions: [stage('canary', { soak: '12s' }), stage('prod')] } });
  await ws.bundle('gated', '1', {
    rolloutStrategy: { partitions: [stage('canary'), stage('prod', { requireApproval: true })] },
  });
  for (const name of ['long', 'short', 'gated']) await ws.report(name, 'canary');
  const [{ soakStartedAt }] = (await ws.untilState('long', 'Soaking')).rollout.gates;
  const shortGate = async () => (await ws.get(BUNDLE, 'short')).status.rollout.gates?.[0] ?? false;
  const before = await eventually(shortGate);
  await ws.untilState('gated', 'AwaitingApproval');

  await worker.kill();
  await ws.run('approve', 'gated', 'prod');
  worker = await sandbox.startWorker(WORKER);
  await ws.untilOn('gated', ALL);
  await ws.untilOn('short', ALL);
  const after = await shortGate();
  expect(after.soakStartedAt).toBe(before.soakStartedAt);
  expect(Date.parse(after.passedAt) - Date.parse(after.soakStartedAt)).toBeGreaterThanOrEqual(12_000);

  const written = (await ws.deployment('long', 'canary')).metadata.generation;
  await sandbox.temporal.stop();
  for (const suffix of ['', '-wal', '-shm']) await rm(join(sandbox.folder, `temporal.db${suffix}`), { force: true });
  await sandbox.temporal.start();
  const handle = (await temporalClient(sandbox)).workflow.getHandle(ws.workflowId('long'));
  await eventually(async () => expect((await handle.describe()).searchAttributes.FairleadState).toEqual(['Soaking']));
  expect((await ws.untilState('long', 'Soaking')).rollout.gates).toEqual([{ partition: 'canary', soakStartedAt }]);
  expect(await ws.clustersOf('long')).toEqual(['canary']);
  expect((await ws.deployment('long', 'canary')).metadata.generation).toBe(written);

  await ws.run('approve', 'long', 'canary', '--skip');
  await ws.untilOn('long', ALL);
});
