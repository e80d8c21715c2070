import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';
import { chart, condition, configMap, crd, Rig, workload } from './rig.js';

let sandbox: Sandbox;
let rig: Rig;

beforeAll(async () => {
  sandbox = await startSandbox();
  rig = await new Rig(sandbox).start();
});
afterEach(() => expect(rig.errors).toEqual([]));
afterAll(async () => {
  await rig?.stop();
  await sandbox?.stop();
});

const correcting = { spec: { correctDrift: { enabled: true } } };
const status = { subresource: 'status' };
/** Nothing runs pods here, so workloads stay unready, and drift is read from `modifiedStatus`. */
const driftOf = async (t, name = 'app') => (await t.deployment(name))?.status?.modifiedStatus ?? [];
const job = (name: string) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name },
  spec: {
    ttlSecondsAfterFinished: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'a' }] } },
  },
});
const service = (ports: object[]) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web' },
  spec: { clusterIP: '', ports },
});

test('what the server rewrites or fills in is no drift, and real edits are still caught', async () => {
  const t = await rig.cluster();
  const web = workload(
    'web',
    { replicas: 2, paused: false, strategy: { type: 'RollingUpdate', rollingUpdate: null } },
    {
      imagePullPolicy: '',
      args: [],
      env: [{ name: 'EMPTY', value: '' }],
      ports: [{ containerPort: 80 }],
      resources: { limits: { cpu: 0.5, memory: '1024Mi' } },
    },
  );
  const role = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: t.namespace },
    rules: [],
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: 'b' } }] },
  };
  const exported = configMap(
    'exported',
    { empty: '' },
    { uid: 'old', resourceVersion: '9', creationTimestamp: null, labels: { 'app.kubernetes.io/managed-by': 'helm' } },
  );
  const quota = {
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'q' },
    spec: { hard: { secrets: 1000, 'requests.storage': '1.5Gi' } },
  };
  await t.put('app', [web, role, exported, service([{ port: 80, nodePort: null, targetPort: 0 }]), crd('c.test')]);
  await t.put('quota', [quota], { defaultNamespace: `${t.namespace}-quota` });
  await t.until('quota', 'Ready');
  expect((await t.until('app', 'NotReady')).status).toMatchObject({ nonModified: true });

  await t.edit(role, { rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }] });
  const sidecar = { name: 'sidecar', image: 'proxy' };
  await t.edit(web, [{ op: 'add', path: '/spec/template/spec/containers/0', value: sidecar }], { type: 'json' });
  await t.edit(web, { metadata: { labels: { added: 'yes' } }, spec: { replicas: 5 } });
  await eventually(async () =>
    expect(await driftOf(t)).toMatchObject([{ kind: 'Deployment', patch: '{"spec":{"replicas":2}}' }]),
  );
});

test('an injected caBundle is no drift, nor is a managed-by label in lower case', async () => {
  const t = await rig.cluster();
  const clientConfig = { service: { namespace: 'none', name: 'none' }, caBundle: 'Cg==' };
  const webhook = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'hook', labels: { 'app.kubernetes.io/managed-by': 'helm' } },
    webhooks: [{ name: 'a.b.test', sideEffects: 'None', admissionReviewVersions: ['v1'], clientConfig }],
  };
  await t.deploy('app', chart({ 'a.yaml': JSON.stringify(webhook) }), { helm: { timeoutSeconds: 30 } });
  await t.edit(webhook, [{ op: 'replace', path: '/webhooks/0/clientConfig/caBundle', value: 'Y2VydA==' }], {
    type: 'json',
  });
  await eventually(async () => expect((await rig.deliver('app', true)).failed).toBe(0));
  expect((await t.deployment('app'))?.status?.display?.state).toBe('Ready');
});

