import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONTENT } from '../../api/content.js';
import { CONFIG_MAP, NAMESPACE, SECRET, secretData, secretText } from '../../api/core.js';
import { NAMESPACE_MAPPING } from '../../api/namespace-mapping.js';
import { extractValues } from '../../planning/bundle-values.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { configMapFile, EVERY_CLUSTER, labelled, temporalClient, Workspace } from '../support/workspace.js';

let sandbox, temporal, east, west, worker;

beforeAll(async () => {
  sandbox = await startSandbox({ clusters: ['east', 'west'], temporal: true });
  [east, west] = sandbox.clusters;
  [worker, temporal] = await Promise.all([sandbox.startWorker(), temporalClient(sandbox)]);
});
afterAll(() => sandbox?.stop());

async function workspace(name: string) {
  const ws = await Workspace.create(sandbox, name);
  await sandbox.addCluster(name, 'east', east, { side: 'east' });
  await sandbox.addCluster(name, 'west', west, { side: 'west' });
  return ws;
}
const historyOf = (id) => temporal.workflow.getHandle(id).fetchHistory();
const resyncOf = (id) => temporal.workflow.getHandle(id).query('resync');

test('a folder reaches every cluster, is updated, pruned and uninstalled, and its workflow lives as long', async () => {
  const ws = await workspace('life');
  const folder = join(sandbox.folder, 'life');
  await mkdir(folder);
  const write = (name, version) =>
    writeFile(join(folder, `${name}.yaml`), version ? configMapFile(name, { version }).content : '');
  const apply = async () =>
    expect(await sandbox.cli(['apply', 'app', '-n', 'life', '--wait'], { cwd: folder })).toMatchObject({ exitCode: 0 });
  await writeFile(join(folder, 'fleet.yaml'), 'defaultNamespace: life\ntargets: [{ clusterSelector: {} }]\n');
  await Promise.all([write('app', '1'), write('extra', '1')]);
  await apply();
  for (const server of [east, west]) expect(await ws.versionOn(server, 'extra')).toBe('1');

  await Promise.all([write('app', '2'), write('extra', '')]);
  await apply();
  for (const server of [east, west])
    expect([await ws.versionOn(server, 'app'), await ws.versionOn(server, 'extra')]).toEqual(['2', undefined]);
  expect(await ws.run('status', 'app')).toMatch(/Bundle life\/app: Ready, 2\/2 clusters ready/);

  const handle = temporal.workflow.getHandle('bundle/life/app');
  await eventually(async () => {
    const query =
      'FairleadKind = "Bundle" AND FairleadNamespace = "life" AND FairleadShard = "default" AND FairleadState = "Ready"';
    expect((await temporal.workflow.count(query)).count).toBe(1);
  });
  expect(await (await handle.describe()).staticSummary()).toBe('Bundle life/app');

  await ws.delete(BUNDLE, 'app');
  await handle.result();
  expect([await ws.get(BUNDLE, 'app'), await ws.deployments('app')]).toEqual([undefined, []]);
  for (const server of [east, west]) {
    expect([await ws.versionOn(server, 'app'), await server.client.list(SECRET, { namespace: 'life' })]).toEqual([
      undefined,
      [],
    ]);
  }
  expect((await ws.client.list(SECRET, { namespace: 'life' })).map(({ metadata }) => metadata.name)).toEqual([
    'east-kubeconfig',
    'west-kubeconfig',
  ]);
});

test('the signal asks for a full pass from the command, from Temporal with no payload, and through the hub', async () => {
  const ws = await workspace('signal');
  await ws.bundle('app', '1');
  await ws.untilState('app', 'Ready');
  const id = ws.workflowId('app');
  const senders = [
    () => ws.run('reconcile', 'bundle/app'),
    () =>
      execa('temporal', ['workflow', 'signal', '--address', sandbox.temporal.address, '-w', id, '--name', 'reconcile']),
    () => sandbox.cli(['reconcile', 'app', '-n', 'signal'], { env: { TEMPORAL_ADDRESS: '' } }),
  ];
  for (const send of senders) {
    const before = await resyncOf(id);
    await send();
    await eventually(async () => expect((await resyncOf(id)).lastAt > before.lastAt).toBe(true));
    expect((await resyncOf(id)).nextAt).toBe(before.nextAt);
  }
  expect(await ws.cli('reconcile', 'bundle/nothing')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('no Bundle signal/nothing'),
  });
});

