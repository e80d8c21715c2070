import { setMaxListeners } from 'node:events';
import fc from 'fast-check';
import { CONFIG_MAP } from '../../api/core.js';
import { NODE, resourceSliceKind } from '../../api/hardware.js';
import { WORKLOAD } from '../../api/kueue.js';
import { applyQueues, cleanUpQueues } from '../../delivery/queues/passes.js';
import { Discovery } from '../../kube/discovery.js';
import { ApiError, UnreachableError } from '../../kube/errors.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { compilePolicy } from '../../planning/policy/assignment.js';
import { ownerOf } from '../../planning/policy/intent.js';
import { Progress } from '../../planning/policy/progress.js';
import { markActive, readyNode } from '../../sandbox/kueue.js';
import { startSandbox, type Sandbox } from '../support/sandbox.js';
import { CLUSTER_QUEUE, Corner, CRD_SETS, FLAVOR, installCrds, LOCAL_QUEUE, quotasOf } from './kueue.js';

let sandbox: Sandbox;
const serverOf = (set: string) => (set === 'stand-in' ? sandbox.hub : sandbox.clusters[0]);

beforeAll(async () => {
  sandbox = await startSandbox({ crds: false, audit: false, clusters: CRD_SETS.length - 1 });
  await Promise.all(CRD_SETS.map((set) => installCrds(serverOf(set), set)));
});
afterAll(() => sandbox?.stop());

type Around = (request: string, send: () => Promise<any>) => Promise<any>;

/** One pass, as a worker that remembers nothing would make it. Every request goes to the server through `around`. */
async function pass(corner: Corner, spec: object, around: Around = (_, send) => send(), name = corner.name) {
  const writes: string[] = [];
  const client = Object.create(corner.client);
  client.request = (method, path, options) => {
    const request = `${options?.query?.dryRun ? 'TRY' : method} ${path}`;
    if (method !== 'GET') writes.push(request);
    return around(request, () => corner.client.request(method, path, options));
  };
  const signal = new AbortController().signal;
  setMaxListeners(0, signal);
  const access = {
    client,
    vaultClient: client,
    discovery: new Discovery(client),
    signal,
    beforeWrite: async () => {},
    onWritten() {},
  };
  const policy = { metadata: { namespace: 'fleet', name }, spec };
  const assignment = compilePolicy(policy).assign(clusterFacts({ metadata: { name: 'edge' } }));
  const progress = new Progress('edge', '');
  const applied = await applyQueues(access, assignment);
  progress.finish('apply', applied, 0);
  if (applied.leftovers) progress.finish('cleanUp', await cleanUpQueues(access, assignment.intent), 0);
  return { ...progress.report, writes };
}

const activate = async (corner: Corner) =>
  Promise.all((await corner.mine(CLUSTER_QUEUE)).map((queue) => markActive(corner.client, queue)));

/** The process dies at its `fatal`th write, before or after the server has taken it, and sends nothing more. */
function dyingAt(fatal: number, landed: boolean): Around {
  let writes = 0;
  return async (request, send) => {
    const isWrite = !request.startsWith('GET');
    const number = isWrite ? ++writes : writes + 0.5;
    if (number < fatal) return send();
    if (number === fatal && landed) await send().catch(() => undefined);
    throw new UnreachableError('killed');
  };
}
const survive = (error) => (error.message === 'killed' ? undefined : Promise.reject(error));

const refusing =
  (pattern: RegExp, code: number): Around =>
  (request, send) =>
    pattern.test(request) ? Promise.reject(new ApiError(code, { message: 'refused' })) : send();

test('nodes are counted across pages', async () => {
  const corner = await new Corner(sandbox.hub, 'pages').open();
  const nodes = Array.from({ length: 501 }, (_, at) => readyNode(`pages-${at}`, { 'example.com/npu': '2' }));
  await Promise.all(nodes.map((node) => corner.client.create(NODE, node)));
  let lists = 0;
  const spec = corner.spec({ a: [] }, { flavors: [{ name: 'pages-npu', resources: ['example.com/npu'] }] });
  const { capacity } = await pass(corner, spec, (request, send) => ((lists += +request.endsWith('/nodes')), send()));
  expect([capacity, lists]).toMatchObject([[{ nodes: 501, resources: { 'example.com/npu': '1002' } }], 2]);
});

