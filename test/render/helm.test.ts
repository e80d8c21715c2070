import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { CONFIG_MAP, CRD, SECRET } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { defineKind } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import { parseDocuments } from '../../api/yaml.js';
import { runTool } from '../../bundles/tools.js';
import { helmDeploy, HelmError, type HelmDeployment } from '../../delivery/helm/deploy.js';
import { deployOnce } from '../../delivery/once.js';
import { helmUninstall } from '../../delivery/helm/uninstall.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';
import {
  CHART,
  chartOf,
  chartPrinting,
  configMap,
  deployment,
  hook,
  namesOf,
  readTree,
  requestFor,
  type Tree,
} from './bundle.js';

const WIDGET = defineKind('example.test/v1', 'Widget', 'widgets');

let sandbox: Sandbox;
let namespace: string;
let count = 0;

beforeAll(async () => void (sandbox = await startSandbox({ crds: false })));
afterAll(() => sandbox?.stop());
beforeEach(() => sandbox.addNamespace((namespace = `helm-${++count}`)));

async function deploy(tree: Tree, options: DeploymentOptions = {}, extra: Partial<HelmDeployment> = {}) {
  const { kubeconfig } = sandbox.hub;
  const rendered = await chartOf(tree, options);
  return helmDeploy({
    rendered,
    releaseName: 'shop',
    namespace,
    values: options.helm?.values,
    options,
    kubeconfig,
    ...extra,
  });
}

const failureOf = (...args: Parameters<typeof deploy>) =>
  deploy(...args).then(
    () => new Error('it deployed'),
    (error) => error,
  );

async function helm(...args: string[]) {
  const flags = ['--kubeconfig', sandbox.hub.kubeconfigPath, '--namespace', namespace, '--output', 'json'];
  return JSON.parse((await runTool('helm', [...args, ...flags])).stdout);
}

const live = (name: string) => sandbox.hub.client.get(CONFIG_MAP, { namespace, name });
const history = async () => (await helm('history', 'shop')).map((entry: any) => `${entry.revision} ${entry.status}`);

it('makes a release that helm lists, with a bounded history and values that do not linger', async () => {
  const tree = { ...chartPrinting('{{ .Values.colour }}'), 'values.yaml': { colour: 'grey' } };
  const extra = { annotations: { 'fleet.cattle.io/bundle-id': 'shop' }, labels: { team: 'a' } };
  await deploy({ ...tree, 'templates/old.yaml': configMap('old') }, { helm: { values: { colour: 'red' } } }, extra);
  expect(await live('out')).toMatchObject({
    data: { value: 'red' },
    metadata: {
      annotations: { 'objectset.rio.cattle.io/id': 'default-shop', 'meta.helm.sh/release-name': 'shop' },
      managedFields: [{ manager: 'helm', operation: 'Apply' }],
    },
  });
  await deploy(tree, { helm: { values: { colour: 'blue' } } }, extra);
  await deploy(tree, {}, extra);

  expect([(await live('out'))?.data, await live('old')]).toEqual([{ value: 'grey' }, undefined]);
  expect(await history()).toEqual(['2 superseded', '3 deployed']);
  expect(await helm('list')).toMatchObject([{ name: 'shop', chart: 'web-1.0.0', status: 'deployed' }]);
  expect(await helm('get', 'metadata', 'shop')).toMatchObject(extra);
});

it('runs the hooks of raw YAML on install, upgrade and uninstall, but never test hooks', async () => {
  const events = ['pre-install', 'post-upgrade', 'pre-delete', 'test'];
  const tree = {
    ...Object.fromEntries(events.map((event) => [`${event}.yaml`, hook(event, event)])),
    'a.yaml': configMap('a'),
  };
  const present = async () =>
    (await sandbox.hub.client.list(CONFIG_MAP, { namespace })).map(({ metadata }) => metadata.name);
  await deploy(tree);
  expect(await present()).toEqual(['a', 'pre-install']);
  await deploy(tree);
  expect(await present()).toEqual(['a', 'post-upgrade', 'pre-install']);
  const removal = { kubeconfig: sandbox.hub.kubeconfig, releaseName: 'shop', namespace };
  await helmUninstall(removal);
  await helmUninstall(removal);
  expect(await present()).toEqual(['post-upgrade', 'pre-delete', 'pre-install']);
  expect(await helm('list')).toEqual([]);
});

