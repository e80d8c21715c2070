import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { InputError } from '../../api/errors.js';
import { chartFolder } from '../../api/names.js';
import { toYaml } from '../../api/yaml.js';
import { renderOffline } from '../../bundles/render/offline.js';
import { ensureTools } from '../../sandbox/tools.js';
import {
  CHART,
  chartPrinting,
  configMap,
  deployment,
  hook,
  namesOf,
  render,
  requestFor,
  under,
  type Tree,
} from './bundle.js';

beforeAll(() => ensureTools(['helm', 'kustomize']));

const failureOf = (tree: Tree, options?: object) =>
  render(tree, options).then(
    () => new Error('it rendered'),
    (error) => error,
  );

describe('Kustomize', () => {
  it('builds an overlay with bases, components, generators and transformers', async () => {
    const prefixer = { apiVersion: 'builtin', kind: 'PrefixTransformer', metadata: { name: 'p' }, prefix: 'eu-' };
    const { objects } = await render(
      {
        'base/kustomization.yml': { resources: ['web.yaml'] },
        'base/web.yaml': deployment('web'),
        'ha/kustomization.yaml': { kind: 'Component', replicas: [{ name: 'web', count: 3 }] },
        'names/kustomization.yaml': { resources: ['prefix.yaml'] },
        'names/prefix.yaml': { ...prefixer, fieldSpecs: [{ path: 'metadata/name' }] },
        'prod/app.conf': 'on',
        'prod/image.yaml': deployment('web', [{ name: 'app', image: 'app:2' }]),
        'prod/kustomization.yaml': {
          bases: ['../base/'],
          components: ['../ha'],
          configMapGenerator: [{ name: 'conf', files: ['key=app.conf'], options: { disableNameSuffixHash: true } }],
          patches: [{ path: 'image.yaml' }],
          transformers: ['../names'],
        },
      },
      { kustomize: { dir: './prod/' } },
    );
    expect(objects).toMatchObject([
      {
        metadata: { name: 'eu-conf', annotations: { 'objectset.rio.cattle.io/id': 'default-shop' } },
        data: { key: 'on' },
      },
      { metadata: { name: 'eu-web' }, spec: { replicas: 3, template: { spec: { containers: [{ image: 'app:2' }] } } } },
    ]);
  });

  it.each<[string, unknown, RegExp]>([
    ['a base outside the bundle', 'resources:\n- a.yaml\n- ../other', /^kustomization\.yaml:3: \.\.\/other is outside/],
    ['an absolute path', { resources: ['/a.yaml'] }, /is outside the bundle/],
    ['a missing file', { resources: ['b.yaml'] }, /^kustomization\.yaml:2: b\.yaml is neither/],
    ['a dot file', { secretGenerator: [{ name: 's', envs: ['.env'] }] }, /start with a dot are left out/],
    ['itself', { resources: ['.'] }, /includes itself/],
    ['a chart', { helmCharts: [{ name: 'x' }] }, /Use helm\.chart/],
    ['a plugin', { generators: ['a.yaml'] }, /^a\.yaml: Kustomize plugins are not run/],
    ['an empty file', '# nothing yet', /must be a map that lists its resources/],
    ['a file with nothing but its kind', 'kind: Kustomization\nresources:', /must be a map that lists its resources/],
    ['a misspelt key', { resource: ['a.yaml'] }, /^kustomization\.yaml: .*unknown field "resource"/],
  ])('refuses %s', async (_, kustomization, message) => {
    const error = await failureOf({ 'kustomization.yaml': kustomization, 'a.yaml': configMap('a') });
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  });

  it('fetches nothing, wherever the address is written', async () => {
    let requests = 0;
    const server = createServer((_, response) => (requests++, response.end(toYaml(configMap('remote')))));
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/a.yaml`;
    const patcher = { apiVersion: 'builtin', kind: 'PatchTransformer', metadata: { name: 'p' }, path: url };
    const others = { 'plugin/p.yaml': patcher, 'plugin/kustomization.yaml': { resources: ['p.yaml'] } };
    try {
      for (const kustomization of [
        { resources: [url] },
        { Resources: [`git::${url}`] },
        { patches: [{ path: url }] },
        { patchesStrategicMerge: [url] },
        { configMapGenerator: [{ name: 'c', files: [`key=${url}`] }] },
        { openapi: { path: url } },
        { transformers: [toYaml(patcher)] },
        { transformers: ['plugin/p.yaml'] },
        { transformers: ['plugin'] },
      ]) {
        expect((await failureOf({ ...others, 'kustomization.yaml': kustomization })).message).toMatch(
          'are not fetched',
        );
      }
    } finally {
      server.close();
    }
    expect(requests).toBe(0);
  });

  it('keeps Secret values out of its errors', async () => {
    const secret = { apiVersion: 'v1', kind: 'Secret', stringData: { password: 'hunter2-hunter2' } };
    for (const tree of [
      { 'kustomization.yaml': { resources: ['s.yaml'] }, 's.yaml': secret },
      { 'kustomization.yaml': { secretGenerator: [{ name: 's', literals: ['a=hunter2-hunter2', 'a=b'] }] } },
    ]) {
      const error = await failureOf(tree);
      expect(error).toBeInstanceOf(InputError);
      expect(error.message).not.toMatch('hunter2');
    }
  });
});

describe('charts', () => {
  it('get their values, release name and namespace', async () => {
    const chart = chartPrinting(
      '{{ .Release.Name }} {{ .Release.Namespace }} {{ .Values.a }} {{ .Values.b | kindOf }}',
    );
    const tree = under('chart', { ...chart, 'values.yaml': { a: 'default', b: 1 } });
    const helm = { chart: './chart', releaseName: 'front', values: { b: 'yes' } };
    const { objects } = await render(tree, { defaultNamespace: 'web', helm });
    const metadata = {
      name: 'out',
      labels: expect.any(Object),
      annotations: { 'objectset.rio.cattle.io/id': 'default-shop' },
    };
    expect(objects).toEqual([{ ...configMap('out', { value: 'front web default string' }), metadata }]);
  });

  it('are found where an external one is stored, with a warning for a manifest beside it', async () => {
    const helm = { chart: 'web', repo: 'https://charts.test', version: '1.x' };
    const tree = {
      ...under(`${chartFolder(helm)}/web`, chartPrinting('x')),
      'extra.yaml': configMap('e'),
      'prod.yaml': 'a: 1',
      'prod/kustomization.yaml': { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization' },
      'prod/more.yaml': configMap('for-prod'),
    };
    const { objects, warnings } = await render(tree, { helm });
    expect(namesOf(objects)).toEqual(['ConfigMap/out']);
    expect(warnings).toEqual([expect.stringMatching(/^extra\.yaml: left out/)]);
  });

  it('go through Kustomize, hooks included', async () => {
    const { objects, hooks } = await render(
      {
        ...under('chart', { ...chartPrinting('x'), 'templates/hook.yaml': hook('h', 'pre-install') }),
        'kustomization.yaml': { resources: ['extra.yaml'], namePrefix: 'k-' },
        'extra.yaml': configMap('extra'),
      },
      { helm: { chart: 'chart' }, namespace: 'forced' },
    );
    expect([namesOf(objects), namesOf(hooks)]).toEqual([['ConfigMap/k-out', 'ConfigMap/k-extra'], ['ConfigMap/k-h']]);
    expect([...objects, ...hooks].map((object) => object.metadata.namespace)).toEqual(['forced', 'forced', 'forced']);
  });

  it('may render nothing', async () => {
    expect((await render({ ...CHART, 'templates/a.yaml': '# off\n' })).objects).toEqual([]);
  });

  it('see the Kubernetes version that is asked for', async () => {
    const request = requestFor(chartPrinting('{{ .Capabilities.KubeVersion.Version }}'));
    expect((await renderOffline(request, { kubeVersion: 'v1.29.3' })).objects).toMatchObject([
      { data: { value: 'v1.29.3' } },
    ]);
  });

  it('are made up for raw YAML, of which only templates/ is templated', async () => {
    const data = { alert: '{{ $labels.pod }}', big: 2n ** 63n - 1n };
    const { 'templates/out.yaml': template } = chartPrinting('{{ include "greet" . }}');
    const partial = '{{ define "greet" }}hi {{ .Values.who }}{{ end }}';
    const tree = {
      'templates/out.yaml': template,
      'templates/_p.tpl': partial,
      'a.yaml': hook('h', 'post-install', data),
    };
    expect(await render(tree, { helm: { values: { who: 'all' } } })).toMatchObject({
      objects: [{ data: { value: 'hi all' } }],
      hooks: [{ data }],
    });
  });

  it.each<[string, Tree, RegExp]>([
    ['a template that fails', chartPrinting('{{ fail (print "bad " .Values.token) }}'), /out\.yaml:7.*bad \*\*\*$/],
    ['a document without a kind', { ...CHART, 'templates/a.yaml': 'apiVersion: v1' }, /templates\/a\.yaml: .* no kind/],
    ['a schema mismatch', { ...CHART, 'values.schema.json': '{"required": ["size"]}' }, /missing property 'size'/],
    ['a Chart.yaml without a version', { 'Chart.yaml': 'name: x' }, /^Chart\.yaml:1: a chart needs/],
  ])('report %s', async (_, tree, message) => {
    const error = await failureOf(tree, { helm: { values: { token: 's3cret' } } });
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
  });
});
