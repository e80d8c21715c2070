import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, SECRET } from '../../api/core.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { configMapFile, labelled, Workspace } from '../support/workspace.js';

let sandbox, edge, hubProxy, worker, workerOptions;

beforeAll(async () => {
  sandbox = await startSandbox({ clusters: ['edge'], temporal: true });
  [edge] = sandbox.clusters;
  hubProxy = await sandbox.startProxy(sandbox.hub);
  workerOptions = { through: hubProxy, args: ['--lease-seconds', '8'] };
  worker = await sandbox.startWorker(workerOptions);
});
afterAll(() => sandbox?.stop());

const deletions = async (namespace) =>
  (await sandbox.hub.writes()).filter((write) => write.verb === 'delete' && write.namespace?.includes(namespace));

test('a BundleDeployment write that fails is reported and retried, holds up no other, and deletes nothing', async () => {
  const ws = await Workspace.create(sandbox, 'retry');
  await ws.agentClusters(['a', 'b', 'c']);
  await ws.bundle('app', '1');
  await ws.untilOn('app', ['a', 'b', 'c']);
  const fault = hubProxy.inject({ method: 'PUT', path: /cluster-retry-b-.*bundledeployments/, reply: 500 });
  await ws.bundle('app', '2');
  const { rollout, summary } = await ws.untilState('app', 'Failing');
  expect(summary.nonReadyResources).toContainEqual(
    expect.objectContaining({ name: 'retry/b', message: expect.stringMatching(/cannot write BundleDeployment/) }),
  );
  await ws.untilOn('app', ['a', 'c'], rollout.revision);
  fault.remove();
  await ws.untilOn('app', ['a', 'b', 'c'], rollout.revision);
  expect(await deletions('retry')).toEqual([]);
});

test('a conflict while saving a revision is not taken to mean that it is saved', async () => {
  const ws = await Workspace.create(sandbox, 'unsaved');
  await ws.agentClusters(['a']);
  const fault = hubProxy.inject({ method: 'POST', path: /\/contents/, reply: 409 });
  await ws.bundle('app', 'never stored before');
  await eventually(() => fault.hits >= 3);
  expect(await ws.clustersOf('app')).toEqual([]);
  fault.remove();
  await ws.untilOn('app', ['a']);
});

test('no BundleDeployment outlives its Cluster, for a new Cluster of that name to take as its own', async () => {
  const ws = await Workspace.create(sandbox, 'reborn');
  await sandbox.addCluster('reborn', 'edge', edge);
  await ws.bundle('app', '1');
  await ws.untilState('app', 'Ready');
  const refusal = hubProxy.inject({ method: 'DELETE', path: /cluster-reborn-.*bundledeployments/, reply: 500 });
  await ws.delete(CLUSTER, 'edge');
  await eventually(() => refusal.hits >= 3);
  expect(await ws.get(CLUSTER, 'edge')).toBeDefined();
  refusal.remove();
  await eventually(async () => !(await ws.get(CLUSTER, 'edge')));
  expect([await ws.clustersOf('app'), await ws.versionOn(edge, 'app')]).toEqual([[], '1']);
});

test('while Clusters cannot be read nothing is deleted, even a BundleDeployment that is no longer wanted', async () => {
  const ws = await Workspace.create(sandbox, 'blind');
  await ws.agentClusters(['a', 'b'], { site: 'x' });
  await ws.bundle('app', '1', { targets: labelled({ site: 'x' }) });
  await ws.untilOn('app', ['a', 'b']);
  const fault = hubProxy.inject({ method: 'GET', path: /\/clusters[/?]|\/clusters$/, reply: 500 });
  await ws.patch(CLUSTER, 'b', { metadata: { labels: { site: 'y' } } });
  await eventually(() => fault.hits >= 2);
  hubProxy.dropConnections();
  await eventually(() =>
    hubProxy.requests.some(
      ({ path }, index) => /\/clusters\?limit/.test(path) && index > hubProxy.requests.length - 50,
    ),
  );
  expect(await deletions('blind')).toEqual([]);
  fault.remove();
  await ws.untilOn('app', ['a']);
});

