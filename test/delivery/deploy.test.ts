import { CONFIG_MAP, SECRET, secretData } from '../../api/core.js';
import { deploymentValuesHash } from '../../api/hashes.js';
import { LABEL } from '../../api/keys.js';
import { deployOnce } from '../../delivery/once.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';
import { chart, condition, configMap, crd, Rig, SYSTEM, workload } from './rig.js';

let sandbox: Sandbox;
let rig: Rig;

beforeAll(async () => {
  sandbox = await startSandbox({ nodes: true });
  rig = await new Rig(sandbox).start();
});
afterEach(() => expect(rig.errors).toEqual([]));
afterAll(async () => {
  await rig?.stop();
  await sandbox?.stop();
});

const namespace = (name: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, ...metadata },
});
const secret = (name: string, fields: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, ...fields });
const uidOf = (object: any) => object.metadata.uid;
const inRepo = { labels: { [LABEL.repoName]: 'shop' } };
const yaml = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join('\n---\n');
const hook = (name: string, events: string) => configMap(name, {}, { annotations: { 'helm.sh/hook': events } });
/** A hook makes a chart go through the real helm. */
const helmChart = (...objects: object[]) =>
  chart({ 'all.yaml': yaml(...objects, hook('hook', 'pre-install,pre-upgrade')) });
const settings = chart(
  { 'cm.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {{ toJson .Values }}' },
  'a: default',
);

