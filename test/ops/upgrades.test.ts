import { cp, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { LEASE, NAMESPACE, SECRET, SERVICE_ACCOUNT } from '../../api/core.js';
import { crds } from '../../api/crds.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { packagePath } from '../../api/package.js';
import { shardLeaseName } from '../../api/shards.js';
import { installCrds } from '../../sandbox/crds.js';
import { TetheredProcess } from '../../sandbox/process.js';
import { createWorkerAccount } from '../../sandbox/worker-account.js';
import { WORKFLOW_VERSION } from '../../temporal-config/names.js';
import { stage } from '../rollouts/simulation.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { temporalClient, Workspace } from '../support/workspace.js';
import { administrator } from './support.js';

const SHORT_LEASE = '--lease-seconds=8';
let sandbox, temporal, worker;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true, clusters: ['new-hub'] });
  // Far longer than any test may take, so only a hand-over can explain the standby's start.
  [worker, temporal] = await Promise.all([
    sandbox.startWorker({ args: ['--lease-seconds=600'] }),
    temporalClient(sandbox),
  ]);
});
afterAll(() => sandbox?.stop());

const writesTo = async (namespace: string, resource: string) =>
  (await sandbox.hub.writes()).filter(
    (write) => write.namespace === namespace && write.resource === resource && write.user !== 'admin',
  );

/** A copy of the build with the next workflow version, and a change that today's histories cannot replay. */
async function startNextVersion(): Promise<TetheredProcess> {
  const folder = join(sandbox.folder, 'next');
  for (const part of ['dist', 'package.json']) await cp(packagePath(part), join(folder, part), { recursive: true });
  await symlink(packagePath('node_modules'), join(folder, 'node_modules'));
  for (const name of await readdir(join(folder, 'dist'), { recursive: true })) {
    if (!name.endsWith('.js')) continue;
    const path = join(folder, 'dist', name);
    const text = (await readFile(path, 'utf8'))
      .replace(/WORKFLOW_VERSION\s*=\s*\d+/, `WORKFLOW_VERSION=${WORKFLOW_VERSION + 1}`)
      .replaceAll('reconcileBundle', 'reconcileBundleAnew');
    await writeFile(path, text);
  }
  const env = { ...sandbox.env, KUBECONFIG: await createWorkerAccount(sandbox.hub) };
  const next = new TetheredProcess(process.execPath, [join(folder, 'dist/cli/main.js'), 'worker', SHORT_LEASE], {
    env,
  });
  sandbox.onStop(() => next.kill());
  return next;
}

test("a cluster's rotated credential is used from then on, and redeploys nothing", async () => {
  const ws = await Workspace.create(sandbox, 'rotate');
  const rotateTo = async (name: string) =>
    sandbox.addCluster('rotate', 'local', {
      kubeconfig: await readFile(await administrator(sandbox.hub, name), 'utf8'),
    });
  await rotateTo('old');
  await ws.bundle('app', '1');
  await ws.untilState('app', 'Ready');

  await sandbox.addCluster('rotate', 'local', {
    kubeconfig: sandbox.hub.kubeconfig.replace(sandbox.hub.token, 'expired'),
  });
  await ws.untilState('app', 'Offline');
  await ws.client.delete(SERVICE_ACCOUNT, { namespace: 'default', name: 'old' });
  await rotateTo('new');
  await ws.untilState('app', 'Ready');
  await ws.bundle('app', '2');
  await ws.untilState('app', 'Ready');
  await eventually(async () =>
    expect((await writesTo('rotate', 'configmaps')).map(({ user }) => user.split(':').at(-1))).toEqual(['old', 'new']),
  );
});

test("a late pass by a deleted Bundle's run does not deafen the Bundle that took its name", async () => {
  const ws = await Workspace.create(sandbox, 'namesake');
  await ws.bundle('app', '1');
  const run = temporal.workflow.getHandle(ws.workflowId('app'));
  await eventually(async () => expect((await run.describe()).searchAttributes.FairleadState).toEqual(['NoClusters']));
  const args = [{ namespace: 'namesake', name: 'app', uid: 'deleted', shard: '' }];
  await temporal.workflow.execute('bundleWorkflow', { workflowId: 'late', taskQueue: 'fairlead', args });
  await ws.agentClusters(['one']);
  await ws.untilOn('app', ['one']);
});

