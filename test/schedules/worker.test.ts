import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, EVENT } from '../../api/core.js';
import { FINALIZER, LABEL } from '../../api/keys.js';
import { SCHEDULE } from '../../api/schedule.js';
import { eventually, startSandbox, type FairleadProcess, type Sandbox } from '../support/sandbox.js';
import { labelled, Workspace } from '../support/workspace.js';

let sandbox: Sandbox;
let worker: FairleadProcess;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  worker = await sandbox.startWorker();
});
afterAll(() => sandbox?.stop());

const GATED = { clusters: labelled({ gated: 'yes' }) };
const CLOSED = { schedule: '0 0 0 1 1 ? 2099', duration: '1h' };

/** One window that starts a whole number of seconds from now. */
function windowIn(seconds: number, duration = '1h') {
  const start = Math.ceil(Date.now() / 1000 + seconds) * 1000;
  const [year, month, day, hour, minute, second] = new Date(start).toISOString().split(/\D/).map(Number);
  return { start, spec: { schedule: `${second} ${minute} ${hour} ${day} ${month} ? ${year}`, duration } };
}

/** A workspace whose direct clusters are all the hub itself. Each gets the Bundle in a namespace of its own. */
async function workspace(namespace: string) {
  const ws = await Workspace.create(sandbox, namespace);
  const { client } = ws;
  const live = (cluster: string) => client.get(CONFIG_MAP, { namespace: `${namespace}-${cluster}`, name: 'app' });
  const target = (name: string) => ({ clusterName: name, defaultNamespace: `${namespace}-${name}` });
  return Object.assign(ws, {
    live,
    cluster: (name: string, labels = {}) => sandbox.addCluster(namespace, name, sandbox.hub, labels),
    schedule: (name: string, spec: object, labels = {}) =>
      ws.put(SCHEDULE, name, { spec: { targets: GATED, ...spec } }, labels),
    app: (version: string, clusters: string[]) => ws.bundle('app', version, { targets: clusters.map(target) }),
    runs: (cluster: string, version: string) =>
      eventually(async () => (await live(cluster))?.data?.version === version),
    /** The Bundle has done all that it may, and this many clusters are ready. */
    settles: (state: string, ready: string, message?: RegExp) =>
      eventually(async () => expect((await ws.untilState('app', state, message)).display.readyClusters).toBe(ready)),
    flags: (expected: Record<string, 'free' | 'open' | 'closed'>) =>
      eventually(async () => {
        const found = (await client.list(CLUSTER, { namespace })).map(({ metadata, status }) => [
          metadata.name,
          status?.activeSchedule ? 'open' : status?.scheduled ? 'closed' : 'free',
        ]);
        expect(Object.fromEntries(found)).toEqual(expected);
      }),
    status: (name: string, expected: object) =>
      eventually(async () => expect((await ws.get(SCHEDULE, name)).status).toMatchObject(expected)),
    events: (...expected: string[]) =>
      eventually(async () => {
        const events: any[] = await client.list(EVENT, { namespace, fieldSelector: 'involvedObject.kind=Schedule' });
        expect(events.map(({ reason }) => reason).sort()).toEqual(expected.sort());
      }),
  });
}

test('a Bundle waits for the window, deploys when it opens, and is removed only inside one', async () => {
  const ws = await workspace('waits');
  await Promise.all([ws.cluster('shop', { gated: 'yes' }), ws.cluster('lab'), ws.schedule('night', CLOSED)]);
  await ws.app('v1', ['shop', 'lab']);
  await ws.settles('AwaitingWindow', '1/2', /Schedule night; it opens at 2099-01-01T00:00:00Z/);
  expect(await ws.live('shop')).toBeUndefined();
  await ws.flags({ shop: 'closed', lab: 'free' });
  await ws.status('night', { active: false, nextStartTime: '2099-01-01T00:00:00Z', matchingClusters: ['shop'] });

  const { start, spec } = windowIn(2);
  await ws.schedule('night', spec);
  await ws.runs('shop', 'v1');
  expect(Date.parse((await ws.live('shop'))!.metadata.creationTimestamp!)).toBeGreaterThanOrEqual(start);
  await ws.flags({ shop: 'open', lab: 'free' });
  await ws.status('night', { active: true });

  await ws.schedule('night', CLOSED);
  await ws.events('WindowOpened', 'WindowClosed');
  await ws.delete(BUNDLE, 'app');
  await eventually(async () => !(await ws.deployment('app', 'lab')));
  expect((await ws.deployment('app', 'shop'))?.metadata).not.toHaveProperty('deletionTimestamp');
  await ws.delete(SCHEDULE, 'night');
  await eventually(async () => !(await ws.live('shop')) && !(await ws.get(SCHEDULE, 'night')));
  await ws.flags({ shop: 'free', lab: 'free' });
});

test('a new or relabelled cluster is gated at once, even by a Schedule whose shard has no worker', async () => {
  const ws = await workspace('gated');
  await ws.schedule('elsewhere', CLOSED, { [LABEL.shard]: 'unserved' });
  await ws.cluster('old', { gated: 'no' });
  await ws.app('v1', ['old', 'new']);
  await ws.settles('Ready', '1/1');

  await ws.cluster('old', { gated: 'yes' });
  await ws.cluster('new', { gated: 'yes' });
  await ws.settles('AwaitingWindow', '1/2');
  await ws.app('v2', ['old', 'new']);
  await ws.settles('AwaitingWindow', '0/2');
  expect([await ws.live('new'), (await ws.live('old'))?.data]).toEqual([undefined, { version: 'v1' }]);
  expect(await ws.get(SCHEDULE, 'elsewhere')).not.toHaveProperty('status');

  await ws.cluster('new', { gated: 'no' });
  await ws.runs('new', 'v2');
});