describe.each(CRD_SETS)('with %s CRDs', (set) => {
  const open = (name: string) => new Corner(serverOf(set), name).open();
  const vaultOf = (corner: Corner) => {
    const name = `fairlead-queues-${ownerOf({ namespace: 'fleet', name: corner.name }).hash}`;
    return corner.client.get(CONFIG_MAP, { namespace: 'kube-system', name });
  };

  test("an Intel policy's fields give Intel's split, and a second pass writes nothing", async () => {
    const corner = await open('intel');
    await corner.client.create(NODE, readyNode('a', { 'gpu.intel.com/xe': '4', cpu: '31500m', memory: '128Gi' }));
    await corner.client.create(NODE, readyNode('b', { 'gpu.intel.com/xe': '3', cpu: '16', memory: '64Gi' }));
    await corner.client.create(NODE, readyNode('c', { cpu: '64', memory: '64Gi' }));
    const spec = corner.spec({ a: ['train'], b: [], c: [] }, { flavors: undefined });
    expect(await pass(corner, spec)).toMatchObject({ state: 'Ready', capacity: [{ nodes: 2 }] });
    const queues = await corner.mine(CLUSTER_QUEUE);
    expect(queues.map((queue) => quotasOf(queue))).toMatchObject([
      { 'gpu.intel.com/xe': '3', cpu: '15834m', memory: '64Gi' },
      { 'gpu.intel.com/xe': '2', cpu: '15833m', memory: '64Gi' },
      { 'gpu.intel.com/xe': '2', cpu: '15833m', memory: '64Gi' },
    ]);
    expect(queues[0].spec.namespaceSelector).toEqual({});
    expect(await corner.client.get(FLAVOR, { name: 'gpu.intel.com-kueue-flavor' })).toBeDefined();
    expect((await pass(corner, spec)).writes).toEqual([]);

    const devices = ['g0', 'g1', 'g2', 'g3'].map((name) => ({ name, attributes: { model: { string: 'xe' } } }));
    const pool = { name: 'c', generation: 1, resourceSliceCount: 1 };
    const slice = { metadata: { name: 'c' }, spec: { driver: 'gpu.intel.com', nodeName: 'c', pool, devices } };
    await corner.client.create(resourceSliceKind('resource.k8s.io/v1'), slice);
    await pass(corner, { ...spec, resourceRegistration: 'dra' });
    expect(quotasOf(await corner.get(CLUSTER_QUEUE, 'a'))).toMatchObject({ 'dra.gpu.intel.com': '2', cpu: '21334m' });
  });

  test('a renamed ClusterQueue takes its LocalQueue once active, and the old one goes when its jobs end', async () => {
    const corner = await open('rename');
    await pass(corner, corner.spec({ a: ['train'] }));
    await expect(corner.patch(LOCAL_QUEUE, 'train', { spec: { clusterQueue: 'x' } })).rejects.toMatchObject({
      code: 422,
    });
    const theirs = { metadata: { labels: { team: 'ml' } }, spec: { stopPolicy: 'Hold', fairSharing: { weight: '2' } } };
    await corner.patch(LOCAL_QUEUE, 'train', theirs);
    for (const job of ['r1', 'r2']) await corner.submit(job, 'train', 'a');
    for (const job of ['p1', 'p2', 'p3', 'p4', 'p5']) await corner.submit(job, 'train');

    const renamed = corner.spec({ b: ['train'] });
    expect(await pass(corner, { ...renamed, paused: true })).toMatchObject({
      writes: [],
      changes: ['create ClusterQueue rename-b', 'move LocalQueue rename/train from ClusterQueue rename-a to rename-b'],
      retiring: [{ name: 'rename-a', running: 2 }],
    });
    expect(await pass(corner, renamed)).toMatchObject({ state: 'Waiting' });
    expect(await corner.queues()).toEqual({ a: ['train'], b: [] });
    await activate(corner);
    expect(await pass(corner, renamed)).toMatchObject({
      state: 'Retiring',
      retiring: [{ kind: 'ClusterQueue', name: 'rename-a', running: 2 }],
      warnings: [expect.stringContaining('more than the hardware')],
    });
    expect(await corner.queues()).toEqual({ a: [], b: ['train'] });
    expect(await corner.get(LOCAL_QUEUE, 'train')).toMatchObject(theirs);
    await corner.finish('r1');
    expect(await pass(corner, renamed)).toMatchObject({ writes: [], retiring: [{ running: 1 }] });
    await corner.finish('r2');
    expect(await pass(corner, renamed)).toMatchObject({ state: 'Ready' });
    expect([await corner.queues(), await vaultOf(corner)]).toEqual([{ b: ['train'] }, undefined]);
  });

  test('a crash at any write of a move loses neither the queue nor its hold, even if a pause follows', async () => {
    const corner = await open('crash');
    const specs = [corner.spec({ a: ['train'], b: [] }), corner.spec({ a: [], b: ['train'] })];
    await pass(corner, specs[0]);
    await activate(corner);
    await corner.patch(LOCAL_QUEUE, 'train', { spec: { stopPolicy: 'Hold' } });
    let caughtMissing = 0;
    for (let turn = 1; turn <= 10; turn++) {
      const spec = specs[turn % 2];
      await expect(pass(corner, spec, dyingAt(Math.ceil(turn / 2), turn % 2 === 0))).rejects.toThrow('killed');
      if (!(await corner.get(LOCAL_QUEUE, 'train')) && caughtMissing++ > 0) {
        await pass(corner, { ...spec, paused: true });
        expect((await corner.get(LOCAL_QUEUE, 'train')).spec.stopPolicy).toBe('Hold');
      }
      expect(await pass(corner, spec)).toMatchObject({ state: 'Ready' });
      const clusterQueue = `crash-${'ab'[turn % 2]}`;
      expect((await corner.get(LOCAL_QUEUE, 'train')).spec).toEqual({ clusterQueue, stopPolicy: 'Hold' });
    }
    expect(caughtMissing).toBe(2);
  });

  test('a hold set during a move is kept, and a move that the cluster would refuse never starts', async () => {
    const corner = await open('race');
    await pass(corner, corner.spec({ a: ['train'], b: [] }));
    await activate(corner);
    const moved = corner.spec({ a: [], b: ['train'] });
    const refused = await pass(corner, moved, refusing(/^(TRY|POST) .*localqueues/, 403));
    expect([refused.state, await corner.queues()]).toEqual(['Error', { a: ['train'], b: [] }]);
    await pass(corner, moved, async (request, send) => {
      if (/^DELETE .*train/.test(request)) await corner.patch(LOCAL_QUEUE, 'train', { spec: { stopPolicy: 'Hold' } });
      return send();
    });
    await pass(corner, moved);
    expect((await corner.get(LOCAL_QUEUE, 'train')).spec).toEqual({ clusterQueue: 'race-b', stopPolicy: 'Hold' });
  });

  test.each([false, true])('a job that slips in as its queue is deleted gets it back (crash: %s)', async (crash) => {
    const corner = await open(`slip${Number(crash)}`);
    await pass(corner, corner.spec({ a: ['train'] }));
    const off = { enableKueue: false };
    await pass(corner, off, async (request, send) => {
      if (!/^DELETE .*train/.test(request)) return send();
      await corner.submit('late', 'train');
      const reply = await send();
      return crash ? Promise.reject(new UnreachableError('killed')) : reply;
    }).catch(survive);
    expect(await corner.queues()).toEqual({ a: crash ? [] : ['train'] });
    const { retiring } = await pass(corner, off);
    expect(retiring).toContainEqual(expect.objectContaining({ kind: 'LocalQueue', pending: 1 }));
    expect(await corner.queues()).toEqual({ a: ['train'] });
    await corner.finish('late');
    await pass(corner, off);
    expect([await corner.queues(), await corner.flavors(), await vaultOf(corner)]).toEqual([{}, [], undefined]);
  });

  test("other people's fields and queues are left alone", async () => {
    const corner = await open('polite');
    await pass(corner, corner.spec({ a: [] }, { cohortName: 'ours' }));
    const { resourceGroups } = (await corner.get(CLUSTER_QUEUE, 'a')).spec;
    Object.assign(resourceGroups[0].flavors[0].resources[0], { nominalQuota: '64000m', borrowingLimit: '4' });
    const theirs = { stopPolicy: 'Hold', namespaceSelector: { matchLabels: { team: 'ml' } } };
    await corner.patch(CLUSTER_QUEUE, 'a', { spec: { ...theirs, resourceGroups } });
    expect((await pass(corner, corner.spec({ a: [] }, { cohortName: 'ours' }))).writes).toEqual([]);

    await pass(corner, corner.spec({ a: [], b: [] }, { cohortName: 'ours' }));
    const { spec } = await corner.get(CLUSTER_QUEUE, 'a');
    expect(spec).toMatchObject(theirs);
    expect(spec.resourceGroups[0].flavors[0].resources[0]).toEqual({
      name: 'cpu',
      nominalQuota: '32',
      borrowingLimit: '4',
    });

    const guest = { metadata: corner.ref(LOCAL_QUEUE, 'guest'), spec: { clusterQueue: 'polite-a' } };
    await corner.client.create(LOCAL_QUEUE, guest as any);
    expect((await pass(corner, corner.spec({ b: [] }))).message).toMatch(/named by LocalQueue polite\/guest/);
    expect((await corner.get(CLUSTER_QUEUE, 'b')).spec.cohortName).toBeUndefined();
    await corner.patch(CLUSTER_QUEUE, 'b', { spec: { cohortName: 'theirs' } });
    expect((await pass(corner, corner.spec({ b: [] }))).writes).toEqual([]);
    expect(await corner.queues()).toEqual({ a: ['guest'], b: [] });
  });

  test("an update outlasts Kueue's status writes, and loses no limit that is set meanwhile", async () => {
    const corner = await open('busy');
    await pass(corner, corner.spec({ a: [] }, { cohortName: 'ours' }));
    const passDuring = (queues, meddle) => {
      let patches = 0;
      return pass(corner, corner.spec(queues, { cohortName: 'ours' }), async (request, send) => {
        if (/^PATCH .*busy-a$/.test(request) && patches++ === 0) await meddle();
        return send();
      });
    };
    expect(await passDuring({ a: [], b: [] }, () => activate(corner))).toMatchObject({ state: 'Ready' });

    const { resourceGroups } = (await corner.get(CLUSTER_QUEUE, 'a')).spec;
    resourceGroups[0].flavors[0].resources[0].borrowingLimit = '4';
    const limit = () => corner.patch(CLUSTER_QUEUE, 'a', { spec: { resourceGroups } });
    expect(await passDuring({ a: [] }, limit)).toMatchObject({ state: 'Waiting' });
    await passDuring({ a: [] }, () => undefined);
    const [cpu] = (await corner.get(CLUSTER_QUEUE, 'a')).spec.resourceGroups[0].flavors[0].resources;
    expect(cpu).toEqual({ name: 'cpu', nominalQuota: '64', borrowingLimit: '4' });
  });

  test('a pass asks once what the cluster serves, however many queues it creates and removes', async () => {
    const corner = await open('asks');
    await pass(corner, corner.spec({ a: ['train'], b: ['serve'] }));
    const requests: string[] = [];
    await pass(corner, corner.spec({ c: ['tune'], d: [] }), (request, send) => (requests.push(request), send()));
    expect(await corner.queues()).toEqual({ c: ['tune'], d: [] });
    const discovery = requests.filter((request) => /^GET \/apis?(\/[^/]+){0,2}$|customresourcedef/.test(request));
    expect(discovery).toEqual(['GET /apis/kueue.x-k8s.io/v1beta2']);
  });

  test("another policy's objects are a conflict; Keep hands them on, and IfUnowned takes them as they are", async () => {
    const corner = await open('owners');
    const spec = (kueue = {}) => corner.spec({ a: ['train'] }, kueue);
    await pass(corner, spec());
    const { uid } = (await corner.get(LOCAL_QUEUE, 'train')).metadata;
    const rival = (kueue) => pass(corner, spec(kueue), undefined, 'rival');
    const taken = { state: 'Conflict', writes: [], message: expect.stringContaining('ClusterPolicy fleet/owners') };
    expect(await rival({ adopt: 'IfUnowned' })).toMatchObject(taken);
    await pass(corner, { kueue: { cleanup: 'Keep' } });
    expect(await rival({})).toMatchObject({ state: 'Conflict', writes: [], message: expect.stringContaining('adopt') });
    expect(await rival({ adopt: 'IfUnowned' })).toMatchObject({ state: 'Ready' });
    const annotations = { 'fairlead.dev/policy-name': 'fleet/rival' };
    expect((await corner.get(LOCAL_QUEUE, 'train')).metadata).toMatchObject({ uid, annotations });
    expect((await pass(corner, {})).writes).toEqual([]);
  });

  test('a missing namespace is named, and holds up no other queue', async () => {
    const corner = await open('spaces');
    const spec = corner.spec({ a: ['train'] });
    spec.kueue.equalResources[0].localQueues.unshift({ name: 'train', namespace: 'nowhere' });
    expect((await pass(corner, spec)).message).toMatch(/LocalQueue nowhere\/train: namespace nowhere does not exist/);
    expect([await corner.queues(), (await pass(corner, spec)).writes]).toEqual([{ a: ['train'] }, []]);
  });

  test('a failed read deletes nothing', async () => {
    const corner = await open('reads');
    await pass(corner, corner.spec({ a: ['train'] }));
    const emptied = corner.spec({}, { flavors: [{ name: 'reads-gpu', resources: ['example.com/gpu'] }] });
    for (const what of [
      'v1beta2$',
      'nodes',
      'resourceflavors',
      'clusterqueues',
      'localqueues',
      'workloads',
      'configmaps',
    ])
      await expect(pass(corner, emptied, refusing(new RegExp(`^GET .*/${what}`), 500))).rejects.toThrow('refused');
    expect(await corner.queues()).toEqual({ a: ['train'] });
  });

  test('a ClusterQueue that is wanted again while terminating is waited for', async () => {
    const corner = await open('linger');
    await pass(corner, corner.spec({ a: [] }));
    await corner.patch(CLUSTER_QUEUE, 'a', { metadata: { finalizers: ['kueue.x-k8s.io/resource-in-use'] } });
    expect((await pass(corner, {})).message).toMatch(/waits for kueue.x-k8s.io\/resource-in-use/);
    expect(await pass(corner, corner.spec({ a: ['train'] }))).toMatchObject({ state: 'Waiting', writes: [] });
    await corner.patch(CLUSTER_QUEUE, 'a', { metadata: { finalizers: null } });
    await pass(corner, corner.spec({ a: ['train'] }));
    expect(await corner.queues()).toEqual({ a: ['train'] });
  });

  test('no order of edits and crashes strands a job, loses a wanted queue or leaves an idle stale one', async () => {
    const home = fc.constantFrom('a', 'b', 'c');
    const edit = fc.record({
      homes: fc.record({ held: home, busy: fc.option(home), idle: fc.option(home, { freq: 2 }) }),
      flavor: fc.constantFrom('gpu', 'tpu'),
      paused: fc.constantFrom(false, false, false, true),
      fatal: fc.integer({ min: 1, max: 12 }),
      landed: fc.boolean(),
    });
    let runs = 0;
    const holds = async (edits) => {
      const corner = await open(`any${runs++}`);
      const queuesOf = ({ homes }) => {
        const queues = {};
        for (const local of ['busy', 'held', 'idle']) if (homes[local]) (queues[homes[local]] ??= []).push(local);
        return queues;
      };
      const specOf = (one) => {
        const flavors = [
          { name: `${corner.name}-${one.flavor}`, capacity: { 'example.com/gpu': 8, cpu: 8, memory: 8 } },
        ];
        return corner.spec(queuesOf(one), { flavors });
      };
      const settle = async (spec) => {
        await pass(corner, spec);
        await activate(corner);
        return pass(corner, spec);
      };
      await settle(corner.spec({ a: ['busy', 'held', 'idle'], b: [], c: [] }));
      await corner.patch(LOCAL_QUEUE, 'held', { spec: { stopPolicy: 'Hold' } });
      await corner.submit('job', 'busy', 'a');
      for (const one of edits) {
        for (const fatal of [one.fatal, 1 + (one.fatal % 5)]) {
          await pass(corner, { ...specOf(one), paused: one.paused }, dyingAt(fatal, one.landed)).catch(survive);
          await activate(corner);
        }
        expect(await corner.get(CLUSTER_QUEUE, 'a')).toBeDefined();
      }
      const last = edits.at(-1);
      await settle(specOf(last));
      expect(Object.values(await corner.queues()).flat()).toContain('busy');
      await corner.client.delete(WORKLOAD, corner.ref(WORKLOAD, 'job'));
      expect((await pass(corner, specOf(last))).state).toBe('Ready');
      expect([await corner.queues(), await corner.flavors()]).toEqual([queuesOf(last), [last.flavor]]);
      expect((await corner.get(LOCAL_QUEUE, 'held')).spec.stopPolicy).toBe('Hold');
      expect(await vaultOf(corner)).toBeUndefined();
      await pass(corner, {});
    };
    const edits = fc.array(edit, { minLength: 2, maxLength: 4 });
    await fc.assert(fc.asyncProperty(edits, holds), { seed: set.length, numRuns: 8, endOnFailure: true });
  });
});