describe('applying', () => {
  test('an install costs the record, one request per object and one status write', async () => {
    const t = await rig.cluster();
    const { status } = await t.deploy('app', [secret('b', { stringData: { k: 'v' } }), configMap('a')]);
    await eventually(async () =>
      expect(await t.writes()).toEqual([
        'create secrets sh.helm.release.v1.app.v1',
        'patch secrets b',
        'patch configmaps a',
        'patch bundledeployments/status app',
      ]),
    );
    expect(status).toMatchObject({ release: `${t.namespace}/app:1`, resourceCounts: { ready: 2, desiredReady: 2 } });
    expect(JSON.parse(await t.helm('list', '-o', 'json'))).toMatchObject([{ name: 'app', status: 'deployed' }]);
  });

  test('an upgrade writes only what changed, drops fields and objects, and keeps two records', async () => {
    const t = await rig.cluster();
    const kept = configMap('kept', {}, { annotations: { 'helm.sh/resource-policy': 'keep' } });
    const login = (stringData: object) => secret('login', { stringData });
    await t.deploy('app', [
      configMap('same'),
      configMap('edited', { a: '1', b: '2' }),
      configMap('dropped'),
      kept,
      login({ a: '1', b: '2' }),
    ]);
    await t.deploy('app', [configMap('same'), configMap('edited', { a: '1' }), login({ a: '1' })]);
    expect((await t.get(configMap('edited'))).data).toEqual({ a: '1' });
    expect(Object.keys((await t.get(login({}))).data)).toEqual(['a']);
    expect(await t.get(configMap('dropped'))).toBeUndefined();
    expect(await t.get(kept)).toBeDefined();
    await t.deploy('app', [configMap('same')]);
    expect((await t.writes()).filter((write) => write.endsWith(' same'))).toHaveLength(1);
    expect(await t.history()).toEqual(['app:2 superseded', 'app:3 deployed']);
  });

  test('text that YAML treats specially reaches the cluster, and survives a helm rollback', async () => {
    const t = await rig.cluster();
    const data = { text: 'a\n------\n---\n\u0085 \u2028 \u007f é 😀\t{{ x }}', on: 'yes', empty: '' };
    await t.deploy('app', {
      'a.json': JSON.stringify(configMap('a', data)).replace(
        /[\u007f\u0085\u2028]/g,
        (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`,
      ),
    });
    expect((await t.get(configMap('a'))).data).toEqual(data);
    const plain = { ...data, text: 'a\n------\n---\n\u2028 é 😀\t{{ x }}' };
    await t.deploy('app', [configMap('a', plain)]);
    await t.deploy('app', [configMap('a')]);
    await t.helm('rollback', 'app', '2');
    expect((await t.get(configMap('a'))).data).toEqual(plain);
    await t.until('app', 'Modified');
  });

  test('a CRD and its objects install together, and the CRD outlives the bundle unless told otherwise', async () => {
    const t = await rig.cluster();
    const widget = (group: string) => ({ apiVersion: `${group}/v1`, kind: 'Widget', metadata: { name: 'w' } });
    await Promise.all([
      t.deploy('keeps', [widget('a.test'), crd('a.test')]),
      t.deploy('deletes', [widget('b.test'), crd('b.test')], { deleteCRDResources: true }),
    ]);
    await Promise.all([t.remove('keeps'), t.remove('deletes')]);
    expect(await t.get(widget('a.test'))).toBeUndefined();
    expect(await t.get(crd('a.test'))).toBeDefined();
    await eventually(async () => expect(await t.get(crd('b.test'))).toBeUndefined());
    expect(await t.history()).toEqual([]);
  });

  test('a failed revision prunes nothing, and what it did apply is undone by going back', async () => {
    const t = await rig.cluster();
    const good = [configMap('a', { v: '1' }), configMap('old')];
    await t.deploy('app', good);
    await t.put('app', [configMap('a', { v: '2' }), configMap('new'), workload('web', { replica: 1 })]);
    const failed = await t.until('app', 'ErrApplied');
    expect(condition(failed, 'Deployed')?.message).toMatch(/^Deployment t\d+\/web: .*replica/);
    expect(await t.get(configMap('old'))).toBeDefined();
    await rig.deliver('app', true);
    expect(await t.history()).toEqual(['app:1 deployed', 'app:2 failed']);

    await t.deploy('app', good);
    expect((await t.get(configMap('a'))).data).toEqual({ v: '1' });
    expect(await t.get(configMap('new'))).toBeUndefined();
  });

  test('bad input is named, and nothing is applied', async () => {
    const t = await rig.cluster();
    const unknown = { apiVersion: 'none.test/v1', kind: 'Gadget', metadata: { name: 'g' } };
    await t.put('unknown', [configMap('a'), unknown]);
    await t.put('confined', [configMap('a'), namespace('other')], { namespace: t.namespace });
    await t.put('broken', { 'a.yaml': 'a: [' });
    await t.untilSaid(
      'unknown',
      'Deployed',
      /Gadget t\d+\/g: the cluster does not serve Gadget in none.test\/v1; install its CRD/,
    );
    await t.untilSaid('confined', 'Deployed', /Namespace other is cluster-scoped/);
    await t.untilSaid('broken', 'Deployed', /a\.yaml:1/);
    expect(await t.history()).toEqual([]);
  });

  test('a refused Secret is named without its values', async () => {
    const t = await rig.cluster();
    await t.put('number', [secret('pin', { stringData: { pin: 731, word: 'hunter2!' } })]);
    await t.put('encoding', [secret('raw', { data: { word: 'hunter2!' } })]);
    await t.put('type', [
      secret('pull', { type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': 'hunter2!' } }),
    ]);
    const said = await Promise.all(['number', 'encoding', 'type'].map((name) => t.until(name, 'ErrApplied')));
    const messages = said.map((deployment) => condition(deployment, 'Deployed')?.message);
    expect(messages).toEqual([
      expect.stringMatching(/pin/),
      expect.stringMatching(/raw/),
      expect.stringMatching(/pull/),
    ]);
    expect([...messages, ...rig.logged.map((line) => line.replace(/.*"error"/, ''))].join()).not.toMatch(
      /731|hunter2|aHVudGVy/,
    );
  });

  test('a paused deployment, a closed window and an empty deployment ID apply nothing', async () => {
    const t = await rig.cluster();
    rig.closedWindows.add('closed');
    await t.put('closed', [configMap('a')]);
    await t.put('paused', [configMap('b')], {}, { spec: { paused: true } });
    await t.put('staged', [configMap('c')], {}, { spec: { deploymentID: '' } });
    await t.deploy('other', [configMap('d')]);
    for (const name of ['closed', 'paused', 'staged']) await rig.deliver(name, true);
    expect(await t.history()).toEqual(['other:1 deployed']);
    await t.editSpec('paused', { paused: false });
    await t.until('paused', 'Ready');
  });

  test('one deployment can be made with no hub', async () => {
    const t = await rig.cluster();
    const once = (name: string, ...objects: object[]) =>
      deployOnce({
        client: rig.server.client,
        deployment: { metadata: { name }, spec: { options: { defaultNamespace: t.namespace } } },
        resources: [{ name: 'a.yaml', content: `---\n${yaml(...objects)}` }],
        agentNamespace: '',
      });
    await once('app', configMap('a'), configMap('b'));
    expect((await once('app', configMap('a'))).objects).toMatchObject([configMap('a')]);
    expect(await t.get(configMap('b'))).toBeUndefined();
    await expect(once('other', configMap('a'))).rejects.toThrow('belongs to bundle app');
  });
});

describe.each([
  ['applied in process', (...objects: object[]) => objects],
  ['applied by helm', helmChart],
])('ownership of objects %s', (_, bundle) => {
  test("someone else's object is a conflict, is not deleted with the bundle, and takeOwnership adopts it", async () => {
    const t = await rig.cluster();
    await t.create(namespace(t.namespace));
    const theirs = await t.create(configMap('a', { key: 'theirs' }));
    await t.put('app', bundle(configMap('a')));
    await t.untilSaid('app', 'Deployed', /ConfigMap t\d+\/a already exists and belongs to no bundle/);
    await t.remove('app');
    expect(await t.get(theirs)).toEqual(theirs);
    await t.deploy('app', bundle(configMap('a')), { helm: { takeOwnership: true } });
    expect(await t.get(theirs)).toMatchObject({ metadata: { uid: uidOf(theirs) }, data: { key: 'value' } });
  });

  test('an object that two bundles want stays with the first, and moves when that lets go', async () => {
    const t = await rig.cluster();
    await t.deploy('first', bundle(configMap('shared'), configMap('a')));
    const before = await t.get(configMap('shared'));
    await t.put('second', [configMap('shared', { key: 'second' })]);
    await t.untilSaid('second', 'Deployed', /belongs to bundle first; remove it/);
    expect(await t.get(before)).toEqual(before);
    await t.deploy('first', bundle(configMap('a')));
    await t.until('second', 'Ready');
    await t.remove('first');
    expect(await t.get(before)).toMatchObject({ metadata: { uid: uidOf(before) }, data: { key: 'second' } });
  });

  test('a prune waits for the bundles of the same repository, which may swap objects', async () => {
    const t = await rig.cluster();
    await t.deploy('left', bundle(configMap('x'), configMap('gone')), {}, inRepo);
    await t.deploy('right', [configMap('y')], {}, inRepo);
    const uids = async () => [uidOf(await t.get(configMap('x'))), uidOf(await t.get(configMap('y')))];
    const before = await uids();
    await t.put('right', [configMap('x')], {}, { spec: { paused: true } });
    await t.put('left', bundle(configMap('y')));
    await t.untilSaid('left', 'Deployed', /belongs to bundle right; waiting/);
    await t.editSpec('right', { paused: false });
    await Promise.all([t.until('left', 'Ready'), t.until('right', 'Ready')]);
    await eventually(async () => expect(await t.get(configMap('gone'))).toBeUndefined());
    expect(await uids()).toEqual(before);
  });

  test('an object that another bundle has taken is neither pruned nor uninstalled', async () => {
    const t = await rig.cluster();
    await t.deploy('first', bundle(configMap('x'), configMap('y'), hook('bye', 'post-delete')));
    await t.deploy('taker', [configMap('x'), configMap('y')], { helm: { takeOwnership: true } });
    await t.untilSaid('first', 'Ready', /x is not owned by us/);
    await t.put('first', bundle(hook('bye', 'post-delete'), configMap('z')));
    await t.until('first', 'Ready');
    await t.remove('first');
    expect(await t.get(configMap('bye'))).toBeDefined();
    expect(await t.get(configMap('z'))).toBeUndefined();
    expect((await t.writes()).filter((write) => /^delete configmaps [xy]/.test(write))).toEqual([]);
  });
});

describe('moves', () => {
  test('a change of style or release name keeps UIDs, and still drops what is no longer wanted', async () => {
    const t = await rig.cluster();
    await t.deploy('app', [configMap('a', { raw: '1' }), configMap('raw-only')]);
    const uid = uidOf(await t.get(configMap('a')));
    await t.deploy('app', helmChart(configMap('a', { helm: '1' }), configMap('helm-only')));
    expect((await t.get(configMap('a'))).data).toEqual({ helm: '1' });
    await t.deploy('app', [configMap('a', { raw: '2' }), configMap('old-name-only')]);
    await t.deploy('app', [configMap('a', { raw: '3' })], { helm: { releaseName: 'renamed' } });
    const left = await rig.server.client.list(CONFIG_MAP, {
      namespace: t.namespace,
      labelSelector: 'app.kubernetes.io/managed-by',
    });
    expect(left.filter(({ metadata }) => metadata.name !== 'hook')).toMatchObject([{ metadata: { uid } }]);
    expect((await t.get(configMap('a'))).data).toEqual({ raw: '3' });
    expect(await t.history()).toEqual(['renamed:1 deployed']);
  });

  test('a renamed folder keeps its objects, however late the new bundle is applied', async () => {
    const t = await rig.cluster();
    await t.deploy('old', [configMap('a'), configMap('b')], {}, inRepo);
    const uid = uidOf(await t.get(configMap('a')));
    await t.put('new', [configMap('a')], {}, { ...inRepo, spec: { paused: true } });
    const removal = t.remove('old');
    await t.untilSaid('old', 'Pruned', /waiting for bundle new/);
    await t.editSpec('new', { paused: false });
    await removal;
    expect(uidOf(await t.get(configMap('a')))).toBe(uid);
    expect(await t.get(configMap('b'))).toBeUndefined();
  });

  test('a release passes from one bundle to another in place', async () => {
    const t = await rig.cluster();
    const options = { helm: { releaseName: 'shop' } };
    await t.deploy('blue', [configMap('a'), configMap('blue')], options);
    const uid = uidOf(await t.get(configMap('a')));
    await t.put('green', [configMap('a')], options);
    await t.untilSaid('green', 'Deployed', /Helm release t\d+\/shop belongs to bundle blue/);
    await t.remove('blue');
    await t.until('green', 'Ready');
    await eventually(async () => expect(await t.get(configMap('blue'))).toBeUndefined());
    expect(uidOf(await t.get(configMap('a')))).toBe(uid);
    expect(await t.history()).toEqual(['shop:1 superseded', 'shop:2 deployed']);
  });
});

describe('namespaces', () => {
  test('a bundle with no objects labels its namespace, and each bundle owns only its keys', async () => {
    const t = await rig.cluster();
    await t.deploy(
      'one',
      {},
      { namespaceLabels: { a: '1', b: '1', 'pod-security.kubernetes.io/enforce': 'privileged' } },
    );
    await t.deploy('two', {}, { namespaceLabels: { c: '2' }, namespaceAnnotations: { note: 'two' } });
    await t.deploy('one', {}, { namespaceLabels: { a: '3' } });
    const labels = async () => (await t.get(namespace(t.namespace))).metadata.labels;
    const base = { name: t.namespace, 'kubernetes.io/metadata.name': t.namespace };
    expect(await labels()).toEqual({ ...base, a: '3', c: '2' });
    await t.deploy('one', {});
    await t.edit(namespace(t.namespace), { metadata: { labels: { c: null } } });
    await eventually(async () => (await rig.deliver('two', true), expect(await labels()).toEqual({ ...base, c: '2' })));
  });

  test('createNamespace and allowedTargetNamespaceSelector wait for the right namespace', async () => {
    const t = await rig.cluster();
    await t.put('plain', [configMap('a')], { createNamespace: false });
    await t.put('picky', [configMap('b')], { allowedTargetNamespaceSelector: { matchLabels: { team: 'a' } } });
    await t.untilSaid('plain', 'Deployed', /does not exist and createNamespace is false/);
    await t.untilSaid('picky', 'Deployed', /does not exist, and must have the labels .*team=a/);
    await t.create(namespace(t.namespace));
    await t.until('plain', 'Ready');
    await t.untilSaid('picky', 'Deployed', /does not have the labels/);
    await t.edit(namespace(t.namespace), { metadata: { labels: { team: 'a' } } });
    await t.until('picky', 'Ready');
  });

  test('deleteNamespace deletes only a namespace that we made, once its last release is gone', async () => {
    const t = await rig.cluster();
    const theirs = await t.create(namespace(`${t.namespace}-theirs`));
    const options = { deleteNamespace: true };
    await t.deploy('one', [configMap('a')], options);
    await t.deploy('two', [configMap('b')], options);
    await t.deploy('guest', [configMap('c')], { ...options, defaultNamespace: theirs.metadata.name });
    const phase = async (name: string) => (await t.get(namespace(name))).status.phase;
    await Promise.all([t.remove('one'), t.remove('guest')]);
    expect([await phase(t.namespace), await phase(theirs.metadata.name)]).toEqual(['Active', 'Active']);
    await t.remove('two');
    expect(await phase(t.namespace)).toBe('Terminating');
  });

  test('a bundle may hold its own namespace, and dropping that object does not delete the release', async () => {
    const t = await rig.cluster();
    await t.deploy('app', [namespace(t.namespace), configMap('a')]);
    await t.deploy('app', [configMap('a')]);
    expect((await t.get(namespace(t.namespace))).status.phase).toBe('Active');
  });

  test('keepResources leaves the objects, and a later bundle adopts them', async () => {
    const t = await rig.cluster();
    await t.deploy('app', [configMap('a')], { keepResources: true, deleteNamespace: true });
    const uid = uidOf(await t.get(configMap('a')));
    await t.remove('app');
    expect(await t.history()).toEqual([]);
    await t.deploy('next', [configMap('a')]);
    expect(uidOf(await t.get(configMap('a')))).toBe(uid);
  });
});

describe('inputs', () => {
  test("nothing is deployed until the hub's values can be read", async () => {
    const t = await rig.cluster();
    const values = '{"a":"given"}';
    await t.put('app', settings, {}, { spec: { valuesHash: deploymentValuesHash(values, values) } });
    expect((await t.untilSaid('app', 'Deployed', /waiting for the values/)).status?.display?.state).toBe('WaitApplied');
    expect(await t.history()).toEqual([]);
    await rig.hub.create(SECRET, {
      metadata: { namespace: t.home, name: 'app' },
      data: secretData({ values, stagedValues: values }),
    });
    await t.until('app', 'Ready');
    expect((await t.get(configMap('settings'))).data).toEqual({ a: 'given' });
    expect(await t.helm('get', 'values', 'app')).toContain('a: given');
  });

  test('valuesFrom is laid over the values in order, and drift then shows no values', async () => {
    const t = await rig.cluster();
    await t.create(namespace(t.namespace));
    await t.create(configMap('base', { 'values.yaml': 'b: map\nc: map' }));
    const valuesFrom = [{ configMapKeyRef: { name: 'base' }, secretKeyRef: { name: 'private', key: 'v' } }];
    await t.put('app', settings, { helm: { values: { a: 'inline', b: 'inline' }, valuesFrom } });
    await t.untilSaid('app', 'Deployed', /Secret t\d+\/private does not exist/);
    await t.create(secret('private', { stringData: { v: 'c: hunter2' } }));
    await t.until('app', 'Ready');
    expect((await t.get(configMap('settings'))).data).toEqual({ a: 'inline', b: 'map', c: 'hunter2' });
    await t.edit(configMap('settings'), { data: { c: 'other' } });
    expect((await t.until('app', 'Modified')).status?.modifiedStatus?.[0]?.patch).toBe('{"data":{"c":"(hidden)"}}');
  });

  test('downstreamResources are copied, refreshed, read by valuesFrom and removed', async () => {
    const t = await rig.cluster();
    const put = (text: string) =>
      rig.hub.apply(SECRET, {
        metadata: { namespace: t.home, name: 'copied' },
        data: secretData({ 'values.yaml': text }),
      });
    await put('a: first');
    const options = {
      downstreamResources: [{ kind: 'secret', name: 'copied' }],
      helm: { valuesFrom: [{ secretKeyRef: { name: 'copied' } }] },
    };
    await t.deploy('app', settings, options);
    await put('a: second');
    await t.editSpec('app', { downstreamResourcesGeneration: 1 });
    await eventually(async () => expect((await t.get(configMap('settings'))).data).toEqual({ a: 'second' }));
    expect((await t.get(secret('copied', {}))).data).toEqual(secretData({ 'values.yaml': 'a: second' }));
    await t.deploy('app', settings);
    expect(await t.get(secret('copied', {}))).toBeUndefined();
    await t.deploy('app', settings, options);
    await t.remove('app');
    expect(await t.get(secret('copied', {}))).toBeUndefined();
  });

  test("a bundle has no more than its service account's rights", async () => {
    const t = await rig.cluster();
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'deployer' } };
    const options = { serviceAccount: 'deployer' };
    await t.put('app', [configMap('a')], options);
    await t.untilSaid('app', 'Deployed', /ServiceAccount cattle-fleet-system\/deployer does not exist/);
    await Promise.all([t.create(namespace(SYSTEM)), t.create(namespace(t.namespace))]);
    await t.create({
      ...rbac,
      kind: 'Role',
      rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] }],
    });
    const subjects = [{ kind: 'ServiceAccount', namespace: SYSTEM, name: 'deployer' }];
    await t.create({ ...rbac, kind: 'RoleBinding', roleRef: { kind: 'Role', name: 'deployer' }, subjects });
    await t.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: SYSTEM, name: 'deployer' } });
    await t.until('app', 'Ready');
    await t.put('app', [configMap('a'), workload('web')], options);
    await t.untilSaid('app', 'Deployed', /web.*system:serviceaccount:cattle-fleet-system:deployer" cannot/);
    await t.put('app', helmChart(workload('web')), options);
    await t.until('app', 'ErrApplied');
    expect(await t.get(workload('web'))).toBeUndefined();
    await t.remove('app');
    expect(await t.get(configMap('a'))).toBeUndefined();
  });
});

describe('dependsOn', () => {
  const after = (...dependsOn: object[]) => ({ spec: { dependsOn } });

  test('a dependent proceeds by itself when its dependency becomes ready late', async () => {
    const t = await rig.cluster();
    await t.put('web', [configMap('web')], {}, after({ name: 'db' }));
    await t.put(
      'cron',
      [configMap('cron')],
      {},
      after({ selector: { matchLabels: { tier: 'data' } }, acceptedStates: ['NotReady'] }),
    );
    await t.untilSaid('web', 'Deployed', /waiting for bundle db, which is not deployed/);
    await t.put('db', [workload('db', {}, { image: 'db:broken' })], {}, { labels: { tier: 'data' } });
    await t.until('cron', 'Ready');
    expect((await t.untilSaid('web', 'Deployed', /waiting for bundle db to be Ready/)).status?.display?.state).toBe(
      'WaitApplied',
    );
    await t.put('db', [workload('db')]);
    await t.until('web', 'Ready');
  });

  test('a cycle is reported, and ends when a link is removed', async () => {
    const t = await rig.cluster();
    await t.put('a', [configMap('a')], {}, after({ name: 'b' }));
    await t.put('b', [configMap('b')], {}, after({ name: 'a' }));
    await t.untilSaid('a', 'Deployed', /cycle: a -> b -> a/);
    await t.untilSaid('b', 'Deployed', /cycle: b -> a -> b/);
    await t.editSpec('b', { dependsOn: null });
    await t.until('a', 'Ready');
  });
});

describe('helm', () => {
  test('a failed atomic upgrade is undone, and not tried again by a resync', async () => {
    const t = await rig.cluster();
    const options = { helm: { atomic: true } };
    await t.deploy('app', [configMap('a', { v: '1' })], options);
    await t.put('app', [configMap('a', { v: '2' }), workload('web', { replicas: -1 })], options);
    await t.until('app', 'ErrApplied');
    expect((await t.get(configMap('a'))).data).toEqual({ v: '1' });
    const history = await t.history();
    await rig.deliver('app', true);
    expect(await t.history()).toEqual(history);
    await t.deploy('app', [configMap('a', { v: '1' })], options);
  });
});