it('lets lookup keep a generated password', async () => {
  const tree = chartPrinting(
    '{{ lookup "v1" "ConfigMap" .Release.Namespace "out" | dig "data" "value" (randAlpha 20) }}',
  );
  await deploy(tree);
  const first = (await live('out'))?.data?.value;
  await deploy(tree);
  expect(first).toMatch(/^\w{20}$/);
  expect((await live('out'))?.data?.value).toBe(first);
});

it('installs crds/ before the objects that need them', async () => {
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }];
  const spec = { group: 'example.test', scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions };
  await deploy({
    ...CHART,
    'crds/widget.yaml': {
      apiVersion: CRD.apiVersion,
      kind: CRD.kind,
      metadata: { name: 'widgets.example.test' },
      spec,
    },
    'templates/w.yaml': { apiVersion: WIDGET.apiVersion, kind: 'Widget', metadata: { name: 'w' } },
  });
  expect(await sandbox.hub.client.get(WIDGET, { namespace, name: 'w' })).toBeDefined();
});

it('undoes a failed atomic upgrade, and calls that final', async () => {
  await deploy(chartPrinting('good'));
  const broken = { ...chartPrinting('bad'), 'templates/web.yaml': deployment('web') };
  const error = await failureOf(broken, { helm: { atomic: true, timeoutSeconds: 1 } });
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(/Deployment.*web/);
  await eventually(async () => expect((await live('out'))?.data).toEqual({ value: 'good' }));
});

it('shows the objects to the caller first, who may veto or adopt', async () => {
  await sandbox.hub.client.create(CONFIG_MAP, configMap('out', { value: 'theirs' }, { namespace }) as any);
  const tree = { ...chartPrinting('ours'), 'templates/h.yaml': hook('h', 'pre-install') };
  expect((await failureOf(tree)).message).toMatch(/ConfigMap "out".* exists/);

  const veto = new Error('not ours');
  const seen: string[][] = [];
  expect(await failureOf(tree, {}, { inspect: (objects) => (seen.push(namesOf(objects)), Promise.reject(veto)) })).toBe(
    veto,
  );
  expect(seen).toEqual([['ConfigMap/h', 'ConfigMap/out']]);
  expect([await live('h'), await sandbox.hub.client.list(SECRET, { namespace })]).toEqual([undefined, []]);

  await deploy(tree, {}, { inspect: () => undefined });
  expect((await live('out'))?.data).toEqual({ value: 'ours' });
});

it('moves between replacing and applying without leaving fields behind', async () => {
  const tree = (data: object) => ({ ...CHART, 'templates/a.yaml': configMap('a', data) });
  await deploy(tree({ a: '1' }), { helm: { force: true } });
  const uid = (await live('a'))?.metadata.uid;
  for (const [data, force] of [
    [{ b: '2' }, false],
    [{ c: '3' }, true],
    [{ d: '4' }, false],
  ] as const) {
    await deploy(tree(data), { helm: { force } });
    const after = await live('a');
    expect([after?.data, after?.metadata.uid]).toEqual([data, uid]);
  }
});

const secret = (fields: object) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, ...fields });