test('a freeze beats an open window, and lifts by itself', async () => {
  const ws = await workspace('frozen');
  const freeze = windowIn(-60);
  await ws.cluster('shop', { gated: 'yes' });
  await Promise.all([
    ws.schedule('day', windowIn(-60).spec),
    ws.schedule('freeze', { ...freeze.spec, effect: 'Deny' }),
  ]);
  await ws.app('v1', ['shop']);
  await ws.settles('AwaitingWindow', '0/1', /frozen by Schedule freeze/);
  await ws.events('WindowOpened', 'FreezeStarted');
  await ws.flags({ shop: 'closed' });

  const seconds = Math.ceil((Date.now() - freeze.start) / 1000) + 2;
  await ws.schedule('freeze', { ...freeze.spec, duration: `${seconds}s`, effect: 'Deny' });
  await ws.runs('shop', 'v1');
  expect(Date.parse((await ws.live('shop'))!.metadata.creationTimestamp!)).toBeGreaterThanOrEqual(
    freeze.start + seconds * 1000,
  );
  await ws.events('WindowOpened', 'FreezeStarted', 'FreezeEnded');
  await ws.flags({ shop: 'open' });
});

test('a window that opens and closes over up-to-date clusters writes no BundleDeployment', async () => {
  const ws = await workspace('quiet');
  await ws.agentClusters(['a', 'b'], { gated: 'yes' });
  await ws.app('v1', ['a', 'b', 'c']);
  await Promise.all([ws.report('app', 'a'), ws.report('app', 'b')]);
  await ws.settles('Ready', '2/2');
  await eventually(async () => (await ws.deployments('app')).every(({ status }) => status.display?.state === 'Ready'));
  const before = await ws.deployments('app');
  for (const [spec, state] of [
    [CLOSED, 'closed'],
    [windowIn(1).spec, 'open'],
    [CLOSED, 'closed'],
  ] as const) {
    await ws.schedule('night', spec);
    await ws.flags({ a: state, b: state });
  }
  // The Bundle shows the new cluster only after a pass that has seen all of the above.
  await ws.agentClusters(['c'], { gated: 'yes' });
  await ws.settles('AwaitingWindow', '2/3');
  expect(await ws.deployments('app')).toEqual(before);
});

test('an agent that has not applied its work is told to hold it once the window closes', async () => {
  const ws = await workspace('agents');
  await ws.agentClusters(['slow'], { gated: 'yes' });
  await ws.app('v1', ['slow']);
  await ws.untilOn('app', ['slow']);
  await ws.schedule('night', CLOSED);
  await eventually(async () => (await ws.deployment('app', 'slow')).spec.offSchedule === true);
  await ws.schedule('night', windowIn(1).spec);
  await eventually(async () => !(await ws.deployment('app', 'slow')).spec.offSchedule);
});

test('narrowing the targets of an open window leaves it open for the rest', async () => {
  const ws = await workspace('narrowed');
  const { spec } = windowIn(-60);
  const group = (...values: string[]) =>
    ws.put(CLUSTER_GROUP, 'shops', {
      spec: { selector: { matchExpressions: [{ key: 'id', operator: 'In', values }] } },
    });
  await Promise.all([
    ws.cluster('a', { id: 'a' }),
    ws.cluster('b', { id: 'b' }),
    ws.cluster('c', { id: 'c', [LABEL.shard]: 'other' }),
  ]);
  await group('a', 'b', 'c');
  await ws.schedule('day', { ...spec, targets: { clusters: [{ clusterGroup: 'shops' }] } });
  await ws.flags({ a: 'open', b: 'open', c: 'open' });

  await group('a', 'b');
  await ws.flags({ a: 'open', b: 'open', c: 'free' });
  await ws.schedule('day', { ...spec, targets: { clusters: [{ clusterName: 'a' }] } });
  await ws.flags({ a: 'open', b: 'free', c: 'free' });
  await ws.status('day', { active: true, matchingClusters: ['a'] });
  await ws.events('WindowOpened');
  expect((await ws.get(SCHEDULE, 'day')).metadata.finalizers).toEqual([FINALIZER.schedule]);
});

test('an invalid Schedule closes its clusters, and a forged flag is put right', async () => {
  const ws = await workspace('invalid');
  const { metadata } = await ws.cluster('shop', { gated: 'yes' });
  await ws.schedule('typo', { schedule: '0 2 * *', duration: '1h' });
  await ws.status('typo', {
    conditions: [{ type: 'Ready', status: 'False', message: expect.stringContaining('spec.schedule') }],
  });
  await ws.flags({ shop: 'closed' });
  await sandbox.hub.client.patch(CLUSTER, metadata, { status: { activeSchedule: true } }, { subresource: 'status' });
  await ws.flags({ shop: 'closed' });

  await ws.schedule('typo', { schedule: '* * * * *', duration: '1h', location: 'ClusterLocal' });
  await ws.status('typo', { conditions: [{ message: expect.stringContaining('closed for cluster shop') }] });
  await sandbox.hub.client.patch(CLUSTER, metadata, { spec: { timeZone: 'Asia/Tokyo' } });
  await ws.flags({ shop: 'open' });
  await ws.events('Invalid', 'Valid', 'WindowOpened');
});

test('a window that opens while the worker is down is open when it returns', async () => {
  const ws = await workspace('restart');
  await ws.cluster('shop', { gated: 'yes' });
  const { start, spec } = windowIn(2);
  await ws.schedule('night', spec);
  await ws.status('night', { matchingClusters: ['shop'] });
  await worker.stop();
  await eventually(() => Date.now() > start);
  worker = await sandbox.startWorker();
  await ws.flags({ shop: 'open' });
  await ws.status('night', { active: true });
});
