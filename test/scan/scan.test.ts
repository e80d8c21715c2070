import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { contentManifest } from '../../api/hashes.js';
import { packagePath } from '../../api/package.js';
import { decodeResources, encodeResources, resourcesOfContent } from '../../bundles/resources.js';
import { checkBundle } from '../../bundles/scan/check.js';
import { fleetJsonSchema } from '../../bundles/scan/fleet-yaml.js';
import { parseTrial } from '../../bundles/scan/trials.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { compileBundle } from '../../planning/resolve.js';
import { configMap, folderOf, scan, type Tree } from './folder.js';

const cm = configMap('a');

describe('which folders become Bundles', () => {
  test.each<[string, Tree, string[] | undefined, string[]]>([
    ['loose YAML', { 'deep/a.yaml': cm }, undefined, ['shop']],
    [
      'fleet.yaml and fleet.yml at any depth',
      { 'a/fleet.yaml': '', 'a/a.yaml': cm, 'b/c/fleet.yml': '', 'b/c/a.yaml': cm },
      undefined,
      ['shop-a', 'shop-b-c'],
    ],
    ['loose YAML beside a bundle', { 'a.yaml': cm, 'b/fleet.yaml': '', 'b/a.yaml': cm }, undefined, ['shop', 'shop-b']],
    [
      'hidden YAML is not loose',
      { '.github/ci.yml': 'a: 1', 'README.md': '', 'b/fleet.yaml': '', 'b/a.yaml': cm },
      undefined,
      ['shop-b'],
    ],
    [
      'patterns, slashes and overlaps',
      { 'apps/x/a.yaml': cm, 'apps/y/a.yaml': cm, 'apps/file': '' },
      ['/apps/*', 'apps/x/'],
      ['shop-apps-x', 'shop-apps-y'],
    ],
    [
      'names that need a hash',
      { 'apps/Web_UI/a.yaml': cm, 'charts/v1.2/a.yaml': cm },
      ['apps/Web_UI', 'charts/v1.2'],
      ['shop-apps-web-ui-5a04b15a', 'shop-charts-v1-2-c687ff1a'],
    ],
    ['a name of its own', { 'fleet.yaml': 'name: mine', 'a.yaml': cm }, undefined, ['mine']],
    ['only namespace labels', { 'fleet.yaml': 'namespaceLabels: {a: b}' }, undefined, ['shop']],
  ])('%s', async (_, tree, paths, names) => expect((await scan(tree, { paths })).names).toEqual(names));

  test('driven entries share a folder, and each leaves out only its own options file', async () => {
    const tree = { 'apps/web/a.yaml': cm, 'apps/web/prod.yaml': 'namespace: prod', 'apps/web/dev.yaml': '{}' };
    const driven = [{ base: 'apps/web', options: 'prod.yaml' }, { base: 'apps/web' }];
    const { names, files, first } = await scan(tree, { driven, paths: ['ignored'] });
    expect([names, files, first.spec.namespace]).toEqual([
      ['shop-apps-web-prod', 'shop-apps-web'],
      ['a.yaml', 'dev.yaml'],
      'prod',
    ]);
  });

  test.each<[Tree, string[], string]>([
    [{ 'a/a.yaml': cm }, ['a', 'typo'], 'the path "typo" matches no folder'],
    [{ 'a/a.yaml': cm }, ['a/a.yaml'], 'is a file, not a folder'],
    [{ 'a.json': '{}' }, ['.'], 'found nothing to deploy'],
    [
      { 'a/a.yaml': cm, 'a/fleet.YAML': 'paused: true', 'a/Fleet.yaml': cm },
      ['.'],
      'a/fleet.YAML is not read under this name',
    ],
    [{ 'a/a.yaml': cm }, ['..'], 'leads outside the repository'],
    [{ 'a/b/a.yaml': cm, 'a-b/a.yaml': cm }, ['a/b', 'a-b'], 'a/b and a-b both give the Bundle name "shop-a-b"'],
  ])('refuses %j at %j', (tree, paths, message) => expect(scan(tree, { paths })).rejects.toThrow(message));
});