test('a Bundle that matches nothing yet follows groups and mappings as they appear', async () => {
  const ws = await workspace('scope');
  const other = await Workspace.create(sandbox, 'scope-other');
  await other.agentClusters(['far'], { side: 'east' });
  await ws.bundle('app', '1', { targets: [{ clusterGroup: 'chosen' }] });
  await ws.untilState('app', 'NoClusters');
  const group = (where, side) => where.put(CLUSTER_GROUP, 'chosen', { spec: { selector: { matchLabels: { side } } } });
  await group(ws, 'west');
  await ws.untilOn('app', ['west']);
  await group(ws, 'east');
  await ws.untilOn('app', ['east']);
  await eventually(async () =>
    expect([await ws.versionOn(east, 'app'), await ws.versionOn(west, 'app')]).toEqual(['1', undefined]),
  );

  await group(other, 'east');
  await ws.put(NAMESPACE_MAPPING, 'reach', { bundleSelector: {}, namespaceSelector: { matchLabels: { open: 'yes' } } });
  await ws.client.patch(NAMESPACE, { name: 'scope-other' }, { metadata: { labels: { open: 'yes' } } });
  await ws.untilOn('app', ['east', 'far']);

  await other.bundle('app', '2');
  expect((await other.untilState('app', 'Failing')).summary.nonReadyResources[0].message).toMatch(
    /Bundle scope\/app has the same name/,
  );
  await ws.delete(NAMESPACE_MAPPING, 'reach');
  await ws.untilOn('app', ['east']);
  await other.untilOn('app', ['far']);
});

test('deleting a Cluster leaves its workloads, and lets the Bundle go later', async () => {
  const ws = await workspace('leave');
  await ws.bundle('app', '1');
  await ws.untilState('app', 'Ready');
  await ws.delete(CLUSTER, 'west');
  await ws.untilOn('app', ['east']);
  await ws.delete(BUNDLE, 'app');
  await eventually(async () => !(await ws.get(BUNDLE, 'app')));
  expect([await ws.versionOn(east, 'app'), await ws.versionOn(west, 'app')]).toEqual([undefined, '1']);
});

test('bad input is named, and what is deployed stays', async () => {
  const ws = await workspace('bad');
  await ws.bundle('app', '1');
  await ws.untilState('app', 'Ready');
  const cases = [
    [
      { targets: [{ clusterSelector: { matchExpressions: [{ key: 'side', operator: 'Like' }] } }] },
      'Invalid',
      /targets\[0\].clusterSelector/,
    ],
    [{ resyncPeriod: '10ms' }, 'Invalid', /resyncPeriod: 10ms is too short/],
    [{ contentsId: 's-1' }, 'Invalid', /OCI bundle storage is not supported/],
    [{ valuesHash: 'abc' }, 'Retrying', /Helm values is missing/],
  ];
  for (const [spec, state, message] of cases) {
    await ws.bundle('app', '2', spec);
    await ws.untilState('app', state, message);
  }
  await ws.bundle('app', '2', { resources: [{ name: 'app.yaml', content: 'kind: ConfigMap\ndata:\n\t- [' }] });
  expect((await ws.untilState('app', 'Failing')).summary.nonReadyResources[0].message).toMatch(/app\.yaml.*3/);
  expect([await ws.versionOn(east, 'app'), await ws.versionOn(west, 'app')]).toEqual(['1', '1']);
});

test('a missing or unsafe kubeconfig, or a template error, fails that cluster alone', async () => {
  const ws = await workspace('alone');
  await ws.put(CLUSTER, 'missing', { spec: { kubeConfigSecret: 'nowhere' } }, { side: 'x' });
  const unsafe = JSON.parse(JSON.stringify((await import('yaml')).parse(east.kubeconfig)));
  unsafe.users[0].user = { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'true' } };
  await sandbox.addCluster('alone', 'unsafe', { kubeconfig: JSON.stringify(unsafe) }, { side: 'x' });
  await sandbox.addCluster('alone', 'unlabelled', east);
  await ws.bundle('app', '1', { helm: { values: { side: '${ .ClusterLabels.side }' } } });
  await eventually(async () => {
    const { summary } = await ws.untilState('app', 'Failing');
    expect(summary.ready).toBe(2);
    expect(Object.fromEntries(summary.nonReadyResources.map(({ name, message }) => [name, message]))).toEqual({
      'alone/missing': expect.stringMatching(/nowhere/),
      'alone/unsafe': expect.stringMatching(/runs the command "true".*--allow-exec/),
      'alone/unlabelled': expect.stringMatching(/side/),
    });
  });
});

