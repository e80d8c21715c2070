import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP } from '../../api/core.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { parseDocuments, parseYaml } from '../../api/yaml.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';
import { chartPrinting, configMap, hook, namesOf, under, writeTree, type Tree } from './bundle.js';

const namespace = 'plans';
const CLUSTERS = { dev1: 'dev', dev2: 'dev', prod1: 'prod', prod2: 'prod', prod3: 'prod', lab1: 'lab' };
const env = (...values: string[]) => ({
  clusterSelector: { matchExpressions: [{ key: 'env', operator: 'In', values }] },
});
const secret = (stringData: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData });

const targets = [{ name: 'prod', ...env('prod'), yaml: { overlays: ['prod'] } }, env('dev')];
const chartOptions = (tag: string, text = '${ .ClusterName }') => ({
  targets: [env('dev', 'prod')],
  helm: { values: { tag, text } },
});
const DEPLOYED: Tree = {
  ...under('web', {
    'fleet.yaml': { targets },
    'login.yaml': secret({ user: 'first-user', password: 'first-password' }),
    'old.yaml': configMap('old'),
    'settings.yaml': configMap('settings', { level: 'debug' }),
    'overlays/prod/settings_patch.yaml': { data: { level: 'warn' } },
  }),
  ...under('chart', {
    ...chartPrinting('{{ .Values.tag }}'),
    'templates/name.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Values.text }} }',
    'templates/hook.yaml': hook('h', 'pre-install'),
    'fleet.yaml': chartOptions('v1'),
  }),
  ...Object.fromEntries([1, 2, 3, 4].map((n) => [`addons/a${n}/fleet.yaml`, { targets: [env('lab')] }])),
  ...Object.fromEntries([1, 2, 3, 4].map((n) => [`addons/a${n}/a.yaml`, configMap(`a${n}`)])),
};

let sandbox: Sandbox;
let cwd: string;

/** Runs a command in a checkout that differs by `changes` from what is deployed. */
function run(changes: Tree, args: string[], input?: string) {
  rmSync(cwd, { recursive: true, force: true });
  writeTree(cwd, { ...DEPLOYED, ...changes });
  return sandbox.cli(args, { cwd, input, env: { NAMESPACE: namespace } });
}

async function plan(changes: Tree, ...args: string[]) {
  const { stdout, stderr, exitCode } = await run(changes, ['plan', '-o', 'json', ...args]);
  if (!stdout) throw new Error(stderr);
  return { exitCode, bundles: JSON.parse(stdout).bundles };
}

const deploymentsOf = (name: string) =>
  sandbox.hub.client.list(BUNDLE_DEPLOYMENT, { fieldSelector: `metadata.name=${name}` });

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  cwd = join(sandbox.folder, 'checkout');
  await sandbox.addNamespace(namespace);
  for (const [name, env] of Object.entries(CLUSTERS)) {
    await sandbox.hub.client.create(CLUSTER, { metadata: { namespace, name, labels: { env } }, spec: {} });
  }
  const worker = await sandbox.startWorker();
  expect(await run({}, ['apply', 'shop'])).toMatchObject({ exitCode: 0 });
  await eventually(async () => {
    const all = await sandbox.hub.client.list(BUNDLE_DEPLOYMENT);
    expect(all.filter(({ metadata, spec }) => metadata.name.startsWith('shop') && spec?.deploymentID)).toHaveLength(14);
  });
  await worker.stop();
});
afterAll(() => sandbox?.stop());