test('health and drift reach status from the watch, without a wake and without Secret values', async () => {
  const t = await rig.cluster();
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'hunter2' } };
  const widget = { apiVersion: 'd.test/v1', kind: 'Widget', metadata: { name: 'w' } };
  const ignore = { conditions: [{ type: 'Active', status: 'False' }] };
  await t.deploy('quiet', [secret, configMap('a'), configMap('b'), crd('d.test'), widget], { ignore });
  rig.wakes.length = 0;
  await t.edit(secret, { stringData: { password: 'changed' } });
  await t.delete(configMap('a'));
  await t.delete(configMap('b'));
  await t.create(configMap('b'));
  await eventually(async () => {
    await rig.deliver('quiet', true);
    expect(await driftOf(t, 'quiet')).toMatchObject([
      { name: 'a', missing: true },
      { name: 'b', exist: true },
      { patch: '{"data":{"password":"(hidden)"}}' },
    ]);
  });
  const conditions = [
    { type: 'Active', status: 'False' },
    { type: 'Ready', status: 'False', message: 'warming up' },
  ];
  await t.edit(widget, { status: { conditions } });
  expect(condition(await t.until('quiet', 'NotReady'), 'Ready')?.message).toMatch(/widget.*\[progressing\] warming up/);
  await t.edit(widget, { status: { conditions: conditions.slice(0, 1) } });
  await t.until('quiet', 'Modified');
  expect(rig.wakes).not.toContain('quiet');
});

test("a drifted container is reported without its variables' values", async () => {
  const t = await rig.cluster();
  const web = workload('web', {}, { env: [{ name: 'PASSWORD', value: 'hunter2' }] });
  await t.put('app', [web]);
  await t.until('app', 'NotReady');
  await t.edit(web, [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'app:2' }], {
    type: 'json',
  });
  await eventually(async () => expect((await driftOf(t))[0].patch).toMatch(/"PASSWORD".*"image":"app:1"/));
  expect(JSON.stringify((await t.deployment('app'))?.status)).not.toContain('hunter2');
});

test('a finished Job that its TTL removes is ready and is not run again; a failed one stays a failure', async () => {
  const t = await rig.cluster();
  const now = '2024-01-01T00:00:00Z';
  const end = (name: string, types: string[], more = {}) =>
    t.edit(
      job(name),
      { status: { startTime: now, conditions: types.map((type) => ({ type, status: 'True' })), ...more } },
      status,
    );
  await t.put('good', [job('good'), configMap('a')], {}, correcting);
  await t.put('bad', [job('bad')], {}, correcting);
  await Promise.all([t.until('good', 'NotReady'), t.until('bad', 'NotReady')]);
  await end('good', ['SuccessCriteriaMet', 'Complete'], { completionTime: now });
  await end('bad', ['FailureTarget', 'Failed']);
  await Promise.all([t.delete(job('good')), t.delete(job('bad'))]);
  await eventually(async () => expect((await t.until('good', 'Ready')).status?.resources).toHaveLength(1));
  await t.untilSaid('bad', 'Ready', /failed, and was then removed/);

  await rig.restart();
  await t.deploy('good', [job('good'), configMap('b')]);
  await eventually(async () => (await rig.deliver('bad', true)).waiting === 0);
  await t.untilSaid('bad', 'Ready', /failed, and was then removed/);
  expect([await t.get(job('good')), await t.get(job('bad'))]).toEqual([undefined, undefined]);
});

test('comparePatches hide fields and objects, and take effect without a new deployment', async () => {
  const t = await rig.cluster();
  await t.deploy('app', [configMap('a', { x: '1', y: '1' }), configMap('cache-1'), configMap('cache-2')]);
  await t.edit(configMap('a'), { data: { x: '2', y: '2' } });
  await t.edit(configMap('cache-1'), { data: { key: 'other' } });
  await t.delete(configMap('cache-2'));
  await eventually(async () => expect(await driftOf(t)).toHaveLength(3));
  const about = { apiVersion: 'v1', kind: 'ConfigMap', namespace: t.namespace };
  const comparePatches = [
    {
      ...about,
      name: 'a',
      operations: [
        { op: 'remove', path: '/data/absent' },
        { op: 'remove', path: '/data/x' },
      ],
    },
    { ...about, name: '^cache-', operations: [{ op: 'ignore' }] },
  ];
  await t.editSpec('app', { options: { diff: { comparePatches } } });
  await eventually(async () => expect(await driftOf(t)).toMatchObject([{ patch: '{"data":{"y":"1"}}' }]));
  expect(await t.history()).toEqual(['app:1 deployed']);
});

