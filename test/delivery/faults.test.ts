import { jest } from '@jest/globals';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, EVENT, SECRET, secretData } from '../../api/core.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { objectSet } from '../../api/names.js';
import { toYaml } from '../../api/yaml.js';
import { markedFor } from '../../delivery/objects/identity.js';
import { encodeRelease } from '../../delivery/release/record.js';
import { orderUninstall } from '../../kube/uninstall-orders.js';
import { kubeconfigText } from '../../sandbox/kubeconfig.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';
import { chart, condition, configMap, Rig, SYSTEM, WORKSPACE } from './rig.js';

let sandbox: Sandbox;
let rig: Rig;

beforeAll(async () => void (sandbox = await startSandbox()));
afterEach(async () => {
  await rig.stop();
  expect(rig.errors).toEqual([]);
});
afterAll(() => sandbox?.stop());

let tests = 0;

/** A host that owns only this test's Cluster. */
async function start(server: { kubeconfig: string } = sandbox.hub, timing = {}) {
  const name = `f${++tests}`;
  const owns = ({ metadata }) =>
    (metadata.labels?.['fleet.cattle.io/cluster'] ?? metadata.name).replace(/-.*/, '') === name;
  rig = await new Rig(sandbox, { owns, timing: { intervalMs: 500, ...timing } }).start();
  return rig.cluster(server, name);
}

const namespace = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
const hooked = (...objects: object[]) => [
  ...objects,
  configMap('hook', {}, { annotations: { 'helm.sh/hook': 'pre-install' } }),
];
const setKubeconfig = (t, value: string) =>
  rig.hub.patch(
    SECRET,
    { namespace: WORKSPACE, name: t.cluster.spec.kubeConfigSecret },
    { data: secretData({ value }) },
  );

/** Takes a BundleDeployment away without an uninstall, and leaves an order for one, as changed by `order`. */
async function orphan(t, { metadata, ...rest }, order: object | false = {}) {
  const deleted = { metadata, ...rest, ...order };
  await rig.hub.patch(BUNDLE_DEPLOYMENT, metadata, { metadata: { finalizers: null } });
  await t.remove(metadata.name);
  if (order) await orderUninstall(rig.hub, t.cluster, deleted, new AbortController().signal);
}

/** Waits until the host follows the deployment and has checked it in full. */
async function resync(name: string) {
  await eventually(async () => {
    const { waiting, unreachable } = await rig.deliver(name, true);
    return waiting + unreachable === 0 && !rig.host.hasWork({ name });
  });
}