describe('plan', () => {
  const edits: Tree = {
    'web/old.yaml': '',
    'web/new.yaml': configMap('new', { note: '``` <b>' }),
    'web/login.yaml': secret({ user: 'first-user', password: 'second-password' }),
    'web/settings.yaml': configMap('settings', { level: 'info' }),
  };

  it('finds nothing to do for what the worker has rolled out', async () => {
    expect(await run({}, ['plan', 'shop'])).toMatchObject({ exitCode: 0, stdout: 'No changes to 6 Bundles.\n' });
  });

  it('groups clusters by their diff, masks Secrets and writes nothing', async () => {
    const writes = (await sandbox.hub.writes()).length;
    const { exitCode, bundles } = await plan(edits, 'shop', 'web');
    expect((await sandbox.hub.writes()).slice(writes).filter((write) => write.user !== 'system:apiserver')).toEqual([]);
    expect(exitCode).toBe(1);
    const [dev, prod] = bundles[0].diffs;
    expect([dev.clusters, prod.clusters]).toEqual([
      ['dev1', 'dev2'],
      ['prod1', 'prod2', 'prod3'],
    ]);
    const actions = ({ objects }: any) => objects.map(({ action, object }: any) => `${action} ${object}`);
    expect(actions(prod)).toEqual(['change Secret login', 'add ConfigMap new', 'remove ConfigMap old']);
    expect(dev.objects[2]).toMatchObject({
      object: 'ConfigMap settings',
      diff: expect.stringMatching(/- {2}level: debug\n\+ {2}level: info/),
    });
    expect(dev.objects[0].diff).toMatch(/- {2}password: .*before.*\n\+ {2}password: .*after.*\n {3}user: "\*\*\*"/);
    expect(JSON.stringify(bundles)).not.toMatch(/first-|second-/);
  });

  it('writes Markdown that the repository cannot break out of', async () => {
    const { stdout } = await run(edits, ['plan', 'shop', 'web', '-o', 'markdown']);
    expect(stdout).toMatch(/^### Bundle plans\/shop-web changes\n/);
    expect(stdout).toMatch(/<summary>On 2 clusters \(dev1, dev2\)<\/summary>\n\n````diff\n[^]*``` <b>[^]*\n````\n/);
  });

  it('shows the order of the rollout, and who gains and loses', async () => {
    const partitions = [
      { name: 'canary', ...env('lab'), soak: '30m' },
      { name: 'prod', ...env('prod'), requireApproval: true, maxUnavailable: 1 },
    ];
    const changes = { 'web/fleet.yaml': { targets: [env('lab', 'prod')], rolloutStrategy: { partitions } } };
    const { stdout } = await run(changes, ['plan', 'shop', 'web']);
    expect(stdout.split('\n').slice(1, 6)).toEqual([
      '  Added to 1 cluster (lab1)',
      '  Updated on 3 clusters (prod1, prod2, prod3)',
      '  Removed from 2 clusters (dev1, dev2)',
      expect.stringMatching(/^ {2}Step 1, canary: 1 cluster \(lab1\), soaks for 30m/),
      '  Step 2, prod: needs approval, 3 clusters (prod1, prod2, prod3), 1 at a time',
    ]);
  });

  it('foresees the removal guard, for a Bundle and for a cluster', async () => {
    const narrowed = await plan({ 'web/fleet.yaml': { targets: [env('dev')] } }, 'shop', 'web');
    expect(narrowed.bundles[0].held).toMatchObject({
      clusters: ['prod1', 'prod2', 'prod3'],
      command: expect.stringMatching('--removals'),
    });

    const moved = Object.fromEntries([1, 2, 3].map((n) => [`addons/a${n}/fleet.yaml`, { targets: [env('dev')] }]));
    const { bundles } = await plan(moved, 'shop', 'addons/a[123]');
    expect(bundles[0].held).toMatchObject({
      clusters: ['lab1'],
      message: 'cluster plans/lab1 would lose 3 of its 4 Bundles',
    });
  });

  it("compares a chart under each cluster's values, and says where it stopped", async () => {
    const { bundles } = await plan({ 'chart/fleet.yaml': chartOptions('v2') }, 'shop', 'chart', '--max-renders', '2');
    expect(bundles[0].diffs).toMatchObject([
      {
        clusters: ['dev1', 'dev2'],
        objects: [{ object: 'ConfigMap out', diff: expect.stringMatching(/- {2}value: v1\n\+ {2}value: v2/) }],
      },
      {
        clusters: ['prod1', 'prod2', 'prod3'],
        objects: [],
        notes: ['Values that change: tag.', expect.stringMatching(/^Not rendered/)],
      },
    ]);
  });

  it('exits with 2 for a cluster that would fail, a broken file or a wrong flag', async () => {
    const failing = await plan({ 'chart/fleet.yaml': chartOptions('v1', '${ .ClusterLabels.zone }') }, 'shop', 'chart');
    expect(failing).toMatchObject({
      exitCode: 2,
      bundles: [{ update: [], errors: [{ message: expect.stringMatching('zone') }] }],
    });
    const broken = await plan({ 'web/old.yaml': 'kind: ConfigMap' }, 'shop', 'web');
    expect(broken).toMatchObject({
      exitCode: 2,
      bundles: [{ diffs: [], errors: [{ message: expect.stringMatching(/^web\/old\.yaml:1/) }] }],
    });
    expect(await run({}, ['plan', 'shop', '-o', 'xml'])).toMatchObject({ exitCode: 2 });
  });

  it("takes a GitRepo's paths and targets, and shows the Bundles that it would delete", async () => {
    const spec = { repo: 'https://git.test/site', paths: ['web'], targets: [env('lab')] };
    await run({}, ['apply', 'site', 'chart', '-l', 'fleet.cattle.io/repo-name=site']);
    await sandbox.hub.client.create(GIT_REPO, { metadata: { namespace, name: 'site' }, spec });
    expect((await plan({}, 'site')).bundles).toMatchObject([
      { name: 'site-web', change: 'create', gain: ['lab1'] },
      { name: 'site-chart', change: 'delete' },
    ]);
  });
});

it('chains apply -o, target and deploy, with the deployment IDs that the worker gives', async () => {
  const bundle = await run({}, ['apply', '-o', '-', 'shop', 'chart']);
  const target = await run({}, ['target', '-b', '-'], bundle.stdout);
  const [content, ...deployments] = parseDocuments(target.stdout, 'target').map(({ value }) => value as any);
  const ids = (list: any[]) => list.map(({ metadata, spec }) => [metadata.namespace, spec.deploymentID]);
  expect([content.kind, ids(deployments)]).toEqual(['Content', ids(await deploymentsOf('shop-chart'))]);

  const { stdout } = await run({}, ['deploy', '--dry-run', '-i', '-'], target.stdout);
  expect(namesOf(parseYaml(stdout, 'deploy') as any[])).toEqual(['ConfigMap/prod3', 'ConfigMap/out', 'ConfigMap/h']);
  const live = () => sandbox.hub.client.get(CONFIG_MAP, { namespace: 'default', name: 'out' });
  expect(await live()).toBeUndefined();

  const real = await run({}, ['deploy', '-i', '-'], target.stdout);
  expect(real).toMatchObject({ exitCode: 0, stderr: '' });
  expect(namesOf(parseYaml(real.stdout, 'deploy') as any[])).toEqual([
    'ConfigMap/prod3',
    'ConfigMap/out',
    'ConfigMap/h',
  ]);
  expect((await live())?.data).toEqual({ value: 'v1' });
});

it('bundlediff reports drift, and writes the comparePatches that would ignore it', async () => {
  const bundlediff = async (...args: string[]) => (await run({}, ['bundlediff', ...args])).stdout;
  expect(await bundlediff()).toBe('No modified resources found.\n');
  const object = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default', name: 'settings' };
  const modifiedStatus = [
    { ...object, patch: '{"data":{"a/b":"1"}}' },
    { ...object, name: 'old', missing: true },
  ];
  const { metadata } = (await deploymentsOf('shop-web'))[0]!;
  await sandbox.hub.client.patch(
    BUNDLE_DEPLOYMENT,
    metadata,
    { status: { modifiedStatus } },
    { subresource: 'status' },
  );

  expect(await bundlediff('-n', namespace)).toMatch(/default\/settings: modified.*\n.*default\/old: missing/);
  expect(JSON.parse(await bundlediff('--json', '-b', 'shop-web'))).toMatchObject({
    bundleName: 'shop-web',
    bundleDeploymentDiffs: [
      { bundleDeploymentName: 'shop-web', namespace: metadata.namespace, modifiedResources: modifiedStatus },
    ],
  });
  for (const which of [
    ['--bundle-deployment', 'shop-web', '-n', metadata.namespace!],
    ['-b', 'shop-web', '-n', namespace],
  ]) {
    expect(parseYaml(await bundlediff('--fleet-yaml', ...which), 'diff')).toEqual({
      diff: { comparePatches: [{ ...object, operations: [{ op: 'remove', path: '/data/a~1b' }] }] },
    });
  }
  expect(await run({}, ['bundlediff', '--fleet-yaml', '-b', 'absent'])).toMatchObject({
    exitCode: 1,
    stderr: 'error: there is no BundleDeployment absent\n',
  });
});
