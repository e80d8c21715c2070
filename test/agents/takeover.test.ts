import { gzipSync } from 'node:zlib';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONTENT } from '../../api/content.js';
import { CONFIG_MAP, CRD, LEASE, NAMESPACE, SECRET, secretData } from '../../api/core.js';
import { crds } from '../../api/crds.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { contentManifest } from '../../api/hashes.js';
import { HELM_OP } from '../../api/helm-op.js';
import { clusterNamespaceName, objectSet } from '../../api/names.js';
import { REGISTRATION_TOKEN } from '../../api/registration.js';
import { markedFor } from '../../delivery/objects/identity.js';
import { encodeRelease } from '../../delivery/release/record.js';
import { ensureNamespace } from '../../kube/namespaces.js';
import type { GitRepository } from '../../sandbox/git-server.js';
import { kubeconfigText } from '../../sandbox/kubeconfig.js';
import { startChartServer } from '../support/chart-server.js';
import { eventually, startSandbox, type FairleadProcess, type Sandbox } from '../support/sandbox.js';
import { configMapFile, EVERY_CLUSTER, labelled, Workspace } from '../support/workspace.js';
import { CONFIG, configure, gitRepoOfFleet, newRepository, versionsOn } from './hub.js';

// The state that Fleet leaves is written here by hand. test/compat has Fleet itself make it.

const HOME = clusterNamespaceName('shop', 'edge');
const FLEET_LEASE = { namespace: CONFIG.namespace, name: 'fleet-controller-leader-election-shard' };
const STATUS = { subresource: 'status' };

let sandbox: Sandbox;
let workspace: Workspace;
let repository: GitRepository;
let agent: FairleadProcess;
const edge = () => sandbox.clusters[0];

/** Those of an older Fleet: without our kind or fields, without Schedules and Policies, and with a field that we lack. */
function olderCrds() {
  const older: any[] = structuredClone(crds()).filter(({ metadata }) => !/policies|schedules/.test(metadata.name));
  const fieldsOf = (plural: string) =>
    older.find(({ spec }) => spec.names.plural === plural).spec.versions[0].schema.openAPIV3Schema.properties;
  const { spec, status } = fieldsOf('bundles');
  delete spec.properties.resyncPeriod;
  delete status.properties.rollout;
  for (const plural of ['bundles', 'bundledeployments']) fieldsOf(plural).spec.properties.retired = { type: 'string' };
  return older;
}

const filesOf = (name: string) => [
  configMapFile(name, { version: '1', old: 'yes' }),
  configMapFile(`${name}-old`, { version: '1' }),
];

/** One Bundle, applied on the cluster under a deployment ID that we would not give it. */
async function deployedByFleet(name: string, spec: any = {}, labels: object = {}) {
  const { client } = workspace;
  const resources = filesOf(name);
  await workspace.bundle(name, '1', { resources, ...spec }, labels);
  await workspace.patch(BUNDLE, name, { status: { observedGeneration: 1 } }, STATUS);
  const { name: content, sha256sum, bytes } = contentManifest(resources);
  await client.create(CONTENT, { metadata: { name: content }, sha256sum, content: gzipSync(bytes).toString('base64') });

  const id = `${spec.helmOpOptions ? '' : content}:${'f'.repeat(64)}`;
  const options = { defaultNamespace: 'shop', helm: spec.helm };
  const own = { 'bundle-name': name, 'bundle-namespace': 'shop', cluster: 'edge', 'cluster-namespace': 'shop' };
  const keys = Object.entries(own).map(([key, value]) => [`fleet.cattle.io/${key}`, value]);
  const { metadata } = await client.create(BUNDLE_DEPLOYMENT, {
    metadata: { namespace: HOME, name, labels: { ...labels, ...Object.fromEntries(keys) } },
    spec: { deploymentID: id, stagedDeploymentID: id, options, stagedOptions: options, retired: spec.retired },
  });
  const status = { appliedDeploymentID: id, release: `shop/${name}:1`, ready: true, nonModified: true };
  await client.patch(BUNDLE_DEPLOYMENT, metadata, { status }, STATUS);
  await releasedByFleet(name);
}

async function releasedByFleet(name: string, agentNamespace = CONFIG.namespace) {
  const release = { namespace: 'shop', name };
  const stamp = { namespace: 'shop', labels: { 'objectset.rio.cattle.io/hash': objectSet(name).hash } };
  const objects = filesOf(name)
    .map((file) => JSON.parse(file.content))
    .map((object) => ({ ...object, metadata: { ...object.metadata, ...stamp } }));
  for (const object of objects)
    await edge().client.apply(CONFIG_MAP, markedFor(release, object) as any, { fieldManager: 'fleetagent' });
  const annotations = { 'fleet.cattle.io/bundle-id': name, 'fleet.cattle.io/agent-namespace': agentNamespace };
  const chart: any = { metadata: { name, version: '0.0.0', annotations } };
  const manifest = objects.map((object) => `---\n${JSON.stringify(object)}\n`).join('');
  await edge().client.create(
    SECRET,
    encodeRelease({ ...release, version: 1, info: { status: 'deployed' }, chart, manifest }),
  );
}