test("another controller's conditions survive our writes, and conflicts are retried", async () => {
  const ws = await Workspace.create(sandbox, 'polite');
  await ws.agentClusters(['a']);
  await ws.bundle('app', '1');
  await ws.untilOn('app', ['a']);
  const theirs = { type: 'Audited', status: 'True' };
  for (const [kind, name] of [
    [BUNDLE, 'app'],
    [CLUSTER, 'a'],
  ]) {
    const status = { metadata: { namespace: 'polite', name }, status: { conditions: [theirs] } };
    await ws.client.apply(kind, status, { subresource: 'status', fieldManager: 'auditor' });
  }
  const faults = ['bundles/app/status', 'clusters/a/status', 'bundledeployments/app'].map((path) =>
    hubProxy.inject({ method: /PATCH|PUT/, path: new RegExp(`polite.*${path}`), reply: 409, times: 3 }),
  );
  await ws.bundle('app', '2');
  await ws.untilOn('app', ['a'], (await ws.untilState('app', 'Progressing')).rollout.revision);
  await ws.report('app', 'a');
  expect((await ws.untilState('app', 'Ready')).conditions).toContainEqual(theirs);
  await eventually(async () =>
    expect((await ws.get(CLUSTER, 'a')).status).toMatchObject({
      summary: { ready: 1 },
      conditions: expect.arrayContaining([theirs]),
    }),
  );
  expect(faults.map(({ hits }) => hits)).toEqual([3, 3, 3]);
});

test('a cluster that went offline on a bad revision is shown as offline and waiting, not with the old error', async () => {
  const ws = await Workspace.create(sandbox, 'offline');
  const link = await sandbox.startProxy(edge);
  await sandbox.addCluster('offline', 'edge', link);
  await ws.bundle('app', '1', { resources: [configMapFile('Not_A_Name', {})] });
  await ws.untilState('app', 'Failing');
  link.setMode('reset');
  await ws.bundle('app', '2');
  const { conditions } = await ws.untilState('app', 'Offline');
  expect(JSON.stringify(conditions)).toMatch(/offline; waiting/);
  expect(JSON.stringify(conditions)).not.toContain('Not_A_Name');
  link.setMode('forward');
  await ws.untilState('app', 'Ready');
});

test('twenty clusters that never answer do not hold up a healthy one', async () => {
  const ws = await Workspace.create(sandbox, 'silent');
  const holes = await Promise.all(Array.from({ length: 20 }, () => sandbox.startProxy(edge, 'silent')));
  for (const [i, hole] of holes.entries()) await sandbox.addCluster('silent', `a-silent-${i}`, hole);
  await sandbox.addCluster('silent', 'z-healthy', edge);
  // Without the isolation, each of these would wait out the silent clusters' timeouts, and far outlast the test.
  for (let version = 1; version <= 20; version++) {
    await ws.bundle('app', `${version}`);
    await eventually(async () => expect(await ws.versionOn(edge, 'app')).toBe(`${version}`));
  }
  expect(holes.filter((hole) => hole.connections() === 0)).toEqual([]);
  await eventually(async () =>
    expect((await ws.untilState('app', 'Offline')).summary).toMatchObject({ ready: 1, desiredReady: 21 }),
  );
  for (let i = 0; i < 20; i++) await ws.delete(CLUSTER, `a-silent-${i}`);
});

test('kill -9 in the middle of a rollout converges, with nothing left over', async () => {
  const ws = await Workspace.create(sandbox, 'crash');
  const link = await sandbox.startProxy(edge);
  await sandbox.addCluster('crash', 'edge', link);
  const files = (prefix) => Array.from({ length: 6 }, (_, i) => configMapFile(`${prefix}-${i}`, { version: prefix }));
  const names = async () =>
    (await edge.client.list(CONFIG_MAP, { namespace: 'crash' })).map(({ metadata }) => metadata.name);
  const secret = {
    name: 'secret.yaml',
    content: JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'half' } }),
  };
  await ws.bundle('app', '', { resources: files('old') });
  await ws.untilState('app', 'Ready');

  // Secrets are applied before ConfigMaps, so the worker dies with part of this revision on the cluster.
  const stall = link.inject({ method: /PATCH|POST/, path: /\/configmaps/, reply: 'hang' });
  await ws.bundle('app', '', { resources: [secret, ...files('half')] });
  await eventually(
    async () => stall.hits > 0 && !!(await edge.client.get(SECRET, { namespace: 'crash', name: 'half' })),
  );
  await worker.kill();
  stall.remove();
  await ws.bundle('app', '', { resources: files('new') });
  worker = await sandbox.startWorker(workerOptions);
  await ws.untilState('app', 'Ready');
  expect(await names()).toEqual(files('new').map(({ name }) => name.replace('.yaml', '')));
  const left = await edge.client.list(SECRET, { namespace: 'crash' });
  expect(
    left.filter(({ metadata }) => !['deployed', 'superseded', 'failed'].includes(metadata.labels?.status)),
  ).toEqual([]);
});