describe('restarts', () => {
  test('nothing is redeployed and nothing is written', async () => {
    const t = await start();
    await t.deploy('raw', [configMap('a')], { namespaceLabels: { a: 'b' } });
    await t.deploy('helm', hooked(configMap('b')));
    await t.deploy('drifted', [configMap('c')]);
    await t.edit(configMap('c'), { data: { key: 'other' } });
    await t.until('drifted', 'Modified');
    await t.put('broken', { 'a.yaml': 'a: [' });
    await t.until('broken', 'ErrApplied');
    await t.put('waiting', [configMap('d')], {}, { spec: { dependsOn: [{ name: 'broken' }] } });
    await t.until('waiting', 'WaitApplied');
    const versions = async () =>
      (await rig.hub.list(BUNDLE_DEPLOYMENT, { namespace: t.home })).map(({ metadata }) => metadata.resourceVersion);
    const before = await versions();
    const proxy = await sandbox.startProxy(sandbox.hub);
    await rig.stop();
    await setKubeconfig(t, proxy.kubeconfig);

    await rig.start();
    await eventually(() => proxy.requests.filter(({ path }) => path.includes('sh.helm.release')).length >= 3);
    for (const name of ['raw', 'helm', 'drifted']) await resync(name);
    for (const name of ['broken', 'waiting']) await rig.deliver(name, true);
    expect(proxy.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
    expect(await versions()).toEqual(before);

    await t.deploy('raw', [configMap('a'), configMap('e')], { namespaceLabels: { a: 'b' } });
    expect(proxy.requests.filter(({ path }) => /configmaps\/a\b/.test(path))).toEqual([]);
  });

  test.each([
    ['in process', (...objects: object[]) => objects],
    ['by helm', hooked],
  ])('a first install %s that is cut off resumes, and nothing is uninstalled', async (_, bundle) => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const t = await start(proxy);
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'first' } };
    const hang = proxy.inject({ method: 'PATCH', path: /configmaps\/second/, reply: 'hang' });
    await t.put('app', bundle(secret, configMap('second')));
    await eventually(() => hang.hits > 0);
    const { uid } = (await eventually(async () => (await t.get(secret)) ?? false)).metadata;
    await rig.stop();
    hang.remove();
    await rig.start();
    await t.until('app', 'Ready');
    expect((await t.get(secret)).metadata.uid).toBe(uid);
    expect((await t.history()).at(-1)).toMatch(/deployed/);
  });

  test('an upgrade that was cut off and then withdrawn is undone', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const t = await start(proxy);
    await t.deploy('app', [configMap('a', { v: '1' })]);
    const hang = proxy.inject({ method: 'PATCH', path: /configmaps\/stuck/, reply: 'hang' });
    await t.put('app', [configMap('a', { v: '2', more: '2' }), configMap('b'), configMap('stuck')]);
    await eventually(async () =>
      Boolean(hang.hits && (await t.get(configMap('b'))) && (await t.get(configMap('a'))).data.more),
    );
    await rig.stop();
    await t.put('app', [configMap('a', { v: '1' })]);
    await rig.start();
    await eventually(async () => expect(await t.get(configMap('b'))).toBeUndefined());
    expect((await t.get(configMap('a'))).data).toEqual({ v: '1' });
  });

  test('replies that are lost, and reads that fail, cost only a retry', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const t = await start(proxy);
    proxy.inject({ method: 'GET', path: /configmaps\?/, reply: 500, times: 1 });
    proxy.inject({ method: 'POST', path: /secrets/, reply: 'lose-reply', times: 1 });
    proxy.inject({ method: 'PATCH', path: /configmaps/, reply: 'lose-reply', times: 1 });
    await t.deploy('app', [configMap('a')]);
    expect(await t.history()).toEqual(['app:1 deployed']);
  });
});

describe('a move to another shard', () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'first' } };
  const files = (v: string) => [secret, configMap('app', { v })];
  const correcting = { correctDrift: { enabled: true } };
  let successor: Rig;
  afterEach(() => successor.stop());

  /** The old shard reaches the hub and the cluster through proxies, and the new one reaches them directly. */
  async function twoShards() {
    const name = `f${++tests}`;
    const [toHub, toCluster] = [await sandbox.startProxy(sandbox.hub), await sandbox.startProxy(sandbox.hub)];
    const of = (shard?: string) => (object) =>
      object.metadata.labels?.[LABEL.cluster] === name && object.metadata.labels[LABEL.shard] === shard;
    const data = secretData({ value: toCluster.kubeconfig });
    const secrets: any = { get: async (metadata) => ({ metadata, data }), onChange: () => () => {} };
    rig = await new Rig(sandbox, { owns: of(), secrets }, toHub).start();
    successor = await new Rig(sandbox, { owns: of('new') }).start();
    const t = await rig.cluster(sandbox.hub, name);
    await t.deploy('app', files('1'), correcting);
    const move = async () => {
      const labels = { [LABEL.shard]: 'new' };
      await rig.hub.patch(BUNDLE_DEPLOYMENT, { namespace: t.home, name: 'app' }, { metadata: { labels } });
      await t.deploy('app', files('3'), correcting);
    };
    const versions = async () => (await t.writes()).filter((write) => write.includes('configmaps')).length;
    return { t, toHub, toCluster, move, versions };
  }

  test('ends the apply that the old shard has in flight', async () => {
    const { t, toCluster, move } = await twoShards();
    const held = toCluster.inject({ method: 'PATCH', path: /configmaps\/app/, reply: 'hang' });
    const delivered = jest.spyOn(rig.host, 'deliver');
    await t.put('app', files('2'), correcting);
    await eventually(() => held.hits > 0);
    await move();
    let ended = false;
    void Promise.all(delivered.mock.results.map(({ value }) => value)).then(() => (ended = true));
    await eventually(() => ended);
    expect((await t.get(configMap('app'))).data).toEqual({ v: '3' });
  });

  test.each(['is in the middle of an apply', 'corrects drift'])(
    'an old shard that has not heard of it, and %s, leaves the newer release alone',
    async (activity) => {
      const { t, toHub, toCluster, move, versions } = await twoShards();
      let held;
      if (activity !== 'corrects drift') {
        held = toCluster.delay(/namespaces\/[^/]+\/secrets\?fieldManager/);
        await t.put('app', files('2'), correcting);
        await eventually(() => held.hits > 0);
      }
      const deaf = toHub.delay(/bundledeployments\?watch/);
      const before = await versions();
      await move();
      held?.remove();
      await eventually(async () => rig.logged.join().includes('another shard') || (await versions()) > before + 1);
      expect(await versions()).toBe(before + 1);
      await rig.deliver('app', true);
      expect([await versions(), (await t.get(configMap('app'))).data]).toEqual([before + 1, { v: '3' }]);
      const { spec, status } = (await t.deployment('app'))!;
      expect(status).toMatchObject({ appliedDeploymentID: spec?.deploymentID, display: { state: 'Ready' } });
      deaf.remove();
    },
  );
});

