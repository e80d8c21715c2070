import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, SECRET, secretData } from '../../api/core.js';
import { clusterNamespaceName } from '../../api/names.js';
import { SCHEDULE } from '../../api/schedule.js';
import { kubeconfigText } from '../../sandbox/kubeconfig.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { configMapFile, Workspace } from '../support/workspace.js';
import { snapshotEtcd } from './support.js';

// One server plays both Clusters. It has an etcd of its own, which a restore of the hub's leaves as it is.
const CLUSTERS = ['pushed', 'pulled'];
let sandbox, far, link, ws, worker, agent;

async function startAgent() {
  agent = sandbox.spawn(['agent', '-n', 'agent', '--kubeconfig', far.hub.kubeconfigPath]);
  await agent.untilLogged('agent ready');
}

beforeAll(async () => {
  [sandbox, far] = await Promise.all([startSandbox({ temporal: true }), startSandbox({ crds: false })]);
  [worker, ws, link] = await Promise.all([
    sandbox.startWorker(),
    Workspace.create(sandbox, 'shop'),
    sandbox.startProxy(sandbox.hub),
  ]);
  await sandbox.addCluster('shop', 'pushed', far.hub);
  await ws.agentClusters(['pulled']);
  const kubeconfig = kubeconfigText({ ...link, namespace: clusterNamespaceName('shop', 'pulled') });
  await far.addNamespace('agent');
  await far.hub.client.create(SECRET, {
    metadata: { namespace: 'agent', name: 'fleet-agent' },
    data: secretData({ kubeconfig, clusterNamespace: 'shop', clusterName: 'pulled' }),
  });
  await startAgent();
});
afterAll(() => Promise.all([sandbox?.stop(), far?.stop()]));

async function deploy(name: string, clusterName: string, spec = {}) {
  await ws.bundle(name, '1', { targets: [{ clusterName }], ...spec });
  await ws.untilState(name, 'Ready');
}

async function remove(name: string) {
  await ws.delete(BUNDLE, name);
  await eventually(async () => !(await ws.get(BUNDLE, name)));
}

const uidOf = async (name: string) => (await far.hub.client.get(CONFIG_MAP, { namespace: 'shop', name }))?.metadata.uid;
const statusOf = async (cluster: string) => (await ws.get(CLUSTER, cluster)).status;

test('a removal that an agent missed waits out a freeze, whether it was down or cut off', async () => {
  for (const name of ['while-down', 'while-cut-off']) await deploy(name, 'pulled');
  const freeze = async () => {
    const targets = { clusters: [{ clusterName: 'pulled' }] };
    await ws.put(SCHEDULE, 'freeze', { spec: { effect: 'Deny', schedule: '0 * * * *', duration: '2h', targets } });
    await eventually(async () => !!(await statusOf('pulled')).scheduled);
  };
  const expectWait = async (name: string) => {
    const waits = () => agent.records().some(({ msg, release }) => /waits/.test(msg) && release === `shop/${name}`);
    await eventually(async () => waits() || !(await uidOf(name)));
    expect(await uidOf(name)).toBeDefined();
    await ws.delete(SCHEDULE, 'freeze');
    await eventually(async () => !(await uidOf(name)) && !(await statusOf('pulled')).pendingUninstalls?.[name]);
  };

  await agent.stop();
  await remove('while-down');
  await freeze();
  await startAgent();
  await expectWait('while-down');

  link.setMode('reset');
  await remove('while-cut-off');
  await freeze();
  // Its watch cannot resume, so it never sees the deletion itself.
  const expired = link.inject({ path: /watch=true/, reply: 410, times: 1 });
  link.setMode('forward');
  await expectWait('while-cut-off');
  expect(expired.hits).toBe(1);
});

test('what a restored hub does not know is kept and reported, until someone decides', async () => {
  for (const name of CLUSTERS) await deploy(`older-${name}`, name);
  const restore = await snapshotEtcd(sandbox);
  await Promise.all(CLUSTERS.map((name) => deploy(name, name)));
  const grown = (name: string) => ({
    resources: [`older-${name}`, `added-${name}`].map((one) => configMapFile(one, {})),
  });
  for (const name of CLUSTERS) await deploy(`older-${name}`, name, grown(name));
  const newer = [...CLUSTERS, ...CLUSTERS.map((name) => `added-${name}`)];
  const uids = await Promise.all(newer.map(uidOf));
  expect(uids).not.toContain(undefined);

  await worker.stop();
  link.setMode('reset');
  await restore();
  // The revision passes the one that was lost, as it does under --bump-revision.
  for (let edit = 0; edit < 200; edit++)
    await eventually(() => ws.put(CONFIG_MAP, 'busy', { data: { edit: `${edit}` } }));
  link.inject({ path: /watch=true/, reply: 410, times: 1 });
  link.setMode('forward');
  await ws.client.request('DELETE', '/apis/coordination.k8s.io/v1/namespaces/cattle-fleet-system/leases');
  worker = await sandbox.startWorker();

  for (const name of CLUSTERS)
    await eventually(async () => !!(await statusOf(name)).unclaimedReleases || !(await uidOf(name)));
  expect(await Promise.all(newer.map(uidOf))).toEqual(uids);
  const { stdout } = await sandbox.cli(['doctor']);
  for (const name of CLUSTERS) {
    expect((await statusOf(name)).unclaimedReleases).toEqual({ [name]: `shop/${name}` });
    expect(stdout).toContain(`shop/${name}: no Bundle claims the release shop/${name}`);
    await eventually(async () => expect(await ws.run('explain', `older-${name}`, name)).toMatch(/the hub has lost/));
    await deploy(name, name);
    await eventually(async () => !(await statusOf(name)).unclaimedReleases);
  }
  await deploy('older-pulled', 'pulled', grown('pulled'));
  expect(await Promise.all(newer.map(uidOf))).toEqual(uids);
  await deploy('older-pushed', 'pushed', { forceSyncGeneration: 1 });
  await eventually(async () => !(await uidOf('added-pushed')));
});

test('a direct Cluster without Bundles is offline while it does not answer', async () => {
  const route = await sandbox.startProxy(far.hub, 'reset');
  const readiness = async () => {
    const { display, conditions } = await statusOf('idle');
    return { state: display.state, ...conditions.find(({ type }) => type === 'Ready') };
  };
  await sandbox.addCluster('shop', 'idle', route);
  await eventually(async () => expect(await readiness()).toMatchObject({ state: 'Offline', status: 'False' }));
  expect((await sandbox.cli(['doctor'])).stdout).toMatch(/shop\/idle: .*check the cluster, the network/);
  route.setMode('forward');
  await eventually(async () => expect(await readiness()).toMatchObject({ state: undefined, status: 'True' }));
});
