import fc from 'fast-check';
import { sha256 } from '../../api/digest.js';
import { optionsJson } from '../../api/hashes.js';
import { parseYaml } from '../../api/yaml.js';
import { extractValues, inlineValues } from '../../planning/bundle-values.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { mergeOptions } from '../../planning/options.js';
import { compileBundle } from '../../planning/resolve.js';
import { Budget } from '../../planning/template/budget.js';
import { OutputReader } from '../../planning/template/output.js';
import { mergeValues } from '../../planning/values.js';

const ALL = { clusterSelector: {} };
const LABELS = { n: '3', tls: 'yes', env: 'prod' };
const TEMPLATE_VALUES = { pem: 'line 1\nline 2\n', tricky: "it's a: b #c", map: { a: [1] }, password: 'hunter2' };

const cluster = (labels: any = LABELS, name = 'edge', annotations = {}) =>
  clusterFacts({ metadata: { name, namespace: 'ws', labels, annotations }, spec: { templateValues: TEMPLATE_VALUES } });
const resolve = (spec: any, facts = cluster()): any => compileBundle({ targets: [ALL], ...spec }).resolve(facts);
const valuesOf = (values: any, facts?: any) => {
  const result = resolve({ helm: { values } }, facts);
  if (result.options) expect(result.optionsHash).toBe(sha256(optionsJson(result.options)));
  return result.options?.helm.values ?? result;
};

describe('merging', () => {
  test('maps merge, and lists, scalars and null replace', () => {
    const base = { map: { a: 1, b: 2 }, list: [1, 2], gone: { x: 1 }, flat: 1 };
    const before = structuredClone(base);
    const overlay = JSON.parse('{"map":{"b":3,"__proto__":{"x":1}},"list":[9],"gone":null,"flat":{"y":1}}');
    expect(JSON.stringify(mergeValues(base, overlay))).toBe(
      '{"map":{"a":1,"b":3,"__proto__":{"x":1}},"list":[9],"gone":null,"flat":{"y":1}}',
    );
    expect(base).toEqual(before);
  });

  const secret = (name: string, key = '') => ({ secretKeyRef: { name, key } });
  test.each<[string, any, any[], any]>([
    [
      'empty text keeps the base',
      { namespace: 'a', serviceAccount: 'x' },
      [{ namespace: '', serviceAccount: 'y' }],
      { namespace: 'a', serviceAccount: 'y' },
    ],
    [
      'a dash unsets, from any overlay',
      { namespace: 'a', defaultNamespace: 'b', serviceAccount: 'c' },
      [{ namespace: '-' }, { defaultNamespace: '-', serviceAccount: '-' }],
      {},
    ],
    [
      'flags only turn on',
      { keepResources: true, helm: { force: true } },
      [{ keepResources: false, helm: { force: false, atomic: true } }],
      { keepResources: true, helm: { force: true, atomic: true } },
    ],
    ['a negative timeout resets', { helm: { timeoutSeconds: 5 } }, [{ helm: { timeoutSeconds: -1 } }], { helm: {} }],
    [
      'overlays append',
      { yaml: { overlays: ['a'] } },
      [{ yaml: { overlays: ['a', 'b'] } }],
      { yaml: { overlays: ['a', 'a', 'b'] } },
    ],
    [
      'value sources are keyed',
      { helm: { valuesFrom: [secret('a')] } },
      [{ helm: { valuesFrom: [secret('b'), secret('a'), secret('a', 'k')] } }],
      { helm: { valuesFrom: [secret('a'), secret('b'), secret('a', 'k')] } },
    ],
    [
      'a patch is replaced in place by the first of its key',
      { diff: { comparePatches: [{ name: 'a' }, { name: 'b' }] } },
      [
        {
          diff: {
            comparePatches: [
              { name: 'a', jsonPointers: ['/1'] },
              { name: 'a', jsonPointers: ['/2'] },
            ],
          },
        },
      ],
      { diff: { comparePatches: [{ name: 'a', jsonPointers: ['/1'] }, { name: 'b' }] } },
    ],
    [
      'drift correction is replaced whole',
      { correctDrift: { enabled: true } },
      [{ correctDrift: { force: true } }],
      { correctDrift: { force: true } },
    ],
    [
      'empty sections appear, except ignore',
      {},
      [{ helm: {}, kustomize: {}, yaml: {}, diff: {}, ignore: {} }],
      { helm: {}, kustomize: {}, yaml: {}, diff: {} },
    ],
    ['only options are kept', { resources: [], paused: true }, [{ name: 't', ...ALL }], {}],
    [
      'overlays are combined first',
      { helm: { values: { a: { x: 1 } } } },
      [{ helm: { values: { a: 0 } } }, { helm: { values: { a: { y: 2 } } } }],
      { helm: { values: { a: { x: 1, y: 2 } } } },
    ],
    [
      'a namespace restriction cannot be lifted',
      { allowedTargetNamespaceSelector: { matchLabels: { team: 'a' } } },
      [{ allowedTargetNamespaceSelector: { matchLabels: { team: 'b' } } }],
      { allowedTargetNamespaceSelector: { matchLabels: { team: 'a' }, matchExpressions: [] } },
    ],
  ])('%s', (_, base, overlays, expected) => expect(mergeOptions(base, ...overlays)).toStrictEqual(expected));

  test('the target options that Fleet drops are honoured', () => {
    const target = {
      deleteNamespace: true,
      deleteCRDResources: true,
      createNamespace: false,
      ignore: { conditions: [{ type: 'A' }] },
      overwrites: [{ name: 'a' }],
      helm: { maxHistory: 3, skipSchemaValidation: true, disableDependencyUpdate: true },
    };
    expect(mergeOptions({}, target)).toEqual(target);
  });
});

