import { jest } from '@jest/globals';
import { InputError } from '../../api/errors.js';
import { toYamlStream } from '../../api/yaml.js';
import { prepareRender } from '../../bundles/render/prepare.js';
import { RenderCache } from '../../bundles/render/render-cache.js';
import { ensureTools } from '../../sandbox/tools.js';
import { configMap, deployment, hook, namesOf, render, requestFor, textOf, type Tree } from './bundle.js';

beforeAll(() => ensureTools(['helm', 'kubectl']));

const object = (apiVersion: string, kind: string, name = 'x') => ({ apiVersion, kind, metadata: { name } });
const crd = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

describe('raw YAML', () => {
  it('comes out in install order, and in file order within a kind', async () => {
    const { objects } = await render({
      'z.yaml': toYamlStream([object('a.io/v1', 'Zebra'), configMap('a'), object('v1', 'Namespace')]),
      'b.json': JSON.stringify(configMap('b'), null, '\t'),
      'a.yml': toYamlStream([object('a.io/v1', 'Ant'), deployment('web')]),
      'README.md': 'kind: nothing',
    });
    expect(namesOf(objects)).toEqual([
      'Namespace/x',
      'ConfigMap/b',
      'ConfigMap/a',
      'Deployment/web',
      'Ant/x',
      'Zebra/x',
    ]);
  });

  it.each([
    [undefined, 'default-shop-apps-web', '6c14a088d1ad06059df0fde1d7bca62cb666fef3'],
    [
      'cattle-fleet-local-system',
      'default-shop-apps-web-cattle-fleet-local-system',
      '0eef108ae62826ccf0eece8bd6a98ac7d8c77cc4',
    ],
  ])("bears Fleet's set ID in scope %s, on top-level metadata only", async (scope, id, hash) => {
    const request = { ...requestFor({ 'a.yaml': deployment('web') }, {}, 'shop-apps-web'), scope };
    const { objects }: any = await prepareRender(request);
    expect(objects[0].metadata.annotations).toEqual({ 'objectset.rio.cattle.io/id': id });
    expect(objects[0].metadata.labels).toEqual({ 'objectset.rio.cattle.io/hash': hash });
    expect(objects[0].spec).toEqual(deployment('web').spec);
  });

  it('keeps CRDs from deletion unless told otherwise', async () => {
    const policy = async (deleteCRDResources: boolean) =>
      (await render({ 'crd.yaml': crd }, { deleteCRDResources })).objects[0].metadata.annotations[
        'helm.sh/resource-policy'
      ];
    expect([await policy(false), await policy(true)]).toEqual(['keep', undefined]);
  });

  it('forces `namespace` but not `defaultNamespace`', async () => {
    const tree = { 'a.yaml': toYamlStream([configMap('a', {}, { namespace: 'own' }), configMap('b')]) };
    const namespaces = async (options: object) =>
      (await render(tree, options)).objects.map((o: any) => o.metadata.namespace);
    expect(await namespaces({ namespace: 'forced' })).toEqual(['forced', 'forced']);
    expect(await namespaces({ defaultNamespace: 'other' })).toEqual(['own', undefined]);
  });

  it('flattens lists, but not a custom kind that ends in List', async () => {
    const typed = { apiVersion: 'v1', kind: 'SecretList', items: [{ metadata: { name: 's' } }] };
    const items = [configMap('a'), typed, object('a.io/v1', 'AllowList')];
    const { objects } = await render({ 'a.yaml': { apiVersion: 'v1', kind: 'List', items } });
    expect(namesOf(objects)).toEqual(['Secret/s', 'ConfigMap/a', 'AllowList/x']);
  });

  it('reads a file as Windows saves it, and keeps dashes inside a block', async () => {
    const data = { banner: 'top\n------\n---\ncafé {{ .Values.x }}\n' };
    const saved = `\ufeff# note\n---\n---\n${textOf(configMap('a', data))}---\n`.replaceAll('\n', '\r\n');
    expect((await render({ 'a.yaml': saved })).objects).toMatchObject([{ data }]);
  });

  it('leaves out nested bundles silently, and other files with a warning', async () => {
    const { objects, warnings } = await render({
      'a.yaml': configMap('a'),
      'b.YAML': configMap('b'),
      'chart/Chart.yaml': 'name: c',
      'chart/templates/x.yaml': '{{ broken',
      'child/fleet.yaml': '',
      'child/c.yaml': configMap('c'),
      'childhood/d.yaml': configMap('d'),
      'empty.yaml': '\n',
      'fleet.yml': 'defaultNamespace: x',
      'renovate.json': '{"extends": []}',
    });
    expect(namesOf(objects)).toEqual(['ConfigMap/a', 'ConfigMap/d']);
    expect(warnings.map((text: string) => text.split(':')[0])).toEqual([
      'b.YAML',
      'chart/Chart.yaml',
      'empty.yaml',
      'renovate.json',
    ]);
  });

  it('takes the last of two objects with one name, and warns if they differ', async () => {
    const tree = { 'a.yaml': configMap('a'), 'b.yaml': configMap('a'), 'c.yaml': configMap('a', { a: '2' }) };
    const { objects, warnings } = await render(tree);
    expect(objects).toMatchObject([{ data: { a: '2' } }]);
    expect(warnings).toEqual([expect.stringMatching(/^b\.yaml:1: ConfigMap a is written again at c\.yaml:1/)]);
  });

  const first = `${textOf(object('v1', 'Namespace'))}---\n`;
  it.each<[string, Tree, object, RegExp]>([
    ['no kind', { 'a.yaml': `${first}apiVersion: v1\nmetadata: {name: a}` }, {}, /^a\.yaml:6: .* no kind/],
    ['no apiVersion', { 'a.yaml': 'kind: Secret\nmetadata: {name: a}' }, {}, /^a\.yaml:1: .* no apiVersion/],
    ['stray keys after ---', { 'a.yaml': `${first}data: {a: b}` }, {}, /^a\.yaml:6: .* no kind/],
    ['a kind in lower case', { 'a.yaml': object('v1', 'configmap') }, {}, /^a\.yaml:2: the kind is spelt ConfigMap/],
    ['a stray character in a kind', { 'a.yaml': object('v1', 'Secret.') }, {}, /^a\.yaml:2: a kind has only/],
    ['no name', { 'a.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: {}' }, {}, /^a\.yaml:3: .* no metadata\.name/],
    ['a bad list item', { 'a.yaml': 'apiVersion: v1\nkind: List\nitems:\n- 3' }, {}, /^a\.yaml:4: .* not a Kubernetes/],
    ['a numeric label', { 'a.yaml': configMap('a', {}, { labels: { v: 1 } }) }, {}, /^a\.yaml:6: .*"v" is not text/],
    ['a wrong kustomize.dir', { 'k/kustomization.yaml': '' }, { kustomize: { dir: 'K' } }, /no K\/kust.*have one: k$/],
    ['a wrong helm.chart', { 'c/Chart.yaml': '' }, { helm: { chart: './chart' } }, /no chart\/Chart.*have one: c$/],
    ['an unfetched chart', {}, { helm: { chart: 'x', repo: 'https://charts.test' } }, /no copy of this external chart/],
    ['a wrong overlay', { 'overlays/prod/a.yaml': '' }, { yaml: { overlays: ['prd'] } }, /overlays\/prd\/.*are: prod$/],
  ])('refuses %s', async (_, tree, options, message) => {
    await expect(render(tree, options)).rejects.toThrow(message);
    await expect(render(tree, options)).rejects.toThrow(InputError);
  });

  it.each<[string, Tree, object]>([
    ['a hook', { 'a.yaml': hook('h', 'pre-install') }, {}],
    ['templates/', { 'templates/a.yaml': configMap('a') }, {}],
    ['atomic', { 'a.yaml': configMap('a') }, { helm: { atomic: true } }],
    ['an integer past 2^53', { 'a.yaml': { ...crd, max: 2n ** 63n - 1n } }, {}],
  ])('needs helm for %s', async (_, tree, options) => {
    expect((await prepareRender(requestFor(tree, options))).kind).toBe('chart');
  });
});

