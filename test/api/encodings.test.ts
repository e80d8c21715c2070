import fc from 'fast-check';
import { outcomeCondition, setCondition } from '../../api/conditions.js';
import { formatDuration, parseDuration } from '../../api/duration.js';
import { goJson } from '../../api/go-json.js';
import * as hashes from '../../api/hashes.js';
import { withoutSystemKeys } from '../../api/keys.js';
import * as names from '../../api/names.js';
import { deploymentOptionsSchema, helmOptionsSchema } from '../../api/options.js';
import { compareBytes } from '../../api/order.js';

const seeded = { seed: 1, numRuns: 200 };

describe('names equal those of Fleet', () => {
  test.each([
    [names.keyHash('fleet-local::local'), '1a3d67d0a899'],
    [names.concatName('a'.repeat(63)), 'a'.repeat(63)],
    [names.concatName('a'.repeat(64)), `${'a'.repeat(57)}-ffe05`],
    [names.clusterNamespaceName('fleet-local', 'local'), 'cluster-fleet-local-local-1a3d67d0a899'],
    [names.clusterNamespaceName('fleet-default', 'edge-01'), 'cluster-fleet-default-edge-01-cf72106ea0ee'],
    [
      names.clusterNamespaceName('fleet-default', 'store-berlin-alexanderplatz-rack-07'),
      'cluster-fleet-default-store-berlin-alexanderplatz-rack-07-fb523',
    ],
    [names.registrationNamespaceName('cattle-fleet-system'), 'cattle-fleet-clusters-system'],
    [names.registrationNamespaceName('fleet'), 'fleet-clusters-system'],
    [names.selfRegisteredClusterName('id-1'), 'cluster-eb66c623572f'],
    [names.credentialSecretName('id-1', 'rnd-1'), 'c-11bbdc6a9c3d78935bef1a441b73c1d2444bf5ba92fee0824fa47866a523e'],
    [
      names.chartFolder({ chart: 'redis', repo: 'https://charts.example.com', version: '1.2.3' }),
      '.chart/e54aacdee4715394bcb4dfc69c3cc7d9b959689f21025546bdc36b308258fe4f',
    ],
    [names.objectSet('shop-apps-web').hash, '6c14a088d1ad06059df0fde1d7bca62cb666fef3'],
    [names.objectSet('shop-apps-web', 'cattle-fleet-local-system').hash, '0eef108ae62826ccf0eece8bd6a98ac7d8c77cc4'],
    [names.objectSet('test', '', '').hash, 'c0fae66aeeea5c9703d7410307d74609c272103d'],
  ])('%s', (actual, expected) => expect(actual).toBe(expected));

  test.each([
    ['shop/apps/web', 'shop-apps-web'],
    ['shop/apps/Web_UI', 'shop-apps-web-ui-5a04b15a'],
    ['shop/charts/v1.2', 'shop-charts-v1-2-c687ff1a'],
    [
      'platform-infrastructure/clusters/production/monitoring/prometheus',
      'platform-infrastructure-clusters-production-mon-7b8e8',
    ],
    [
      'platform-infrastructure/clusters/production/eu/monitoring/prometheus',
      'platform-infrastructure-clusters-production-eu-c1d64',
    ],
  ])('the release name of %s', (text, expected) => expect(names.safeReleaseName(text)).toBe(expected));

  test('a cut that falls on a dash keeps one character less', () => {
    expect(names.concatName('a'.repeat(56), 'b'.repeat(10))).toMatch(/^a{56}-[0-9a-f]{6}$/);
  });

  test('any text gives a valid release name, which then stays as it is', () => {
    const dashed = fc.string({ unit: fc.constantFrom('a', 'b', '-', '/'), maxLength: 120, size: 'max' });
    fc.assert(
      fc.property(fc.oneof(fc.string({ unit: 'grapheme' }), dashed), (text) => {
        const name = names.safeReleaseName(text);
        expect(name).toMatch(/^(?=.{1,53}$)[a-z0-9]+(-[a-z0-9]+)*$/);
        expect(names.safeReleaseName(name)).toBe(name);
      }),
      seeded,
    );
  });

  test('system keys are dropped from labels', () => {
    const labels = { env: 'prod', 'x.cattle.io/y': '1', 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    expect(withoutSystemKeys(labels)).toEqual({ env: 'prod' });
  });
});

describe('Go JSON', () => {
  test('sorts keys by bytes at every depth, and escapes as Go does', () => {
    expect(goJson({ b: [{ 10: null, 9: false }], '😀': 0, '\uff5e': '', a: '<&>\u2028', c: undefined })).toBe(
      '{"a":"\\u003c\\u0026\\u003e\\u2028","b":[{"10":null,"9":false}],"\uff5e":"","😀":0}',
    );
  });

  test('reads back as the same value', () => {
    fc.assert(
      fc.property(fc.json(), (json) => void expect(JSON.parse(goJson(JSON.parse(json)))).toEqual(JSON.parse(json))),
      seeded,
    );
  });

  test('compareBytes agrees with comparing UTF-8', () => {
    const text = fc.string({ unit: 'binary', maxLength: 3 });
    fc.assert(
      fc.property(text, text, (a, b) => Math.sign(compareBytes(a, b)) === Buffer.from(a).compare(Buffer.from(b))),
      seeded,
    );
  });
});

describe('hashes equal those of Fleet', () => {
  test.each([
    [
      'cm.yaml',
      'kind: ConfigMap\ndata: {q: "a<b"}\n',
      's-c6caabe06aa8817cb1c699d1a649f7636fca8ceb569c32c53dbf102dca258',
    ],
    ['a.yaml', 'x: 1\n', 's-20cc81bbcc13f766848bdc5027b5740c7824ae6051d5295c337e8e6804cf4'],
  ])('the Content of %s', (name, content, expected) => {
    expect(hashes.contentManifest([{ encoding: '', content, name }]).name).toBe(expected);
  });

  test('no resources give an empty manifest', () => {
    expect(hashes.contentManifest([]).bytes.toString()).toBe('{}\n');
  });

  test.each([
    [{}, 'ca3d163bab055381827226140568f3bef7eaac187cebd76878e0b63e9e442356'],
    [
      {
        namespace: '',
        keepResources: false,
        namespaceLabels: {},
        overwrites: [],
        diff: {},
        correctDrift: { enabled: true },
      },
      'ca3d163bab055381827226140568f3bef7eaac187cebd76878e0b63e9e442356',
    ],
    [{ helm: {} }, '2b3eb1c0044dd55963b580c402f9703533c40396e53a2aa27a2ba991ec15d145'],
    [
      { helm: { values: { replicas: 2, env: 'prod' }, releaseName: 'shop' }, defaultNamespace: 'web' },
      '63e8ef16d8e925184758b27e08d5b5ea2aee5aacf9c8cae2f603494c320c61bc',
    ],
    [
      { ignore: {}, helm: { chart: 'config-chart', values: { name: 'example-value' } } },
      'c32e813ecbf48f56833aa2267cd3d8758eecc94f9948fb0dea510147a57760b5',
    ],
  ])('the deployment ID of %j', (options, hash) => expect(hashes.deploymentID('s-1', options)).toBe(`s-1:${hash}`));

  test('every option but the two for drift changes the deployment ID', () => {
    const ignored = (fields: object, wrap: (options: object) => any) =>
      Object.keys(fields).filter(
        (field) => hashes.deploymentID('', wrap({ [field]: 'x' })) === hashes.deploymentID('', wrap({})),
      );
    expect(ignored(deploymentOptionsSchema.shape, (options) => options)).toEqual(['diff', 'correctDrift']);
    expect(ignored(helmOptionsSchema.shape, (helm) => ({ helm }))).toEqual([]);
  });

  test('the hashes of the two values Secrets', () => {
    expect(hashes.bundleValuesHash({ 'values.yaml': btoa('{"replicas":2}') })).toBe(
      'c75d165561414f510a2709f504933f7e6119b9bb6a10256809e9f55bdfba02ff',
    );
    const text = hashes.valuesText({ replicas: 2, env: 'prod' });
    expect(hashes.deploymentValuesHash(text, text)).toBe(
      'e89d1186050667aa607bce215963b58777fb4219bd0fed4f66ae30c8c4173ae6',
    );
    expect(hashes.deploymentValuesHash(hashes.valuesText({}), hashes.valuesText(undefined))).toBe('');
  });
});

describe('durations', () => {
  test.each([
    ['0', 0],
    ['0s', 0],
    ['1h30m', 5_400_000],
    ['1.5s', 1500],
    ['1m500ms', 60_500],
    ['2000µs', 2],
  ])('%s is %d ms', (text, milliseconds) => expect(parseDuration(text)).toBe(milliseconds));

  test.each(['', '5', '1d', '-1s', '1h 30m', '9999999h'])('%j is refused by field name', (text) => {
    expect(() => parseDuration(text, 'spec.soak')).toThrow(/^spec\.soak: /);
  });

  test('a formatted duration reads back', () => {
    fc.assert(
      fc.property(fc.nat(), (milliseconds) => parseDuration(formatDuration(milliseconds)) === milliseconds),
      seeded,
    );
  });
});

describe('setCondition', () => {
  const foreign = { type: 'Audited', status: 'True', observedGeneration: 3 };
  const failed = setCondition([foreign], outcomeCondition('Ready', 'first'), 0);

  test('changes nothing when told the same again', () => {
    expect(setCondition(failed, outcomeCondition('Ready', 'first'), 5000)).toEqual(failed);
  });

  test('moves the transition time only with the status, and keeps what others wrote', () => {
    const [start, later] = ['1970-01-01T00:00:00Z', '1970-01-01T00:00:05Z'];
    expect(setCondition(failed, outcomeCondition('Ready', 'second'), 5000)[1]).toMatchObject({
      message: 'second',
      lastUpdateTime: later,
      lastTransitionTime: start,
    });
    expect(setCondition(failed, outcomeCondition('Ready'), 5000)).toEqual([
      foreign,
      { type: 'Ready', status: 'True', lastUpdateTime: later, lastTransitionTime: later },
    ]);
  });
});