describe('resolving', () => {
  test.each([
    [{}, {}, 'ca3d163bab055381827226140568f3bef7eaac187cebd76878e0b63e9e442356'],
    [{}, { 'other.cattle.io/hidden': 'x' }, 'ca3d163bab055381827226140568f3bef7eaac187cebd76878e0b63e9e442356'],
    [{}, LABELS, '2b3eb1c0044dd55963b580c402f9703533c40396e53a2aa27a2ba991ec15d145'],
    [
      {
        defaultNamespace: 'web',
        helm: { releaseName: 'shop', values: { replicas: 2, env: '${ .ClusterLabels.env }' } },
      },
      LABELS,
      '63e8ef16d8e925184758b27e08d5b5ea2aee5aacf9c8cae2f603494c320c61bc',
    ],
  ])("%j on labels %j has Fleet's hash", (spec, labels, hash) =>
    expect(resolve(spec, cluster(labels)).optionsHash).toBe(hash),
  );

  test('empty values are filled in on labelled clusters only', () => {
    const spec = { helm: { chart: 'c' } };
    expect([resolve(spec), resolve(spec, cluster({}))].map(({ options }) => options.helm)).toEqual([
      { chart: 'c', values: {} },
      { chart: 'c' },
    ]);
  });

  test('namespace labels come from matched targets only, and are hashed', () => {
    const targets = [
      { name: 'prod', clusterSelector: { matchLabels: { env: 'prod' } }, namespaceLabels: { tier: '1' } },
      ALL,
    ];
    const [prod, dev] = [LABELS, { env: 'dev' }].map((labels) =>
      resolve({ namespaceLabels: { team: 'a' }, targets }, cluster(labels)),
    );
    expect([prod.options.namespaceLabels, prod.targetNames]).toEqual([{ team: 'a', tier: '1' }, ['prod']]);
    expect([dev.options.namespaceLabels, dev.targetNames]).toEqual([{ team: 'a' }, ['targets[1]']]);
    expect(prod.optionsHash).not.toBe(dev.optionsHash);
  });

  test('forced options beat those of a target', () => {
    const bundle = compileBundle({ targets: [{ ...ALL, createNamespace: true }] }, { createNamespace: false });
    expect(bundle.resolve(cluster())).toMatchObject({ options: { createNamespace: false } });
  });

  test('equal results are one object, and a missing label fails that cluster only', () => {
    const bundle = compileBundle({ targets: [ALL], helm: { values: { env: '${ .ClusterLabels.env }' } } });
    const [a, lacking, b] = [cluster(LABELS, 'a'), cluster({}, 'lacking'), cluster({ env: 'prod' }, 'b')].map(
      bundle.resolve,
    );
    expect(a).toMatchObject({ kind: 'selected', options: { helm: { values: { env: 'prod' } } } });
    expect(b).toBe(a);
    expect(lacking).toEqual({
      kind: 'failed',
      message: expect.stringMatching(/^helm.values.env: .ClusterLabels.env is not set/),
    });
  });

  test("a target's bad template fails only its clusters", () => {
    const targets = [{ clusterName: 'a', helm: { values: { path: '${HOME}' } } }, { clusterName: 'b' }];
    const bundle = compileBundle({ targets });
    expect(['a', 'b', 'c'].map((name) => bundle.resolve(cluster(LABELS, name)).kind)).toEqual([
      'failed',
      'selected',
      'skipped',
    ]);
  });

  test('a cluster whose selection hangs on a broken group is not skipped', () => {
    const broken = {
      metadata: { name: 'g' },
      spec: { selector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } },
    };
    expect(
      resolve({ targets: [{ clusterGroup: 'g' }] }, clusterFacts({ metadata: { name: 'a' } }, [broken])).kind,
    ).toBe('failed');
  });
});