test('on SIGTERM a higher workflow version takes over in mid-rollout, with no redeploy and no gate lost', async () => {
  const ws = await Workspace.create(sandbox, 'upgrade');
  const starting = startNextVersion();
  await sandbox.addCluster('upgrade', 'canary', sandbox.hub, { stage: 'canary' });
  for (const name of ['eu', 'us']) await ws.agentClusters([name], { stage: name });
  const gated = (name: string) => stage(name, { requireApproval: true });
  await ws.bundle('app', '1', { rolloutStrategy: { partitions: [stage('canary'), gated('eu'), gated('us')] } });
  await ws.untilState('app', 'AwaitingApproval');
  await ws.run('approve', 'app', 'eu');
  await ws.untilOn('app', ['canary', 'eu']);
  await ws.bundle('soaking', '1', {
    rolloutStrategy: { partitions: [stage('canary', { soak: '1h' }), stage('eu'), stage('us')] },
  });
  await ws.untilState('soaking', 'Soaking');

  const snapshot = async () => ({
    gates: await Promise.all(
      ['app', 'soaking'].map(async (name) => {
        const { rollout, approvals } = (await ws.get(BUNDLE, name)).status;
        return { rollout, approvals };
      }),
    ),
    deployments: (await ws.deployments('app')).map(({ metadata }) => [metadata.uid, metadata.generation]),
    applies: await writesTo('upgrade', 'configmaps'),
    releases: (await writesTo('upgrade', 'secrets')).filter(({ name }) => name?.startsWith('sh.helm.')),
  });
  const next = await starting;
  await next.untilOutput(/standing by/);
  const before = await snapshot();
  await worker.stop();
  expect(await worker.exited).toBe(0);
  expect(worker.records().map(({ msg }) => msg)).toContain('draining');
  worker = next;
  await next.untilOutput(/worker ready/);
  for (const name of ['app', 'soaking']) {
    await eventually(async () => {
      const run = temporal.workflow.getHandle(ws.workflowId(name));
      expect((await run.describe()).memo.version).toBe(WORKFLOW_VERSION + 1);
      expect((await run.query('resync')).lastAt).toBeDefined();
    }, 60_000);
  }
  expect(await snapshot()).toEqual(before);

  await ws.report('app', 'eu');
  await ws.untilState('app', 'AwaitingApproval', /approve app us/);
  expect(await ws.clustersOf('app')).toEqual(['canary', 'eu']);
  await ws.run('approve', 'app', 'us');
  await ws.report('app', 'us');
  await ws.untilState('app', 'Ready');
  await ws.untilState('soaking', 'Soaking');
  expect(await ws.clustersOf('soaking')).toEqual(['canary']);
  expect(await snapshot()).toMatchObject({ applies: before.applies, releases: before.releases });
});

test('after kill -9 a standby, even of the older version, waits out the Lease and applies what it missed', async () => {
  const ws = await Workspace.create(sandbox, 'rotate');
  const lease = async () =>
    (await ws.client.get(LEASE, { namespace: DEFAULT_SYSTEM_NAMESPACE, name: shardLeaseName('') })).spec;
  const standby = await sandbox.startWorker({ wait: false });
  await standby.untilLogged('standing by');
  await worker.kill();
  worker = standby;
  const dead = await lease();
  await ws.bundle('app', '3');
  await standby.untilLogged('worker ready');
  expect(Date.parse((await lease()).acquireTime) - Date.parse(dead.renewTime)).toBeGreaterThanOrEqual(8000);
  await eventually(async () => expect(await ws.versionOn(sandbox.hub, 'app')).toBe('3'));
  expect((await temporal.workflow.getHandle(ws.workflowId('app')).describe()).memo.version).toBe(WORKFLOW_VERSION);
});

test('objects restored onto a new hub take up what is installed', async () => {
  const [{ client, ...newHub }] = sandbox.clusters;
  const ws = await Workspace.create(sandbox, 'rotate');
  await Promise.all([worker.stop(), installCrds(newHub, client, crds())]);
  await client.create(NAMESPACE, { metadata: { name: 'rotate' } });
  for (const [kind, name] of [
    [SECRET, 'local-kubeconfig'],
    [CLUSTER, 'local'],
    [BUNDLE, 'app'],
  ] as const) {
    const { metadata, status, ...rest } = await ws.get(kind, name);
    const { uid, resourceVersion, ownerReferences, ...kept } = metadata;
    await client.create(kind, { ...rest, metadata: kept });
  }
  await sandbox.startWorker({ env: { KUBECONFIG: newHub.kubeconfigPath, TEMPORAL_ADDRESS: '' } });
  const restored = await Workspace.create({ hub: { client }, addNamespace: () => undefined } as any, 'rotate');
  await restored.untilState('app', 'Ready');
  expect((await writesTo('rotate', 'configmaps')).filter(({ verb }) => verb === 'delete')).toEqual([]);
  await restored.bundle('app', '4');
  await eventually(async () => expect(await ws.versionOn(sandbox.hub, 'app')).toBe('4'));
});
