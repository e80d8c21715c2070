import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { interpretChart } from '../../bundles/render/interpreter/chart.js';
import { GUARDS } from '../../bundles/render/interpreter/functions.js';
import { helmYaml } from '../../bundles/render/interpreter/to-yaml.js';
import { helmTemplate, runHelmTemplate } from '../../bundles/render/offline.js';
import { runTool } from '../../bundles/tools.js';
import { fromJson } from '../../planning/template/value.js';
import { ensureTools } from '../../sandbox/tools.js';
import { CHART, chartOf, chartPrinting, configMap, readTree, under, type Tree } from './bundle.js';

const scratch = mkdtempSync(join(tmpdir(), 'fairlead-interpreter-'));
beforeAll(() => ensureTools(['helm']));
afterAll(() => rmSync(scratch, { recursive: true }));

const inputOf = async (tree: Tree, values: any = {}, releaseName = 'shop') => ({
  rendered: await chartOf(tree),
  releaseName,
  namespace: 'apps',
  values,
  options: {},
});

async function expectSameAsHelm(tree: Tree, values?: object) {
  const input = await inputOf(tree, values);
  expect(interpretChart(input)).toBeDefined();
  expect(await helmTemplate(input)).toEqual(await runHelmTemplate(input));
}

/** A chart that gives the exact text of each template, as base64. */
function chartShowing(templates: string[]): Tree {
  const defines = templates.map((template, at) => `{{ define "t${at}" }}${template}{{ end }}`);
  const lines = templates.map(
    (template, at) =>
      `  ${JSON.stringify(`${at} ${template.replace(/[{}]/g, '')}`)}: "{{ include "t${at}" . | b64enc }}"`,
  );
  const head = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata:';
  return { ...CHART, 'templates/_all.tpl': defines.join(''), 'templates/out.yaml': [head, ...lines].join('\n') };
}

async function expectSameTexts(templates: string[], values: object) {
  for (let at = 0; at < templates.length; at += 300)
    await expectSameAsHelm(chartShowing(templates.slice(at, at + 300)), values);
}

it("renders helm's own starter chart as helm does, with every part of it switched on or off", async () => {
  await runTool('helm', ['create', join(scratch, 'web')]);
  const tree = readTree(join(scratch, 'web'));
  const on = { enabled: true };
  await expectSameAsHelm(tree);
  await expectSameAsHelm(tree, {
    ...{ ingress: { ...on, tls: [{ secretName: 'tls', hosts: ['a.test'] }] }, httpRoute: on, autoscaling: on },
    ...{ fullnameOverride: 'x'.repeat(70), serviceAccount: { create: false }, image: { tag: 1234567 } },
    podAnnotations: { 'prometheus.io/scrape': 'true', 'prometheus.io/port': '9090' },
    resources: { limits: { cpu: 0.5, memory: '128Mi' }, requests: { cpu: '100m' } },
    tolerations: [{ key: 'gpu', operator: 'Exists', tolerationSeconds: 3600000 }],
  });
});

it('splits, orders and skips files as helm does, and lays values over the defaults', async () => {
  const named = (name: string) => JSON.stringify(configMap(name));
  const tree = {
    ...chartPrinting('{{ toJson .Values }} {{ .Template.Name }} {{ .Chart.AppVersion }}{{ .Values.absent }}.'),
    'values.yaml': 'a: {b: 1, c: [1, 2], d: {e: on}}\nf: text\ng: {h: 1}',
    'templates/z/a.yaml': `\n---\n# nothing\n--- \n${named('c')}\n---\n${named('a')}\n---\n`,
    'templates/z-a.yaml': `{{- template "b" . }}`,
    'templates/list.yaml': `apiVersion: v1\nkind: List\nitems: [${named('d')}, ${named('e')}]`,
    'templates/text.yaml':
      'data:\n  a: |\n    one\n\n  b: >\n    two\n    three\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: f, annotations: }',
    'templates/sum.yaml': `${named('sum').replace('"1"', '"{{ include (print $.Template.BasePath "/out.yaml") . | sha256sum }}"')}`,
    'templates/_b.tpl': `${named('unused')}{{ define "b" }}${named('b')}{{ end }}`,
    'templates/NOTES.txt': 'Thanks: {{ .Release.Name }}: é',
  };
  await expectSameAsHelm(tree, { a: { c: [3], d: { i: 2 } }, f: { j: 1 }, g: 'text' });
});