describe('overlays', () => {
  const app = { name: 'app', image: 'app:1', env: [{ name: 'A', value: '1' }], args: ['a'] };
  const web = deployment('web', [app, { name: 'proxy', image: 'proxy:1' }]);
  const containers = (list: object[]) => ({ spec: { template: { spec: { containers: list } } } });
  const overlay = (tree: Tree, overlays = ['o']) => render(tree, { yaml: { overlays } });
  const patched = async (base: unknown, patch: unknown) =>
    (await overlay({ 'a.yaml': base, 'overlays/o/a_patch.yaml': patch })).objects[0];

  it('replace, add and empty files, in list order', async () => {
    const tree = {
      'a.yaml': configMap('a'),
      'gone.yaml': configMap('gone'),
      'overlays/one/a.yaml': configMap('a', { from: 'one' }),
      'overlays/one/gone.yaml': '',
      'overlays/two/a_patch.yaml': { data: { and: 'two' } },
      'overlays/two/sub/b.yaml': configMap('b'),
      'overlays/unused/c.yaml': configMap('c'),
    };
    const { objects } = await overlay(tree, ['one', 'two']);
    expect(namesOf(objects)).toEqual(['ConfigMap/a', 'ConfigMap/b']);
    expect(objects[0].data).toEqual({ from: 'one', and: 'two' });
    expect((await overlay(tree, ['two', 'one'])).objects[0].data).toEqual({ from: 'one' });
  });

  it("merge the lists of built-in kinds by Kubernetes' keys", async () => {
    const patch = containers([{ name: 'app', image: 'app:2', env: [{ name: 'B', value: 'on' }], args: ['b'] }]);
    const base = { ...web, metadata: { name: 'web', namespace: 'n', annotations: { kept: 'yes' } } };
    const { metadata, spec } = await patched(base, { ...patch, metadata: { name: 'renamed' } });
    expect(metadata).toMatchObject({ name: 'renamed', namespace: 'n', annotations: { kept: 'yes' } });
    expect(spec.template.spec.containers).toEqual([
      { name: 'app', image: 'app:2', env: [{ name: 'B', value: 'on' }, ...app.env], args: ['b'] },
      { name: 'proxy', image: 'proxy:1' },
    ]);
  });

  it('keep the order of a list, and match a port by its number alone', async () => {
    const proxy = { name: 'proxy', ports: [{ containerPort: 53, protocol: 'UDP' }] };
    const patch = containers([{ name: 'proxy', ports: [{ containerPort: 53, name: 'dns' }] }]);
    const { spec } = await patched(deployment('web', [app, proxy]), patch);
    expect(spec.template.spec.containers).toEqual([app, { ...proxy, ports: [{ ...proxy.ports[0], name: 'dns' }] }]);
  });

  it('obey $patch: delete', async () => {
    const { spec } = await patched(web, containers([{ name: 'proxy', $patch: 'delete' }]));
    expect(spec.template.spec.containers).toEqual([app]);
  });

  it.each(['a.io/v1', 'gateway.networking.k8s.io/v1'])('replace lists in %s, and remove null keys', async (group) => {
    const base = { ...object(group, 'Thing'), spec: { list: [{ name: 'a' }], old: 1, kept: 2 } };
    const { spec } = await patched(base, { spec: { list: [{ name: 'b' }], old: null } });
    expect(spec).toEqual({ list: [{ name: 'b' }], kept: 2 });
  });

  it('apply a list as a JSON patch', async () => {
    const { spec } = await patched(web, [
      { op: 'remove', path: '/spec/template/spec/containers/1' },
      { op: 'replace', path: '/spec/replicas', value: 3 },
    ]);
    expect(spec).toMatchObject({ replicas: 3, template: { spec: { containers: [app] } } });
  });

  it.each<[string, unknown, unknown, RegExp]>([
    ['a base with two documents', toYamlStream([configMap('a'), web]), { x: 1 }, /^a\.yaml:8: a second document/],
    ['a patch with two documents', web, 'a: 1\n---\nb: 2', /^overlays\/o\/a_patch\.yaml:3: .* only one document/],
    [
      'a path that is not there',
      web,
      '\n- {op: remove, path: /no/such}',
      /^overlays\/o\/a_patch\.yaml:2: cannot remove/,
    ],
    ['an unknown op', web, [{ op: 'delete', path: '/spec' }], /a_patch\.yaml:1: an operation needs/],
    ['a patch that takes the kind away', web, { kind: null }, /patched by overlays\/o\/a_patch\.yaml\): .* no kind/],
    ['an item without its merge key', web, containers([{ image: 'app:2' }]), /a_patch\.yaml:\d+: .*name/],
  ])('refuse %s', async (_, base, patch, message) => {
    await expect(patched(base, patch)).rejects.toThrow(message);
  });

  it('refuse a patch without a base', async () => {
    await expect(overlay({ 'overlays/o/b_patch.yaml': 'a: 1' })).rejects.toThrow('there is no b.yaml to patch');
  });
});