/** Its files are not byte for byte those of its Bundle, as when Fleet downloaded or compressed them. */
async function followedByFleet() {
  repository = await newRepository(sandbox);
  const commit = await gitRepoOfFleet(workspace, repository, 'repo-app');
  await deployedByFleet('repo-app', {}, { 'fleet.cattle.io/repo-name': 'repo', 'fleet.cattle.io/commit': commit });
}

/** Fleet's agents download a HelmOp's chart, so its Bundle has no files and its deployment ID names no Content. */
async function installedByFleet() {
  const charts = await startChartServer();
  sandbox.onStop(async () => charts.stop());
  for (const version of ['1.0.0', '1.1.0']) charts.publish('op', version);
  const helm = { repo: charts.url, chart: 'op', version: '1.x' };
  await workspace.put(HELM_OP, 'op', { spec: { defaultNamespace: 'shop', helm, targets: EVERY_CLUSTER } });
  const spec = { resources: undefined, helm: { ...helm, version: '1.0.0' }, helmOpOptions: {} };
  await deployedByFleet('op', spec, { 'fleet.cattle.io/fleet-helm-name': 'op' });
}

async function registeredByFleet() {
  await workspace.put(CLUSTER, 'edge', { spec: { clientID: 'edge' } });
  await workspace.patch(CLUSTER, 'edge', { status: { namespace: HOME } }, STATUS);
  const annotations = { 'fleet.cattle.io/cluster': 'edge', 'fleet.cattle.io/cluster-namespace': 'shop' };
  const labels = { 'fleet.cattle.io/managed': 'true' };
  await workspace.client.create(NAMESPACE, { metadata: { name: HOME, labels, annotations } });
  await ensureNamespace(edge().client, CONFIG.namespace);
  const kubeconfig = kubeconfigText({ ...sandbox.hub, namespace: HOME });
  await edge().client.create(SECRET, {
    metadata: { namespace: CONFIG.namespace, name: 'fleet-agent' },
    data: secretData({ kubeconfig, clusterNamespace: 'shop', clusterName: 'edge' }),
  });
}

beforeAll(async () => {
  sandbox = await startSandbox({ clusters: 1, temporal: true, controllerManager: 'hub', crds: olderCrds() });
  await configure(sandbox, { agentImage: 'mirror.example/their-agent:1', gitClientTimeout: '30s' });
  workspace = await Workspace.create(sandbox, 'shop');
  await ensureNamespace(edge().client, 'shop');
  await releasedByFleet('earlier');
  // Creation times count in seconds.
  await sleep(1000);
  await registeredByFleet();
  await releasedByFleet('foreign', 'another-agent');
  await deployedByFleet('web', { retired: 'yes', targets: [{ clusterSelector: {}, keepResources: true }] });
  await deployedByFleet('stray', { targets: labelled({ env: 'none' }) });
  await followedByFleet();
  await installedByFleet();
  await workspace.put(REGISTRATION_TOKEN, 'lasting', { spec: {} });
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: 'fleet-controller-0', leaseDurationSeconds: 3600, renewTime };
  await workspace.client.create(LEASE, { metadata: FLEET_LEASE, spec });
});
afterAll(() => sandbox?.stop());

function startAgent() {
  agent = sandbox.spawn(['agent', '--kubeconfig', edge().kubeconfigPath]);
  return agent.untilLogged('agent ready');
}

async function expectRefusal(command: string, cause: RegExp) {
  const written = (await sandbox.hub.writes()).length;
  expect(await sandbox.cli([command])).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(cause) });
  expect((await sandbox.hub.writes()).slice(written)).toEqual([]);
}

// Each test goes on from where the one before it stopped.