describe('releases that others wrote', () => {
  test.each([
    ['apply', 0],
    ['create', 0],
    ['apply', 30],
  ] as const)(
    "Fleet's (%s, helm timeout %d) is adopted untouched, and its fields are ours at the next update",
    async (verb, timeoutSeconds) => {
      const t = await start();
      await rig.stop();
      await t.create(namespace(t.namespace));
      const release = { namespace: t.namespace, name: 'app' };
      const stamp = { labels: { 'objectset.rio.cattle.io/hash': objectSet('app').hash } };
      const objects = [configMap('a', { stays: '1', goes: '1' }, stamp), configMap('b', {}, stamp)];
      for (const object of objects) {
        const placed = markedFor(release, { ...object, metadata: { ...object.metadata, namespace: t.namespace } });
        await rig.hub[verb](CONFIG_MAP, placed as any, { fieldManager: 'fleetagent' });
      }
      const annotations = { [ANNOTATION.bundleId]: 'app', [ANNOTATION.agentNamespace]: SYSTEM };
      const manifest = objects.map((object) => `---\n# Source: app/a.yaml\n${toYaml(object)}`).join('');
      await rig.hub.create(
        SECRET,
        encodeRelease({
          ...release,
          version: 7,
          info: { status: 'deployed' },
          chart: { metadata: { name: 'app', version: '0.0.0', annotations } as any },
          manifest,
        }),
      );
      const { metadata, spec } = await t.put('app', [configMap('a', { stays: '1', goes: '1' }), configMap('b', {})]);
      const status = { appliedDeploymentID: spec?.deploymentID, release: `${t.namespace}/app:7` };
      await rig.hub.patch(BUNDLE_DEPLOYMENT, metadata, { status }, { subresource: 'status' });
      const before = await rig.hub.list(CONFIG_MAP, release);

      await rig.start();
      await t.until('app', 'Ready');
      expect(await rig.hub.list(CONFIG_MAP, release)).toEqual(before);
      expect(await t.history()).toEqual(['app:7 deployed']);

      await t.deploy('app', [configMap('a', { stays: '2' })], { helm: { timeoutSeconds } });
      const [a, ...others] = await rig.hub.list(CONFIG_MAP, release);
      expect([a?.metadata.uid, a?.data, others]).toEqual([before[0]?.metadata.uid, { stays: '2' }, []]);
      expect(a?.metadata.managedFields).toMatchObject([{ manager: 'helm', operation: 'Apply' }]);
    },
  );

  test('a plain Helm release of the same name is a conflict, and is never uninstalled', async () => {
    const t = await start();
    await t.create(namespace(t.namespace));
    const record = {
      namespace: t.namespace,
      name: 'app',
      version: 3,
      info: { status: 'deployed' },
      chart: { metadata: {} },
    };
    await rig.hub.create(SECRET, encodeRelease(record));
    await t.put('app', chart({}));
    await t.untilSaid('app', 'Deployed', /Helm release f\d+\/app was installed by someone else/);
    await t.remove('app');
    expect(await t.history()).toEqual(['app:3 deployed']);
    await t.deploy('app', [configMap('a')], { helm: { takeOwnership: true } });
    expect(await t.history()).toEqual(['app:3 superseded', 'app:4 deployed']);
  });
});

