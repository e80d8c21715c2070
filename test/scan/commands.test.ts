import { parseDocuments } from '../../api/yaml.js';
import { ensureTools } from '../../sandbox/tools.js';
import { chartFiles, startChartServer } from '../support/chart-server.js';
import { runCli } from '../support/sandbox.js';
import { configMap, folderOf, type Tree } from './folder.js';

beforeAll(() => ensureTools(['helm']));

const run = (tree: Tree, ...args: string[]) =>
  runCli(args, { cwd: folderOf(tree), env: { KUBECONFIG: '/nonexistent', COMMIT: 'abc', NAMESPACE: '' } });

test("apply -o - prints a YAML stream with Fleet's flags applied, and needs no cluster", async () => {
  const tree = {
    'web/a.yaml': configMap('a'),
    'web/prod.yaml': 'helm: {values: {a: 1}}',
    'db/a.yaml': configMap('b'),
    'targets.yaml': 'targets: [{clusterName: x}]',
  };
  const flags =
    '-l a=b --targets-file targets.yaml --target-namespace team -a tenant --paused --sync-generation 3 --correct-drift -c --driven-scan';
  const { stdout } = await run(tree, 'apply', '-o', '-', ...flags.split(' '), 'shop', 'web:prod.yaml', 'db');
  expect(parseDocuments(stdout, 'output').map(({ value }) => value)).toMatchObject([
    {
      kind: 'Bundle',
      metadata: {
        name: 'shop-web-prod',
        namespace: 'fleet-local',
        labels: { a: 'b', 'fleet.cattle.io/commit': 'abc' },
      },
      spec: {
        ...{
          namespace: 'team',
          serviceAccount: 'tenant',
          paused: true,
          forceSyncGeneration: 3,
          correctDrift: { enabled: true },
        },
        helm: { values: { a: 1 } },
        resources: [{ name: 'a.yaml', encoding: 'base64+gz' }],
        targets: [{ clusterName: 'x', namespace: 'team' }],
      },
    },
    { metadata: { name: 'shop-db' } },
  ]);
});

test('the built program downloads and unpacks a chart', async () => {
  const server = await startChartServer();
  try {
    server.publish('web', '1.2.0');
    const result = await run({ 'fleet.yaml': { helm: { repo: server.url, chart: 'web' } } }, 'render', '.');
    expect(result).toMatchObject({ stderr: '', stdout: expect.stringContaining('version: 1.2.0') });
  } finally {
    await server.stop();
  }
});

test('apply refuses broken YAML with its file and line', async () => {
  const result = await run({ 'web/a.yaml': 'a: 1\n\tb: 2' }, 'apply', '-o', '-', 'shop', 'web');
  expect(result).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringMatching(/^error: web\/a.yaml:2: invalid YAML/),
  });
});

test("validate renders each target's options and reports every bundle at fault", async () => {
  const chart = (folder: string, options: object) => ({
    ...chartFiles('web', '1.0.0', `${folder}/`),
    [`${folder}/fleet.yaml`]: options,
  });
  const { exitCode, stdout, stderr } = await run(
    {
      ...chart('good', { helm: { values: { greeting: '${ .ClusterLabels.env }' } } }),
      ...chart('syntax', { helm: { values: { greeting: '${ nonsense }' } } }),
      ...chart('target', { targets: [{ name: 'eu', clusterName: 'x', helm: { values: { explode: true } } }] }),
      'target/templates/fail.yaml': '{{ if .Values.explode }}{{ fail "boom" }}{{ end }}',
    },
    'validate',
  );
  expect([exitCode, stdout]).toEqual([1, '3 bundles, 2 errors, 1 warning\n']);
  expect(stderr).toMatch(
    /warning: good\/fleet.yaml: .*-l\nerror: syntax\/fleet.yaml: .*nonsense.*\nerror: target\/[^]*boom[^]*target "eu"/,
  );
});

test("validate gives templates a cluster's values and annotations", async () => {
  const greeting = '${ .ClusterValues.word } ${ .ClusterAnnotations.team }';
  const files = {
    ...chartFiles('web', '1.0.0', 'web/'),
    'web/fleet.yaml': { helm: { values: { greeting } } },
    'cluster.yaml': { word: 'hello' },
  };
  const strictly = ['validate', 'web', '--strict', '--annotation', 'team=shop'];
  expect(await run(files, ...strictly)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/ClusterValues.word.*--template-values/),
  });
  expect(await run(files, ...strictly, '--template-values', 'cluster.yaml')).toMatchObject({ exitCode: 0, stderr: '' });
});