it('gives what helm gives for every call that it takes, whatever the arguments', async () => {
  const values = {
    s: ' Edge-01 ',
    e: '',
    n: 3,
    big: 12345678,
    f: 2.5,
    t: true,
    l: ['b', 1, 'a'],
    m: { a: 1, b: { c: 'x' } },
    none: [],
  };
  const operands = [...Object.keys(values), 'absent'].map((key) => `.Values.${key}`);
  operands.push(
    '0',
    '2',
    '-1',
    '"a"',
    '"7"',
    '"%s"',
    '"%d|%v"',
    '"map"',
    '"a\\nb"',
    '(list)',
    '(dict)',
    '(len "ab")',
    'false',
  );
  const names = [...GUARDS.keys(), 'toYaml', 'required', 'and', 'or'];
  const taken: string[] = [];
  const base = await inputOf(CHART, values);
  for (const [seed, name] of names.entries()) {
    const lists = fc.sample(fc.array(fc.constantFrom(...operands), { minLength: 1, maxLength: 3 }), {
      seed,
      numRuns: 250,
    });
    const calls = [...new Set(lists.map((args) => `{{ ${name} ${args.join(' ')} }}`))].filter((call) => {
      const files = new Map([['templates/NOTES.txt', Buffer.from(call)]]);
      return interpretChart({ ...base, rendered: { ...base.rendered, files } });
    });
    expect([name, calls.length > 0]).toEqual([name, true]);
    taken.push(...calls.slice(0, 40));
  }
  await expectSameTexts(taken, values);
});

it('writes YAML byte for byte as helm does', async () => {
  const pieces = [
    'a',
    'B',
    'e',
    'y',
    'no',
    'null',
    '0',
    '1',
    '25',
    '.',
    '-',
    '/',
    '_',
    ':',
    ' ',
    '=',
    ',',
    '@',
    '%',
    'Mi',
    'm',
    '#',
    'x'.repeat(38),
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((parts) => parts.join(''));
  const number = fc.oneof(
    fc.maxSafeInteger(),
    fc.integer().map((n) => n / 10_000),
    fc.nat(999).map((n) => n / 10_000),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      text,
      number,
      fc.boolean(),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(text, tie('value'), { maxKeys: 3 }),
    ),
  }));
  const isWritten = (sample) => {
    try {
      return helmYaml(fromJson(sample)) !== undefined;
    } catch {
      return false;
    }
  };
  const sentences = Array.from({ length: 12 }, (_, more) => ({ a: [{ key: `${'x'.repeat(66 + more)} y z` }] }));
  const keys = fc.sample(fc.dictionary(text, fc.constant(1), { minKeys: 2, maxKeys: 3 }), { seed: 4, numRuns: 3000 });
  const all = [...sentences, ...keys, ...fc.sample(value, { seed: 3, numRuns: 2000 })].filter(isWritten);
  expect(all.length).toBeGreaterThan(600);
  await expectSameTexts(
    all.map((_, at) => `{{ toYaml (index .Values.all ${at}) }}`),
    { all },
  );
});

it.each<[string, Tree, object?, string?]>([
  ['a function that it lacks', chartPrinting('{{ add 1 2 }}')],
  ['a verb that does not fit', chartPrinting('{{ printf "%d" .Values.n }}'), { n: 1 }],
  ['a float compared with an integer', chartPrinting('{{ eq .Values.n 1 }}'), { n: 1 }],
  ['a field of a missing value', chartPrinting('{{ .Values.a.b }}')],
  ['a required value that is missing', chartPrinting('{{ required "set a" .Values.a }}')],
  ["a part of helm's context that it lacks", chartPrinting('{{ .Chart.Description }}')],
  ['a method', chartPrinting('{{ .Values.YAML }}')],
  ['text beyond ASCII', chartPrinting('{{ trunc 1 .Values.a | b64enc }}'), { a: 'é' }],
  ['a null value', chartPrinting('x'), { a: { b: null } }],
  ['a block of text that ends a document', { ...CHART, 'templates/a.yaml': configMap('a', { a: 'one\ntwo\n' }) }],
  [
    'a name that is defined twice',
    { ...CHART, ...under('templates', { _a: '{{ define "x" }}a{{ end }}', _b: '{{ define "x" }}{{ end }}' }) },
  ],
  ['endless recursion', chartPrinting('{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}')],
  ['broken YAML', { ...CHART, 'templates/a.yaml': 'a: [' }],
  ['a subchart', { ...CHART, ...under('charts/db', CHART) }],
  ['a schema', { ...CHART, 'values.schema.json': '{}' }],
  ['a library', { 'Chart.yaml': { ...CHART['Chart.yaml'], type: 'library' } }],
  ['a bad version', { 'Chart.yaml': { ...CHART['Chart.yaml'], version: 'latest' } }],
  ['a bad release name', CHART, {}, 'Shop'],
])('leaves to helm a chart with %s', async (_, tree, values = {}, releaseName = 'shop') =>
  expect(interpretChart(await inputOf(tree, values, releaseName))).toBeUndefined(),
);