test('downstream resources follow their source, and a kubeconfig is never one', async () => {
  const ws = await workspace('copies');
  const source = (password) => ws.put(SECRET, 'database', { data: secretData({ password }) });
  const copied = (password) =>
    eventually(async () =>
      expect(secretText(await east.client.get(SECRET, { namespace: 'copies', name: 'database' }), 'password')).toBe(
        password,
      ),
    );
  await ws.bundle('app', '1', { downstreamResources: [{ kind: 'Secret', name: 'database' }] });
  await ws.untilState('app', 'Failing');
  await source('first');
  await copied('first');
  await source('second');
  await copied('second');
  await ws.bundle('app', '1', { downstreamResources: [{ kind: 'secret', name: 'west-kubeconfig' }] });
  await eventually(async () =>
    expect((await ws.untilState('app', 'Failing')).summary.nonReadyResources[0].message).toMatch(/never copied out/),
  );
});

test('a deleted Content is stored again', async () => {
  const ws = await workspace('content');
  await ws.bundle('app', 'only here');
  const { content: name } = (await ws.untilState('app', 'Ready')).rollout;
  const { uid } = (await ws.client.get(CONTENT, { name })).metadata;
  await ws.client.delete(CONTENT, { name });
  await eventually(async () => expect((await ws.client.get(CONTENT, { name })).metadata.uid).not.toBe(uid));
});

test('no secret reaches Temporal, the log or status, and resyncs of a fleet at rest write nothing', async () => {
  const ws = await workspace('rest');
  const password = 'hunter2-correct-horse';
  const secret = (type) => ({
    name: 'secret.yaml',
    content: JSON.stringify({
      apiVersion: 'v1',
      kind: 'Secret',
      type,
      metadata: { name: 'db' },
      stringData: { password },
    }),
  });
  const many = Array.from({ length: 30 }, (_, i) => configMapFile(`map-${i}`, { version: '1' }));
  const { spec, data } = extractValues({
    defaultNamespace: 'rest',
    resyncPeriod: '1s',
    targets: EVERY_CLUSTER,
    resources: [secret('Opaque'), ...many],
    helm: { values: { password } },
  });
  await ws.put(SECRET, 'app', { type: 'fleet.cattle.io/bundle-values/v1alpha1', data });
  await ws.put(BUNDLE, 'app', { spec });
  await ws.untilState('app', 'Ready');
  await ws.bundle('refused', '1', {
    targets: labelled({ side: 'east' }),
    resources: [
      { name: 's.yaml', content: secret('Opaque').content.replace('"db"', '"db-2"').replace('stringData', 'data') },
    ],
  });
  const refused = await ws.untilState('refused', 'Failing');
  const refusedHistory = await historyOf(ws.workflowId('refused'));
  await ws.delete(BUNDLE, 'refused');

  // More drift than status lists, which must settle all the same.
  for (let i = 0; i < 15; i++)
    await east.client.patch(CONFIG_MAP, { namespace: 'rest', name: `map-${i}` }, { data: { version: 'edited' } });
  await east.client.patch(SECRET, { namespace: 'rest', name: 'db' }, { stringData: { password: 'other' } });
  await eventually(async () => expect((await ws.deployment('app', 'east')).status.resourceCounts.modified).toBe(16));
  const status = await eventually(async () => {
    const modified = await ws.untilState('app', 'Modified');
    expect(modified.summary.nonReadyResources[0].modifiedStatus).toHaveLength(10);
    return modified;
  });

  const writes = async () =>
    (await Promise.all([sandbox.hub, east, west].map((server) => server.writes())))
      .flat()
      .filter(({ namespace }) => /rest/.test(namespace));
  const resync = async () => {
    const { lastAt } = await resyncOf(ws.workflowId('app'));
    await eventually(async () => (await resyncOf(ws.workflowId('app'))).lastAt > lastAt);
  };
  // Roll-ups trail the last edit, so the three quiet resyncs need not be the first three.
  await eventually(async () => {
    const before = await writes();
    for (let i = 0; i < 3; i++) await resync();
    expect(await writes()).toEqual(before);
  });

  const payloads = (value): string[] =>
    value instanceof Uint8Array
      ? [Buffer.from(value).toString()]
      : value && typeof value === 'object'
        ? Object.values(value).flatMap(payloads)
        : [String(value)];
  const seen = [
    ...payloads([await historyOf(ws.workflowId('app')), refusedHistory, status, refused]),
    ...worker.lines,
  ].join('\n');
  expect(seen).toContain('2/2 clusters ready');
  for (const text of [
    password,
    btoa(password),
    /token: *(\S+)|"token":"([^"]+)/.exec(east.kubeconfig).slice(1).join(''),
  ])
    expect(seen).not.toContain(text);
});