describe('templated values', () => {
  test.each<[string, unknown]>([
    ['${ .ClusterLabels.n }', 3],
    ['${ .ClusterLabels.n | quote }', '3'],
    ['${ .ClusterLabels.tls }', true],
    ['${ list 4 5 | toJson }', [4, 5]],
    ['app-${ .ClusterLabels.env | upper }', 'app-PROD'],
    ['global.fleet.clusterLabels.n', '3'],
    ['global.fleet.clusterLabels.constructor', ''],
    ['${ if false }x${ end }', null],
    ['${ if false }a: b${ else }3${ end }', '3'],
    ['${ .ClusterValues.map | toPrettyJson | nindent 2 }', { a: [1] }],
    ['${ range list 1 2 }${ printf "- %d" . | nindent 0 }${ end }', [1, 2]],
    ['${ .ClusterValues.tricky | quote }', TEMPLATE_VALUES.tricky],
    ['${ .ClusterValues.pem | quote }', TEMPLATE_VALUES.pem],
    ['note: ${ .ClusterValues.tricky }', `note: ${TEMPLATE_VALUES.tricky}`],
    ['n=${ .ClusterLabels.n }\n${ if false }x${ end }\n', 'n=3\n'],
    ['a:${ "b" | nindent 4 }\nc\n', 'a:\n  b\nc\n'],
    ['key:\n${ .ClusterValues.pem }end\n', 'key:\nline 1\nline 2\nend\n'],
    ['${"${"}HOME}/bin', '${HOME}/bin'],
  ])('%j becomes %j', (source, expected) => expect(valuesOf({ k: source })).toEqual({ k: expected }));

  test('keys and list items are templated, and label references work in maps only', () => {
    const label = 'global.fleet.clusterLabels.env';
    expect(
      valuesOf({ '${ .ClusterName }-x': [label, { a: label }, [{ a: label }], '${ .ClusterNamespace }'] }),
    ).toEqual({
      'edge-x': [label, { a: 'prod' }, [{ a: label }], 'ws'],
    });
  });

  test('of two keys that turn out equal, the later in sorted order wins', () => {
    expect(valuesOf({ edge: 1, '${ .ClusterName }': 2 })).toEqual({ edge: 1 });
  });

  test('variables and blocks may span values', () => {
    const values = { a: '${ $n := .ClusterLabels.n }${ $n }', b: '${ add1 $n }', c: 'global.fleet.clusterLabels.tls' };
    expect(valuesOf(values)).toEqual({ a: 3, b: 4, c: 'yes' });
  });

  test('a cluster without labels is templated too', () => {
    expect(valuesOf({ name: '${ .ClusterName }' }, cluster({}))).toEqual({ name: 'edge' });
  });

  test("system labels and annotations are hidden, except Fleet's and Rancher's labels", () => {
    const keys = {
      a: '1',
      'fleet.cattle.io/b': '2',
      'management.cattle.io/c': '3',
      'x.cattle.io/d': '4',
      'kubectl.kubernetes.io/e': '5',
    };
    const values = {
      labels: '${ values .ClusterLabels | toJson }',
      annotations: '${ values .ClusterAnnotations | toJson }',
    };
    expect(valuesOf(values, cluster(keys, 'edge', keys))).toEqual({ labels: ['1', '2', '3'], annotations: ['1'] });
  });

  test('templateValues replace top-level keys, unless preprocessing is off', () => {
    const helm = {
      values: { a: { old: 1 }, b: '${ 1 }', c: 'global.fleet.clusterLabels.n' },
      templateValues: { a: '${- range until 2 }\n- ${ . }\n${- end }' },
    };
    expect(resolve({ helm }).options.helm).toEqual({ ...helm, values: { a: [0, 1], b: 1, c: '3' } });
    expect(resolve({ helm: { ...helm, disablePreProcess: true } }).options.helm.values).toEqual({
      ...helm.values,
      c: '3',
    });
  });

  test("a Cluster's absurdly nested values fail that cluster", () => {
    const templateValues = JSON.parse(`${'{"a":'.repeat(5000)}1${'}'.repeat(5000)}`);
    expect(valuesOf({ a: '${ 1 }' }, { ...cluster(), templateValues }).message).toContain('nested deeper than 100');
  });

  test("a template cannot change a Cluster's own values", () => {
    expect(valuesOf({ a: '${ $_ := set .ClusterValues.map "b" 2 }${ len .ClusterValues.map }' })).toEqual({ a: 2 });
    expect(TEMPLATE_VALUES.map).toEqual({ a: [1] });
  });

  test.each([
    ['${ .ClusterValues.password }${ .ClusterValues.tricky }', 'quote or toJson'],
    ['${ printf "a\\nadmin:%c%s" 32 .ClusterValues.password }', 'runs into the next key'],
    ['${ fail .ClusterValues.password }', 'stopped itself'],
    ['${ semver .ClusterValues.password }', 'not a semantic version'],
    ['hunter2\n${ nope }', ', line 2: unknown function "nope"'],
  ])('%j fails without showing a value', (source, cause) => {
    const { message } = valuesOf({ key: source });
    expect(message).toMatch(/^helm.values.key/);
    expect(message).toContain(cause);
    expect(message).not.toContain('hunter2');
  });
});