test('correction reapplies only what drifted, spares ignored fields, and adds no history', async () => {
  const t = await rig.cluster();
  const widget = { apiVersion: 'e.test/v1', kind: 'Widget', metadata: { name: 'w' }, spec: { sizes: [1, 2] } };
  const scaler = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 9 },
  };
  const web = workload('web', { replicas: 1, minReadySeconds: 1 });
  const ports = service([{ name: 'http', port: 80 }]);
  const diff = { comparePatches: [{ kind: 'Config*', jsonPointers: ['/data/theirs'] }] };
  const a = configMap('a', { ours: '1', theirs: '1' });
  await t.put(
    'app',
    [a, configMap('b'), configMap('untouched'), crd('e.test'), widget, web, scaler, ports],
    { diff },
    correcting,
  );
  await t.until('app', 'NotReady');

  await t.edit(web, { spec: { replicas: 7, minReadySeconds: 5 } });
  await t.edit(widget, { spec: { sizes: [1, 2, 3] } });
  await t.edit(ports, { spec: { ports: [{ name: 'http', port: 81 }] } });
  await t.delete(configMap('b'));
  for (const round of ['2', '3']) {
    await t.edit(a, { data: { ours: round, theirs: round } });
    await eventually(async () => expect((await t.get(a)).data).toEqual({ ours: '1', theirs: round }));
  }
  await eventually(async () => {
    expect((await t.get(web)).spec).toMatchObject({ replicas: 7, minReadySeconds: 1 });
    expect((await t.get(widget)).spec).toEqual(widget.spec);
    expect((await t.get(ports)).spec.ports).toMatchObject([{ port: 80 }]);
    expect(await t.get(configMap('b'))).toBeDefined();
    expect(await driftOf(t)).toEqual([]);
  });
  expect((await t.writes()).filter((write) => write.endsWith(' untouched'))).toHaveLength(1);
  expect(await t.history()).toEqual(['app:1 deployed']);
});

test('forced correction also takes away what was added', async () => {
  const t = await rig.cluster();
  await t.deploy('app', [configMap('a')], {}, { spec: { correctDrift: { enabled: true, force: true } } });
  await t.edit(configMap('a'), { data: { key: 'other', added: 'yes' } });
  await eventually(async () => expect((await t.get(configMap('a'))).data).toEqual({ key: 'value' }));
});

test('correction restores the recorded revision, never a held one, and rests while paused', async () => {
  const t = await rig.cluster();
  const first = await t.deploy('app', [configMap('a', { v: '1' })], {}, correcting);
  const held = await t.put('app', [configMap('a', { v: '2' })], {}, { spec: { ...correcting.spec, paused: true } });
  await t.delete(configMap('a'));
  await eventually(async () => expect(await driftOf(t)).toMatchObject([{ missing: true }]));
  await rig.deliver('app', true);
  expect(await t.get(configMap('a'))).toBeUndefined();

  await t.editSpec('app', {
    paused: false,
    deploymentID: first.spec?.deploymentID,
    stagedDeploymentID: held.spec?.deploymentID,
  });
  await eventually(async () => expect((await t.get(configMap('a')))?.data).toEqual({ v: '1' }));
  await t.until('app', 'OutOfSync');
});

test('status stays bounded and still when many objects drift, and keeps the conditions of others', async () => {
  const t = await rig.cluster();
  const many = Array.from({ length: 25 }, (_, index) => configMap(`cm-${index}`, { big: 'x'.repeat(5000) }));
  const { metadata, status: ready } = await t.deploy('many', many);
  expect(await t.history()).toEqual(['many:1 deployed']);
  const conditions = [...ready!.conditions!, { type: 'Audited', status: 'True' }];
  await rig.hub.patch(BUNDLE_DEPLOYMENT, metadata, { status: { conditions } }, status);
  await Promise.all(many.map((object) => t.edit(object, { data: { big: '' } })));
  await eventually(async () => (await t.deployment('many'))?.status?.resourceCounts?.modified === 25);
  const before = await t.deployment('many');
  expect(before?.status).toMatchObject({ incompleteState: true, modifiedStatus: { length: 10 } });
  expect(JSON.stringify(before).length).toBeLessThan(10_000);
  expect(condition(before, 'Audited')).toBeDefined();
  await rig.deliver('many', true);
  expect(await t.deployment('many')).toEqual(before);

  await t.editSpec('many', correcting.spec);
  expect((await t.until('many', 'Ready')).status?.incompleteState).toBeUndefined();
});

test('a release that is uninstalled by hand is installed again', async () => {
  const t = await rig.cluster();
  await t.deploy('app', [configMap('a')]);
  await t.helm('uninstall', 'app');
  await eventually(async () => expect(await t.get(configMap('a'))).toBeDefined());
  await t.until('app', 'Ready');
});