describe('which files go in', () => {
  test("one file gives Fleet's content name", async () => {
    const { first } = await scan({ 'a.yaml': 'x: 1\n', '.env': 'x', '.hidden/b.yaml': cm, 'fleet.yaml': '' });
    expect(contentManifest(first.spec.resources).name).toBe(
      's-20cc81bbcc13f766848bdc5027b5740c7824ae6051d5295c337e8e6804cf4',
    );
  });

  test('.fleetignore matches base names beneath its own folder, however it was saved', async () => {
    const { files, warnings } = await scan({
      '.fleetignore': '\ufeff*.md  \r\n# note\r\n\r\ntests/*\r\ndocs/\r\n',
      'foo/.fleetignore': 'b.yaml',
      ...Object.fromEntries(
        ['a.yaml', 'x/README.md', 'x/tests/t.yaml', 'docs/d.yaml', 'foo/b.yaml', 'foobar/b.yaml'].map((name) => [
          name,
          cm,
        ]),
      ),
    });
    expect(files).toEqual(['a.yaml', 'docs/d.yaml', 'foobar/b.yaml']);
    expect(warnings).toEqual([expect.stringMatching(/^\.fleetignore:5: "docs\/" matches nothing.*Write "docs"/)]);
  });

  test('bytes that are not text, and all files of a large bundle, are compressed and come back whole', async () => {
    const binary = Buffer.from([0xff, 0, 1]);
    const small = (await scan({ 'a.yaml': cm, 'logo.png': binary })).first.spec.resources;
    expect(small.map(({ encoding }: any) => encoding)).toEqual([undefined, 'base64+gz']);
    expect(decodeResources(small).get('logo.png')).toEqual(binary);
    const large = (await scan({ 'a.yaml': cm, 'big.txt': 'x'.repeat(1_000_000) })).first.spec.resources;
    expect(large.map(({ encoding }: any) => encoding)).toEqual(['base64+gz', 'base64+gz']);
  });

  test('a link is read through only when it stays in the bundle', async () => {
    const linked = (target: string) => {
      const root = folderOf({ 'app/a.yaml': cm, 'app/sub/b': '', 'other.yaml': cm });
      symlinkSync(target, join(root, 'app/link.yaml'));
      return scan(root, { paths: ['app'] });
    };
    expect((await linked('a.yaml')).first.spec.resources[1]).toEqual({ name: 'link.yaml', content: cm });
    await expect(linked('../other.yaml')).rejects.toThrow(
      "app/link.yaml is a symbolic link to a file outside the bundle's folder",
    );
    await expect(linked(join(folderOf({ x: '' }), 'x'))).rejects.toThrow('app/link.yaml leads outside the repository');
    await expect(linked('sub')).rejects.toThrow('link to a folder');
    await expect(linked('link.yaml')).rejects.toThrow('link to nothing');
  });

  test('what is too large, too deep or not a file is refused without being read', async () => {
    const huge = folderOf({ 'a.yaml': cm, 'dump.bin': '' });
    truncateSync(join(huge, 'dump.bin'), 2 ** 31);
    await expect(scan(huge)).rejects.toThrow('dump.bin is over the limit of 32 MiB');
    await expect(scan({ [`${'d/'.repeat(70)}a.yaml`]: cm })).rejects.toThrow('64 levels');
    const piped = folderOf({ 'a.yaml': cm });
    execFileSync('mkfifo', [join(piped, 'pipe')]);
    await expect(scan(piped)).rejects.toThrow('pipe is not a regular file');
  });
});