describe('sharing', () => {
  it('gives every cluster the same objects, whatever its commit and values', async () => {
    const tree = { 'a.yaml': configMap('shared') };
    const [a, b, other]: any[] = await Promise.all([
      prepareRender({ ...requestFor(tree, { helm: { values: { a: 1 } } }), commit: 'a'.repeat(40) }),
      prepareRender(requestFor(tree, { defaultNamespace: 'b' })),
      prepareRender(requestFor(tree, { namespace: 'b' })),
    ]);
    expect(a.objects).toBe(b.objects);
    expect(other.objects).not.toEqual(a.objects);
    expect([a.metadata.version, b.metadata.version]).toEqual([
      'v0.0.0+git-aaaaaaaaaaaa',
      expect.stringMatching(/\+s-/),
    ]);
  });

  it('forgets the least recently used result, and any failure that may pass', async () => {
    const cache = new RenderCache<string>(2_500_000);
    const runs: string[] = [];
    const get = (key: string, error?: Error) =>
      cache
        .get(key, async () => (runs.push(key), error ? Promise.reject(error) : { value: key, bytes: 1e6 }))
        .catch(String);
    for (const key of 'abacab') await get(key);
    for (const error of [new Error('busy'), new InputError('bad'), undefined]) await get('e', error);
    expect(runs.join('')).toBe('abcbee');
  });

  it('lets go of a result that has long been unused, though there is room', async () => {
    const cache = new RenderCache<string>(1e9);
    const runs: string[] = [];
    const clock = jest.spyOn(Date, 'now');
    for (const [key, minute] of [
      ['a', 0],
      ['b', 0],
      ['b', 8],
      ['c', 12],
      ['b', 12],
      ['a', 12],
    ] as const) {
      clock.mockReturnValue(minute * 60_000);
      await cache.get(key, async () => (runs.push(key), { value: key, bytes: 1 }));
    }
    clock.mockRestore();
    expect(runs.join('')).toBe('abca');
  });
});