describe('clusters that do not answer', () => {
  test('a delivery returns without them, and they are not ready', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub, 'silent');
    const healthy = await start(sandbox.hub, { timeoutMs: 600_000 });
    const silent = await rig.cluster(proxy, `${healthy.namespace}-silent`);
    await rig.seen(await silent.put('shared', [configMap('a')]));
    await healthy.deploy('shared', [configMap('a')]);
    expect(await rig.deliver('shared', true)).toMatchObject({ applied: 0, failed: 0 });
    expect((await silent.deployment('shared'))?.status?.ready).toBeUndefined();
  });

  test('a cluster that goes silent shows as offline, not with its old error, and catches up when it returns', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const t = await start(proxy, { timeoutMs: 2000 });
    await t.deploy('steady', [configMap('a')]);
    await t.put('app', { 'a.yaml': 'a: [' });
    await t.until('app', 'ErrApplied');
    proxy.setMode('silent');
    expect(
      (await t.untilSaid('steady', 'Reachable', /does not answer.*; check the cluster/)).status?.ready,
    ).toBeUndefined();
    await t.put('app', [configMap('b')]);
    await eventually(async () => {
      const offline = await t.deployment('app');
      expect([condition(offline, 'Deployed')?.message, offline?.status?.display?.state]).toEqual([
        undefined,
        'WaitApplied',
      ]);
    });
    expect(await rig.deliver('app')).toMatchObject({ unreachable: 1 });
    proxy.setMode('forward');
    await t.until('app', 'Ready');
    expect(condition(await t.until('steady', 'Ready'), 'Reachable')?.status).toBe('True');
  });

  test('a removal gives up after its deadline with an Event, and the sweep finishes it', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const t = await start(proxy, { removalMs: 300, sweepMs: 200 });
    await t.deploy('app', [configMap('a')]);
    await t.deploy('stays', [configMap('b')]);
    proxy.setMode('reset');
    await t.untilSaid('app', 'Reachable', /does not answer/);
    await t.remove('app');
    expect(await rig.hub.list(EVENT, { namespace: t.home })).toMatchObject([{ reason: 'UninstallPostponed' }]);
    expect(await t.get(configMap('a'))).toBeDefined();
    proxy.setMode('forward');
    await eventually(async () => expect(await t.history()).toEqual(['stays:1 deployed']));
    expect(await t.get(configMap('a'))).toBeUndefined();
  });

  test.each([
    ['its window is closed', 'closedWindows'],
    ['its Bundle targets the cluster', 'targeted'],
  ])('a sweep spares a release while %s', async (_, reason) => {
    const t = await start(sandbox.hub, { sweepMs: 100 });
    for (const name of ['spared', 'swept']) {
      const deployment = await t.deploy(name, [configMap(name)]);
      if (name === 'spared') rig[reason].add(name);
      await orphan(t, deployment);
    }
    await eventually(async () => expect(await t.history()).toEqual(['spared:1 deployed']));
    rig[reason].clear();
    await eventually(async () => expect(await t.history()).toEqual([]));
  });

  test('a sweep follows its orders, and reports a release that has none or is newer than its order', async () => {
    const t = await start(sandbox.hub, { sweepMs: 100 });
    const deploy = (name: string) => t.deploy(name, [configMap(name)]);
    await orphan(t, await deploy('unknown'), false);
    await orphan(t, await deploy('newer'), { metadata: { name: 'newer', deletionTimestamp: '2020-01-01T00:00:00Z' } });
    await orphan(t, await deploy('kept'), { spec: { options: { keepResources: true } } });
    await orphan(t, await deploy('swept'));
    await orderUninstall(rig.hub, t.cluster, await deploy('back'), new AbortController().signal);
    const untilReported = (...names: string[]) =>
      eventually(async () =>
        expect((await rig.hub.get(CLUSTER, t.cluster.metadata))?.status).toEqual({
          unclaimedReleases: Object.fromEntries(names.map((name) => [name, `${t.namespace}/${name}`])),
        }),
      );
    await untilReported('newer', 'unknown');
    expect(await t.history()).toEqual(['back:1 deployed', 'newer:1 deployed', 'unknown:1 deployed']);
    const left = await rig.hub.list(CONFIG_MAP, { namespace: t.namespace });
    expect(left.map(({ metadata }) => metadata.name)).toEqual(['back', 'kept', 'newer', 'unknown']);
    await t.helm('uninstall', 'unknown');
    await untilReported('newer');
  });

  test('a sweep that fails is repeated without waiting for the next one', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const t = await start(proxy, { removalMs: 300 });
    await t.deploy('app', [configMap('a')]);
    await t.deploy('stays', [configMap('b')]);
    proxy.setMode('reset');
    await t.untilSaid('app', 'Reachable', /does not answer/);
    await t.remove('app');
    const refusal = proxy.inject({ method: 'DELETE', reply: 500, times: 1 });
    proxy.setMode('forward');
    await eventually(async () => expect(await t.history()).toEqual(['stays:1 deployed']), 60_000);
    expect(refusal.hits).toBe(1);
  });

  test('a deleted Cluster keeps its workloads, even from the sweep of a new Cluster of that name', async () => {
    const t = await start(sandbox.hub, { sweepMs: 100 });
    await t.deploy('app', [configMap('a')]);
    await rig.hub.delete(CLUSTER, t.cluster.metadata);
    await t.remove('app');

    const again = await rig.cluster(sandbox.hub, t.namespace);
    await orphan(again, await again.deploy('orphan', [configMap('b')]));
    await eventually(async () => expect(await t.history()).toEqual(['app:1 deployed']));
    expect(await t.get(configMap('a'))).toBeDefined();
  });
});