test('a dry run reports what is adopted, different and unsupported, and writes nothing', async () => {
  const written = (await sandbox.hub.writes()).length;
  const { exitCode, stdout, stderr } = await sandbox.cli(['takeover', '--dry-run', '-o', 'json']);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: expect.stringMatching(/stop Fleet's controllers/) });
  const finding = (text: RegExp, ...objects: string[]) => ({ text: expect.stringMatching(text), objects });
  expect(JSON.parse(stdout)).toEqual({
    adopted: [
      finding(/^Clusters, which keep their agents/, 'shop/edge'),
      finding(/^GitRepos$/, 'shop/repo'),
      finding(/^HelmOps$/, 'shop/op'),
      finding(/^Bundles$/, 'shop/op', 'shop/repo-app', 'shop/stray', 'shop/web'),
      finding(/^BundleDeployments$/, `${HOME}/op`, `${HOME}/repo-app`, `${HOME}/web`),
    ],
    changes: [],
    removals: [finding(/shop\/stray does not target/, 'shop/edge')],
    different: [
      finding(/tokens without a ttl/, 'shop/lasting'),
      finding(/hub will download/, 'shop/op'),
      finding(/web .* different keepResources/, 'shop/edge'),
    ],
    unsupported: [
      finding(/have no effect/, 'gitClientTimeout'),
      finding(/Bundle field spec.retired/, 'shop/web'),
      finding(/BundleDeployment field spec.retired/, `${HOME}/web`),
    ],
  });
  expect((await sandbox.hub.writes()).slice(written)).toEqual([]);
});

test('nothing starts while Fleet holds its Lease, the CRDs are old, or something would be uninstalled', async () => {
  for (const command of ['worker', 'takeover']) await expectRefusal(command, /Fleet is running.*fleet-controller-0/);
  await workspace.client.delete(LEASE, FLEET_LEASE);
  await expectRefusal('worker', /bundles.fleet.cattle.io lacks spec.resyncPeriod.*fairlead takeover/);
  await expectRefusal('takeover', /would uninstall.*--allow-removals/);
  await workspace.patch(BUNDLE, 'stray', { spec: { targets: EVERY_CLUSTER } });
  await workspace.patch(BUNDLE, 'stray', { status: { observedGeneration: 2 } }, STATUS);
});

test('the cutover keeps the CRDs, can be repeated, and leads to no write on the cluster', async () => {
  const uids = async () => (await workspace.client.list(CRD, { metadataOnly: true })).map((crd) => crd.metadata.uid);
  const [crdsBefore, before, written] = [await uids(), await versionsOn(edge()), (await edge().writes()).length];
  for (let run = 0; run < 2; run++) expect(await sandbox.cli(['takeover'])).toMatchObject({ exitCode: 0 });
  expect(await uids()).toEqual(expect.arrayContaining(crdsBefore));

  await sandbox.startWorker();
  await startAgent();
  await eventually(async () => !!(await workspace.get(GIT_REPO, 'repo')).status.sync);
  await eventually(async () => expect((await workspace.get(HELM_OP, 'op')).status.version).toBe('1.0.0'));
  for (const name of ['web', 'repo-app', 'op']) {
    await workspace.untilState(name, 'Ready');
    await eventually(async () => expect((await workspace.deployment(name, 'edge')).status.resources).toHaveLength(2));
    expect((await workspace.deployment(name, 'edge')).spec.deploymentID).toMatch(/:f+$/);
  }
  expect(await versionsOn(edge())).toEqual(before);
  expect((await edge().writes()).slice(written).filter(({ code }) => code < 300)).toEqual([]);
  expect((await workspace.get(REGISTRATION_TOKEN, 'lasting')).spec.ttl).toBe('0s');
  expect(await workspace.get(BUNDLE, 'fleet-agent-edge')).toBeUndefined();
});

test("the next edit and the next commit update Fleet's objects in place, and prune", async () => {
  const before = await versionsOn(edge());
  await workspace.bundle('web', '2');
  await repository.commit({ 'app/map.yaml': configMapFile('repo-app', { version: '2' }).content });
  for (const name of ['web', 'repo-app']) {
    await eventually(async () => {
      const { metadata, data } = await edge().client.get(CONFIG_MAP, { namespace: 'shop', name });
      expect([metadata.uid, data]).toEqual([before[`ConfigMap shop/${name}`].uid, { version: '2' }]);
      expect(await workspace.versionOn(edge(), `${name}-old`)).toBeUndefined();
    });
  }
});

test("a release of Fleet's is uninstalled if its Bundle went while the agent was down, and no other is", async () => {
  await agent.stop();
  await workspace.delete(BUNDLE, 'stray');
  await eventually(async () => !(await workspace.deployment('stray', 'edge')));
  await startAgent();
  await agent.untilLogged('swept an orphaned release');
  const left = await Promise.all(
    ['stray', 'earlier', 'foreign', 'op'].map((name) => workspace.versionOn(edge(), name)),
  );
  expect(left).toEqual([undefined, '1', '1', '1']);
});

test('agents get a Bundle of ours only once the image is changed', async () => {
  await configure(sandbox, { agentImage: 'registry.example/fairlead:1' });
  await eventually(async () =>
    expect((await workspace.get(BUNDLE, 'fleet-agent-edge')).spec.resources[0].content).toContain('fairlead:1'),
  );
});