describe('fleet.yaml', () => {
  const withOptions = (text: string | object, more: Tree = {}) => scan({ 'fleet.yaml': text, 'a.yaml': cm, ...more });

  test('is read the same with a byte-order mark, CRLF, anchors, other key case, nulls and unquoted labels', async () => {
    const clean = await withOptions({
      defaultNamespace: 'web',
      paused: true,
      labels: { tier: '1' },
      namespaceLabels: { tier: '1' },
    });
    const saved = await withOptions(
      '\ufeff---\r\n# é\r\ndefaultnamespace: web\r\npaused: yes\r\nhelm:\r\nlabels: &l {tier: 1}\r\nnamespaceLabels:\r\n  <<: *l\r\n',
    );
    expect([saved.first, saved.warnings]).toEqual([clean.first, []]);
  });

  test('warns of a namespace that no cluster would accept', async () => {
    const { warnings } = await withOptions(
      'defaultNamespace: Café\ntargets:\n- {clusterName: a, namespace: "-"}\n- {clusterName: b, namespace: a.b}',
    );
    expect(warnings).toEqual([
      expect.stringMatching(/^fleet.yaml:1: .*this defaultNamespace/),
      expect.stringMatching(/^fleet.yaml:4: .*this namespace/),
    ]);
  });

  test('warns of unknown keys with their line and the nearest key, and of what it ignores', async () => {
    const { warnings, first } = await withOptions(
      'namespace: a\nkustomise: {}\nhelm:\n  relaseName: x\nimageScans: [{image: x}]\nlabels:\n  fleet.cattle.io/shard-ref: x\n',
    );
    expect(warnings).toEqual([
      'fleet.yaml:2: unknown key "kustomise" is ignored. The nearest key is "kustomize"',
      'fleet.yaml:4: unknown key "relaseName" in helm is ignored. The nearest key is "releaseName"',
      expect.stringContaining('fleet.yaml:5: imageScans is not supported'),
      'fleet.yaml:7: "fleet.cattle.io/shard-ref" is reserved and is ignored',
    ]);
    expect(first.metadata.labels).toBeUndefined();
  });

  test.each([
    ['a: 1\n b: 2', /^fleet.yaml:\d: invalid YAML/],
    ['- a', /^fleet.yaml:1: the file must be a map/],
    ['\npaused: "true"', /^fleet.yaml:2: paused must be true or false/],
    ['helm:\n  version: 1.10', /^fleet.yaml:2: helm.version is a number/],
    ['annotations:\n  my team: x', /^fleet.yaml:2: annotations: "my team" is not a key/],
    ['name: My_App', /^fleet.yaml:1: name must be/],
    ['dependsOn:\n- {}', /^fleet.yaml:2: dependsOn\[0\] needs a name or a selector/],
    [
      'targets:\n- clusterSelector: {matchExpressions: [{key: a, operator: Is}]}',
      /^fleet.yaml:2: targets\[0\].clusterSelector/,
    ],
    ['targets:\n- clusterSelector:\n    env: prod', /^fleet.yaml:3: unknown key "env".*matches everything/],
    ['helm: {chart: ../shared}', /lies outside the bundle's folder/],
    ['helm: {valuesFiles: [../secret.yaml]}', /valuesFiles: ..\/secret.yaml leads outside the repository/],
    ['helm: {valuesFiles: [absent.yaml]}', /valuesFiles: absent.yaml does not exist/],
  ])('refuses %j', (text, message) => expect(withOptions(text)).rejects.toThrow(message));

  test("values files outrank inline values in order, and the chart's own values.yaml stays", async () => {
    const { first, files } = await withOptions(
      {
        helm: { values: { a: 0, deep: { kept: 1 } }, valuesFiles: ['env/values.yaml', './late.yaml', 'empty.yaml'] },
        targetCustomizations: [{ clusterName: 'x', helm: { valuesFiles: ['x.yaml'] } }],
      },
      {
        'values.yaml': 'a: 9',
        'env/values.yaml': 'a: 1\nb: 1',
        'late.yaml': 'b: 2\ndeep: {more: 1}',
        'empty.yaml': '# none',
        'x.yaml': 'c: 3',
      },
    );
    expect(first.spec.helm.values).toEqual({ a: 1, b: 2, deep: { kept: 1, more: 1 } });
    expect(first.spec.targets).toMatchObject([{ name: 'target000', helm: { values: { c: 3 } } }]);
    expect(files).toEqual(['a.yaml', 'values.yaml']);
  });

  test('has a JSON Schema that is current with the zod schema', () => {
    expect(JSON.parse(readFileSync(packagePath('schemas', 'fleet.schema.json'), 'utf8'))).toEqual(fleetJsonSchema());
  });
});

describe('a repository cannot outrank its overrides', () => {
  const targets = [{ clusterSelector: { matchLabels: { env: 'dev' } } }];
  const overrides = { targets, targetRestrictions: targets, serviceAccount: 'tenant', targetNamespace: 'team' };
  const clusters = { a: 'dev', b: 'dev', c: 'prod' };

  async function reach(options: object) {
    const { first } = await scan({ 'fleet.yaml': options, 'a.yaml': cm }, { overrides });
    const bundle = compileBundle(first.spec);
    return Object.entries(clusters).flatMap(([name, env]) => {
      const result = bundle.resolve(clusterFacts({ metadata: { name, labels: { env } } }));
      return result.kind === 'selected' ? `${name} ${result.options.serviceAccount} ${result.options.namespace}` : [];
    });
  }

  test.each([
    [
      { targetCustomizations: [{ clusterSelector: {}, serviceAccount: 'admin', namespace: 'kube-system' }] },
      ['a', 'b'],
    ],
    [
      { targets: [{ clusterName: 'c' }], targetRestrictions: [{ clusterSelector: {} }], serviceAccount: '-' },
      ['a', 'b'],
    ],
    [{ overrideTargets: [{ clusterName: 'c' }, { clusterName: 'a' }], targets: [{ clusterSelector: {} }] }, ['a']],
    [{ overrideTargets: [], targets: [{ clusterSelector: {} }] }, []],
  ])('%j', async (options, names) => expect(await reach(options)).toEqual(names.map((name) => `${name} tenant team`)));
});

describe('the trial render', () => {
  const check = async (tree: Tree) => checkBundle((await scan(tree, { paths: ['app'] })).bundles[0], parseTrial);

  test('names the file and line of broken YAML from the root', () =>
    expect(check({ 'app/sub/a.yaml': `${cm}---\nkind: [` })).rejects.toThrow(/^app\/sub\/a.yaml:\d+: invalid YAML/));

  test('names the target whose options point at nothing', () =>
    expect(
      check({
        'app/a.yaml': cm,
        'app/fleet.yaml': { targets: [{ name: 'eu', clusterName: 'x', kustomize: { dir: 'typo' } }] },
      }),
    ).rejects.toThrow(/^app\/fleet.yaml: kustomize.dir.*target "eu"/));

  test('only warns when just the bare options fail', async () => {
    const warnings = await check({
      'app/eu/kustomization.yaml': { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization' },
      'app/fleet.yaml': { targets: [{ clusterName: 'x', kustomize: { dir: 'eu' } }, { clusterSelector: {} }] },
    });
    expect(warnings).toEqual([expect.stringContaining('for a cluster that no customization matches')]);
  });
});

describe('resources', () => {
  test('survive the trip through a Content object', () => {
    const files = new Map([
      ['b', randomBytes(99)],
      ['a/é.yaml', Buffer.from('<&>')],
      ['empty', Buffer.alloc(0)],
    ]);
    const content = gzipSync(contentManifest(encodeResources(files)).bytes).toString('base64');
    expect(decodeResources(resourcesOfContent(content))).toEqual(files);
  });

  test.each([
    [{ name: 'a/../../b' }, 'leads outside'],
    [{ name: '/etc/b' }, 'leads outside'],
    [{ name: 'a', encoding: 'rot13' }, 'unknown encoding'],
    [{ name: 'a', encoding: 'base64', content: 'kind: x' }, 'not base64'],
    [{ name: 'a', encoding: 'base64+gz', content: 'AAAA' }, 'not valid gzip'],
    [
      { name: 'a', encoding: 'base64+gz', content: gzipSync(Buffer.alloc(33 << 20)).toString('base64') },
      'more than the limit',
    ],
  ])('refuse case %#', (resource, message) => expect(() => decodeResources([resource])).toThrow(message));
});
