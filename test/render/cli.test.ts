import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseDocuments } from '../../api/yaml.js';
import { ensureTools } from '../../sandbox/tools.js';
import { runCli } from '../support/sandbox.js';
import { chartPrinting, configMap, hook, namesOf, under, writeTree } from './bundle.js';

const scratch = mkdtempSync(join(tmpdir(), 'fairlead-render-'));
const cwd = join(scratch, 'shop');

const forEnv = (env: string) => ({ name: env, clusterSelector: { matchLabels: { env } } });

beforeAll(async () => {
  await ensureTools(['helm']);
  writeTree(cwd, {
    ...under('raw', {
      'fleet.yaml': {
        targetCustomizations: [
          { ...forEnv('prod'), yaml: { overlays: ['prod'] } },
          { ...forEnv('lab'), doNotDeploy: true },
          { name: 'one', clusterName: 'one', yaml: { overlays: ['one'] } },
          { name: 'eu', clusterGroup: 'eu', namespace: 'eu' },
        ],
      },
      'a.yaml': configMap('a', { from: 'base' }),
      'notes.yaml': 'todo: nothing',
      'overlays/one/a_patch.yaml': { data: { from: 'one' } },
      'overlays/prod/a_patch.yaml': { data: { from: 'prod' } },
    }),
    ...under('chart', {
      ...chartPrinting('{{ .Release.Name }} {{ .Values.text }}'),
      'templates/h.yaml': hook('h', 'pre-install'),
      'fleet.yaml': {
        helm: { values: { text: '${ .ClusterLabels.env } ${ .ClusterValues.size } ${ .ClusterAnnotations.to }' } },
      },
    }),
    'broken/a.yaml': 'apiVersion: v1\nmetadata: {name: a}\n',
    'size.txt': 'size: 3',
  });
});
afterAll(() => rmSync(scratch, { recursive: true }));

async function run(...args: string[]) {
  const result = await runCli(args, { cwd, env: { KUBECONFIG: join(scratch, 'none') } });
  return { ...result, objects: parseDocuments(result.stdout, 'stdout').map(({ value }) => value as any) };
}

describe('render', () => {
  it.each([
    [[], { data: { from: 'base' } }],
    [['-l', 'env=prod'], { data: { from: 'prod' } }],
    [['--name', 'one'], { data: { from: 'one' } }],
    [['--group', 'eu'], { metadata: { namespace: 'eu' } }],
  ])('prints what a cluster described by %j gets, with warnings apart', async (flags, object) => {
    const { objects, stderr, exitCode } = await run('render', 'raw', ...flags);
    expect([objects, exitCode]).toMatchObject([[object], 0]);
    expect(stderr).toMatch(/^warning: raw\/notes\.yaml:1: left out/);
  });

  it('says why a cluster gets nothing', async () => {
    expect(await run('render', 'raw', '-l', 'env=lab')).toMatchObject({
      stdout: '',
      stderr: expect.stringMatching('doNotDeploy'),
    });
  });

  it("fills in a chart's values, and names the release as a GitRepo would", async () => {
    const { objects } = await run(
      'render',
      'chart',
      '-l',
      'env=dev',
      '--annotation',
      'to=a,b',
      '--template-values',
      'size.txt',
    );
    expect(namesOf(objects)).toEqual(['ConfigMap/out', 'ConfigMap/h']);
    expect(objects[0].data.value).toBe('shop-chart dev 3 a,b');
  });

  it('prints nothing when a bundle fails, and names the file from where it was run', async () => {
    const stderr = expect.stringMatching(/^error: broken\/a\.yaml:1: this document has no kind/);
    expect(await run('render', 'broken')).toMatchObject({ stdout: '', stderr, exitCode: 1 });
  });
});

describe('test', () => {
  it("matches a target, and prints Fleet's offline set ID", async () => {
    const { objects, stderr } = await run('test', 'raw', '-l', 'env=prod');
    const labels = { 'objectset.rio.cattle.io/hash': 'c0fae66aeeea5c9703d7410307d74609c272103d' };
    expect(objects).toMatchObject([{ data: { from: 'prod' }, metadata: { labels } }]);
    expect(stderr).toMatch(/^# Matched: prod$/m);
  });

  it('takes a target by name, and fails when none matches', async () => {
    expect(await run('test', 'raw', '-q', '-t', 'eu')).toMatchObject({
      stdout: '',
      stderr: expect.stringMatching('Matched: eu'),
    });
    expect(await run('test', 'raw')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching('no match found') });
  });
});

it('has every command in the manual', () => {
  const manual = readFileSync('docs/cli.md', 'utf8');
  const commands = readdirSync('cli/commands').map((file) => file.replace('.ts', ''));
  expect(commands.filter((command) => !manual.includes(`| \`fairlead ${command}`))).toEqual([]);
});