test("a template's output means what the YAML reader says, shortcuts or not", () => {
  const start = fc.constantFrom(
    '',
    '',
    '  ',
    '- ',
    '  - ',
    'a: ',
    'b: ',
    'y: ',
    '  c: ',
    '- d: ',
    'e:',
    '  f:',
    'kind: ',
    '__proto__: ',
  );
  const rest = fc.constantFrom(
    '',
    '',
    'x',
    'x y',
    '1',
    'no',
    '~',
    '"q"',
    '[1]',
    '{"k":2}',
    '|',
    '"',
    "'s'",
    '# c',
    'a #c',
    '-',
    '.inf',
    '*a',
    '1e999',
  );
  const lines = fc.array(
    fc.tuple(start, rest).map((parts) => parts.join('')),
    { minLength: 2, maxLength: 4 },
  );
  const outcome = (read: () => unknown) => {
    try {
      return JSON.stringify(read());
    } catch {
      return 'refused';
    }
  };
  fc.assert(
    fc.property(lines, (parts) => {
      const text = parts.join('\n');
      expect(outcome(() => new OutputReader().read(text, new Budget()))).toBe(outcome(() => parseYaml(text, 'f')));
    }),
    { seed: 6, numRuns: 3000 },
  );
});

describe("a Bundle's values Secret", () => {
  const target = (name: string | undefined, values?: object) => ({ name, ...ALL, helm: { values } });

  test("has Fleet's key and hash", () => {
    expect(extractValues({ helm: { chart: 'c', values: { replicas: 2 }, valuesFiles: ['v.yaml'] } })).toEqual({
      spec: { helm: { chart: 'c' }, valuesHash: 'c75d165561414f510a2709f504933f7e6119b9bb6a10256809e9f55bdfba02ff' },
      data: { 'values.yaml': btoa('{"replicas":2}') },
    });
    expect(extractValues({ helm: { values: {} } })).toEqual({ spec: { helm: { values: {} } } });
  });

  test('gives each target its own values back, whatever its name', () => {
    const names = ['eu', 'twin', 'twin', undefined, 'has space', 'values.yaml', '__proto__', 'default'];
    const source: any = {
      targets: [...names.map((name, index) => target(name, { secret: `é${index}` })), target('default')],
    };
    const { spec, data } = extractValues(source);
    expect(JSON.stringify(spec)).not.toContain('secret');
    expect(Object.keys(data!)).toContain('eu');
    expect(inlineValues(spec, data)).toEqual({ ...source, valuesHash: spec.valuesHash });
  });

  test('is never taken for empty when it is missing or stale', () => {
    const { spec } = extractValues({ helm: { values: { a: 1 } } });
    expect(() => inlineValues(spec, undefined)).toThrow('is missing');
    expect(() => inlineValues(spec, extractValues({ helm: { values: { a: 2 } } }).data)).toThrow('does not match');
  });
});