it.each<[string, unknown, RegExp, unknown]>([
  ['a template that does not parse', '{{ end }}', /parse error/, InputError],
  ['a nil value', '{{ .Values.no.such }}', /nil pointer/, InputError],
  ['broken YAML', 'a: [b', /a\.yaml/, InputError],
  ['an unknown field', { ...configMap('a'), dta: {} }, /dta/, InputError],
  ['an invalid object', deployment('web', []), /containers: Required/, InputError],
  ['a Secret that is not base64', secret({ data: { p: 'hunter2!hunter2' } }), /base64/, InputError],
  ['a Secret with a number', secret({ stringData: { p: 918273645 } }), /expected string/, InputError],
  [
    'a kind that may yet be installed',
    { ...secret({}), apiVersion: 'later.test/v1' },
    /no matches for kind/,
    HelmError,
  ],
])('classes %s, and quotes no secret', async (_, template, message, type) => {
  const error = await failureOf({ ...CHART, 'templates/a.yaml': template });
  expect(error.message).toMatch(message);
  expect(error.message).not.toMatch(/hunter2|918273645/);
  expect(error).toBeInstanceOf(type);
});

it('acts as the given user, and takes a missing right for passing', async () => {
  const error = await failureOf(chartPrinting('x'), {}, { impersonate: 'system:serviceaccount:apps:deployer' });
  expect(error).toBeInstanceOf(HelmError);
  expect(error.message).toMatch(/apps:deployer" cannot/);
});

it('stops waiting when it is aborted', async () => {
  const abort = new AbortController();
  const tree = { ...chartPrinting('x'), 'templates/web.yaml': deployment('web') };
  const failure = failureOf(tree, { helm: { timeoutSeconds: 300 } }, { signal: abort.signal });
  await eventually(async () => expect(await live('out')).toBeDefined());
  abort.abort(new Error('superseded'));
  expect((await failure).message).toBe('superseded');
  expect(await history()).toEqual([expect.stringMatching(/^1 (failed|pending-install)$/)]);
});

it.each([
  ['in process', '{{ .Release.Namespace }} {{ .Values.big }}'],
  [
    'by helm template',
    '{{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}',
  ],
])(
  'a pure chart rendered %s gets the release that helm would install, and helm can take it further',
  async (_, template) => {
    const folder = join(sandbox.folder, namespace, 'web');
    mkdirSync(folder, { recursive: true });
    await runTool('helm', ['create', folder]);
    const tree = { ...readTree(folder), 'templates/out.yaml': chartPrinting(template)['templates/out.yaml'] };
    const options = { helm: { values: { replicaCount: 2, big: 12345678, ingress: { enabled: true } } } };
    const { client, kubeconfigPath } = sandbox.hub;
    const helmText = async (...args: string[]) =>
      (await runTool('helm', [...args, '--kubeconfig', kubeconfigPath, '--namespace', namespace])).stdout;
    const documents = async (what: string) =>
      parseDocuments(await helmText('get', what, 'shop'), what).map(({ value }) => value);
    const state = async () => ({
      objects: await documents('manifest'),
      hooks: await documents('hooks'),
      values: await helm('get', 'values', 'shop', '--all'),
      listed: (await helm('list')).map(({ updated: _, ...rest }: any) => rest),
      live: await live('out').then((object) => [object?.data, object?.metadata.labels, object?.metadata.annotations]),
    });

    await deploy(tree, options);
    const byHelm = await state();
    await helmText('uninstall', 'shop');

    const { resources } = requestFor(tree);
    const deployment = { metadata: { name: 'shop' }, spec: { options: { ...options, defaultNamespace: namespace } } };
    const before = (await sandbox.hub.writes()).length;
    await deployOnce({ client, deployment, resources, agentNamespace: '' });
    const writers = (await sandbox.hub.writes()).slice(before).map(({ userAgent }) => userAgent ?? '');
    expect(writers.filter((agent) => /^helm/i.test(agent))).toEqual([]);
    expect(await state()).toEqual(byHelm);

    await helmText('upgrade', 'shop', folder, '--reuse-values');
    expect(await live('out')).toBeUndefined();
    await helmText('rollback', 'shop', '1');
    expect((await state()).live).toEqual(byHelm.live);
  },
);