describe('credentials', () => {
  test('a bad kubeconfig is explained, and a new one is used as soon as it is saved', async () => {
    const t = await start();
    await t.deploy('app', [configMap('a')]);
    const first = await rig.host.connection(t.cluster);
    await setKubeconfig(t, sandbox.hub.kubeconfig.replace(sandbox.hub.token, 'expired'));
    await t.untilSaid('app', 'Reachable', /rejects the kubeconfig's credential/);
    await setKubeconfig(t, 'not: a kubeconfig');
    await t.untilSaid('app', 'Reachable', /Secret fleet-default\/f\d+-kubeconfig/);
    await rig.hub.delete(SECRET, { namespace: WORKSPACE, name: t.cluster.spec!.kubeConfigSecret! });
    await t.untilSaid('app', 'Reachable', /does not exist; create it/);
    await expect(rig.host.connection(t.cluster)).rejects.toThrow('does not exist');
    await sandbox.addCluster(WORKSPACE, t.namespace, sandbox.hub);
    await t.until('app', 'Ready');
    expect((await rig.host.connection(t.cluster)).client).not.toBe(first.client);
  });

  test("another namespace's Secret is used only if it grants that", async () => {
    const t = await start();
    const ref = { namespace: 'default', name: t.cluster.spec!.kubeConfigSecret! };
    await rig.hub.create(SECRET, { metadata: ref, data: secretData({ value: sandbox.hub.kubeconfig }) });
    await rig.hub.patch(CLUSTER, t.cluster.metadata, { spec: { kubeConfigSecretNamespace: 'default' } });
    await t.put('app', [configMap('a')]);
    await t.untilSaid('app', 'Reachable', /outside the Cluster's namespace; move it to fleet-default, or annotate it/);
    await rig.hub.patch(SECRET, ref, {
      metadata: { annotations: { 'fairlead.dev/allowed-cluster-namespaces': 'other, fleet-default' } },
    });
    await t.until('app', 'Ready');
  });

  test('a credential for one namespace is enough to deploy and watch there', async () => {
    const t = await start();
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'tenant' } };
    await t.create(namespace(t.namespace));
    await t.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'tenant' } });
    await t.create({
      ...rbac,
      kind: 'Role',
      rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] }],
    });
    await t.create({
      ...rbac,
      kind: 'RoleBinding',
      roleRef: { kind: 'Role', name: 'tenant' },
      subjects: [{ kind: 'ServiceAccount', name: 'tenant' }],
    });
    const path = `/api/v1/namespaces/${t.namespace}/serviceaccounts/tenant/token`;
    const { status } = await rig.hub.request<any>('POST', path, { body: { spec: {} } });
    await setKubeconfig(t, kubeconfigText({ ...sandbox.hub, token: status.token }));
    await t.deploy('app', [configMap('a')]);
    await t.edit(configMap('a'), { data: { key: 'other' } });
    await t.until('app', 'Modified');
    const users = (await sandbox.hub.writes())
      .filter(({ name }) => name === 'sh.helm.release.v1.app.v1')
      .map(({ user }) => user);
    expect(users).toContain(`system:serviceaccount:${t.namespace}:tenant`);
    await t.remove('app');
    expect(await t.history()).toEqual([]);
  });
});
