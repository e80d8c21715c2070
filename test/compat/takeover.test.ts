import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { ADOPTED } from '../../api/adoption.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER } from '../../api/cluster.js';
import { findCondition } from '../../api/conditions.js';
import { CONFIG_MAP, CRD, SECRET, secretData } from '../../api/core.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { HELM_OP } from '../../api/helm-op.js';
import { packagePath } from '../../api/package.js';
import { ensureNamespace } from '../../kube/namespaces.js';
import { fleetCrds, startFleetAgent, startFleetController } from '../../sandbox/fleet.js';
import type { GitRepository } from '../../sandbox/git-server.js';
import type { TetheredProcess } from '../../sandbox/process.js';
import { fleetLeases } from '../../workers/preflight.js';
import { CONFIG, configure, DEPLOYMENT, gitRepoOfFleet, newRepository, newToken, versionsOn } from '../agents/hub.js';
import { startChartServer, type ChartServer } from '../support/chart-server.js';
import { startSandbox, type Sandbox } from '../support/sandbox.js';
import { configMapFile, EVERY_CLUSTER, Workspace } from '../support/workspace.js';
import { fleetCli, patiently, STYLES, untilApplied, withFleet } from './fleet.js';

const FLEET_IMAGE = 'rancher/fleet-agent:v0';
const AGENT = { namespace: CONFIG.namespace, name: 'fleet-agent' };
const APPS = [...STYLES.map((style) => `demo-${style}`), 'plain', 'chart', 'labelled', 'repo-app', 'op'];
const BUNDLES = [...APPS, 'fleet-agent-edge'];

/** Rendering it again would change its Secret. */
const chartFiles = (version: string) => [
  { name: 'Chart.yaml', content: 'apiVersion: v2\nname: chart\nversion: 1.0.0\n' },
  {
    name: 'templates/secret.yaml',
    content: '{apiVersion: v1, kind: Secret, metadata: {name: chart}, stringData: {key: "{{ randAlpha 20 }}"}}',
  },
  ...filesOf('chart', version).map((file) => ({ ...file, name: `templates/${file.name}` })),
];

/** Each version drops the previous one's object and field, and changes a field that stays. */
const filesOf = (name: string, version: string) => [
  configMapFile(name, { version, [`only-${version}`]: 'yes' }),
  configMapFile(`${name}-${version}`, { version }),
];

// Each test goes on from where the one before it stopped.
withFleet('a fleet that Fleet deployed', () => {
  let sandbox: Sandbox;
  let workspace: Workspace;
  let repository: GitRepository;
  let charts: ChartServer;
  let controllers: TetheredProcess[];
  let agent: TetheredProcess;
  let worker: TetheredProcess;
  const edge = () => sandbox.clusters[0];

  const startFleet = () =>
    Promise.all([
      startFleetController(sandbox, ['--disable-metrics']),
      startFleetController(sandbox, ['agentmanagement', '--disable-bootstrap']),
      startFleetController(sandbox, ['helmops', '--disable-metrics', '--leader-elect=false']),
    ]);

  async function publish(version: string) {
    await workspace.bundle('plain', version, { resources: filesOf('plain', version) });
    await workspace.bundle('chart', version, { resources: chartFiles(version), helm: { releaseName: 'chart' } });
    // Fleet leaves a target's namespace labels out of the deployment ID, and we do not.
    const targets = [{ clusterSelector: {}, namespaceLabels: { name: 'shop', team: 'shop' } }];
    await workspace.bundle('labelled', version, { resources: filesOf('labelled', version), targets });
  }

  async function updateAndPrune(from: string, to: string) {
    const before = await versionsOn(edge());
    await publish(to);
    for (const name of ['plain', 'chart', 'labelled']) {
      await patiently(async () => {
        const { data, metadata } = await edge().client.get(CONFIG_MAP, { namespace: 'shop', name });
        const { status } = await workspace.deployment(name, 'edge');
        expect(findCondition(status.conditions, 'Deployed')).toMatchObject({ status: 'True' });
        expect(data).toEqual({ version: to, [`only-${to}`]: 'yes' });
        expect(metadata.uid).toBe(before[`ConfigMap shop/${name}`].uid);
        expect(await workspace.versionOn(edge(), `${name}-${from}`)).toBeUndefined();
        expect(await workspace.versionOn(edge(), `${name}-${to}`)).toBe(to);
      });
    }
    await untilApplied(workspace, 'edge', BUNDLES);
  }

  async function untilOurs() {
    for (const name of BUNDLES) await patiently(() => workspace.untilState(name, 'Ready'));
    for (const [kind, name] of [
      [GIT_REPO, 'repo'],
      [HELM_OP, 'op'],
    ] as const)
      await patiently(async () => expect((await workspace.get(kind, name)).status).toHaveProperty('sync'));
    await untilApplied(workspace, 'edge', BUNDLES);
  }

  /** Does what Fleet's Job would, since nothing here runs Jobs. */
  async function addGitRepo() {
    repository = await newRepository(sandbox);
    const commit = await gitRepoOfFleet(workspace, repository, 'from-git');
    const targets = join(sandbox.folder, 'targets.json');
    await writeFile(targets, JSON.stringify({ targets: EVERY_CLUSTER, targetRestrictions: EVERY_CLUSTER }));
    const flags = ['-n', 'shop', '--label=fleet.cattle.io/repo-name=repo', '--targets-file', targets];
    await fleetCli(sandbox, ['apply', ...flags, '--commit', commit, 'repo', 'app'], repository.folder);
  }

  async function addHelmOp() {
    charts = await startChartServer();
    sandbox.onStop(async () => charts.stop());
    charts.publish('op', '1.0.0');
    const helm = { repo: charts.url, chart: 'op', version: '1.x', values: { greeting: 'hello' } };
    const targets = [{ clusterSelector: {}, helm: { values: { greeting: 'hi' } } }];
    await workspace.put(HELM_OP, 'op', { spec: { defaultNamespace: 'shop', helm, targets } });
  }

  beforeAll(async () => {
    const servers = { clusters: 1, temporal: true, controllerManager: 'hub', nodes: true } as const;
    sandbox = await startSandbox({ ...servers, crds: await fleetCrds() });
    await configure(sandbox, { agentImage: FLEET_IMAGE });
    controllers = await startFleet();
    workspace = await Workspace.create(sandbox, 'shop');
    await workspace.put(CLUSTER_GROUP, 'default', { spec: { selector: {} } });
    await workspace.put(CLUSTER, 'edge', { spec: { clientID: 'edge' } }, { env: 'prod', region: 'eu' });
    const values = await patiently(() => newToken(workspace, 'any'));
    await ensureNamespace(edge().client, AGENT.namespace);
    await edge().client.create(CONFIG_MAP, { metadata: AGENT, data: { config: '{"clientID":"edge"}' } });
    const data = secretData({ values: JSON.stringify(values) });
    await edge().client.create(SECRET, { metadata: { ...AGENT, name: 'fleet-agent-bootstrap' }, data });
    agent = startFleetAgent(sandbox, edge().kubeconfigPath);

    await fleetCli(sandbox, ['apply', '-n', 'shop', 'demo', ...STYLES]);
    await Promise.all([publish('1'), addGitRepo(), addHelmOp()]);
    await untilApplied(workspace, 'edge', BUNDLES);
    // Fleet follows a range only when it polls, so this version must not arrive with the takeover.
    charts.publish('op', '1.1.0');
  }, 300_000);
  afterAll(() => sandbox?.stop());

  test('is surveyed while Fleet runs, and is safe from a worker and from a cutover', async () => {
    const report = await patiently(async () => {
      const survey = JSON.parse((await sandbox.cli(['takeover', '--dry-run', '-o', 'json'])).stdout);
      expect(survey).toMatchObject({ changes: [], removals: [], unsupported: [] });
      return survey;
    });
    expect(report.adopted.find(({ text }) => text === 'BundleDeployments').objects).toHaveLength(BUNDLES.length);
    for (const command of ['worker', 'takeover'])
      expect(await sandbox.cli([command])).toMatchObject({
        exitCode: 1,
        stderr: expect.stringMatching(/Fleet is running/),
      });
  });

  test("is taken over with every object's UID and resourceVersion unchanged", async () => {
    const before = await versionsOn(edge());
    const crds = async () => (await workspace.client.list(CRD, { metadataOnly: true })).map((crd) => crd.metadata.uid);
    const crdsBefore = await crds();
    await Promise.all(controllers.map((controller) => controller.stop()));
    await patiently(async () => (await fleetLeases(workspace.client, CONFIG.namespace)).length === 0);
    expect((await sandbox.cli(['worker'])).stderr).toMatch(/CRD .* (lacks|is not installed).*fairlead takeover/);

    expect(await sandbox.cli(['takeover'])).toMatchObject({ exitCode: 0 });
    worker = await sandbox.startWorker();
    await untilOurs();
    expect(await versionsOn(edge())).toEqual(before);
    for (const name of ['labelled', 'op'])
      expect((await workspace.deployment(name, 'edge')).metadata.annotations).toHaveProperty([ADOPTED]);
    expect(await crds()).toEqual(expect.arrayContaining(crdsBefore));
  });

  test("is updated and pruned by Fleet's agent, with the credential that Fleet issued", () => updateAndPrune('1', '2'));

  test("keeps Fleet's agent Deployment until our image is set, which Fleet's agent then installs", async () => {
    const container = async () => (await edge().client.get(DEPLOYMENT, AGENT)).spec.template.spec.containers[0];
    expect(await container()).toMatchObject({ image: FLEET_IMAGE, command: ['fleetagent'] });
    await configure(sandbox, { agentImage: 'registry.example/fairlead:1' });
    await patiently(async () =>
      expect(await container()).toMatchObject({
        image: 'registry.example/fairlead:1',
        command: expect.arrayContaining(['fairlead']),
      }),
    );
    await untilApplied(workspace, 'edge', BUNDLES);
  });

  test("passes to our agent, which adopts Fleet's releases without a write", async () => {
    await agent.stop();
    const [before, written] = [await versionsOn(edge()), (await edge().writes()).length];
    const ours = sandbox.spawn(['agent', '--kubeconfig', edge().kubeconfigPath]);
    agent = ours;
    await ours.untilLogged('agent ready');
    // Only an agent that has read a release can report drift in it.
    await edge().client.patch(CONFIG_MAP, { namespace: 'shop', name: 'plain-2' }, { data: { version: 'edited' } });
    await patiently(async () => expect((await workspace.get(BUNDLE, 'plain')).status.summary.modified).toBe(1));
    await untilApplied(
      workspace,
      'edge',
      BUNDLES.filter((name) => name !== 'plain'),
    );
    expect(await versionsOn(edge())).toEqual({ ...before, 'ConfigMap shop/plain-2': expect.anything() });
    const writes = (await edge().writes()).slice(written).filter(({ code }) => code < 300);
    expect(writes.map(({ name }) => name)).toEqual(['plain-2']);
  });

  test("is updated and pruned by our agent, which takes over Fleet's fields", async () => {
    await updateAndPrune('2', '3');
    await repository.commit({ 'app/map.yaml': configMapFile('from-git', { version: '2' }).content });
    await patiently(async () => (await workspace.versionOn(edge(), 'from-git')) === '2');
    await workspace.patch(HELM_OP, 'op', { spec: { helm: { version: '1.1.0' } } });
    await patiently(async () => (await workspace.versionOn(edge(), 'op')) === '1.1.0');
  });

  test('goes back to Fleet, which recreates nothing, and updates and prunes', async () => {
    const uids = async () =>
      Object.entries(await versionsOn(edge())).flatMap(([key, { uid }]) => (key.includes('sh.helm') ? [] : uid));
    const before = await uids();
    await worker.stop();
    for (const crd of await fleetCrds())
      await workspace.client.apply(CRD, crd, { fieldManager: 'kubectl', force: true });
    await configure(sandbox, { agentImage: FLEET_IMAGE });
    controllers = await startFleet();
    await patiently(async () => {
      const { spec } = await edge().client.get(DEPLOYMENT, AGENT);
      expect(spec.template.spec.containers[0]).toMatchObject({ image: FLEET_IMAGE, command: ['fleetagent'] });
    });
    await untilApplied(workspace, 'edge', BUNDLES);
    await agent.stop();
    agent = startFleetAgent(sandbox, edge().kubeconfigPath);
    const manual = await readFile(packagePath('docs', 'takeover.md'), 'utf8');
    const [giveFieldsBack] = /helm get manifest "\$RELEASE"[^`]*/.exec(manual);
    for (const RELEASE of ['plain', 'chart', 'labelled']) {
      const env = { ...sandbox.env, KUBECONFIG: edge().kubeconfigPath, RELEASE, NS: 'shop' };
      await execa('sh', ['-c', giveFieldsBack], { env });
    }
    await untilApplied(workspace, 'edge', BUNDLES);
    expect(await uids()).toEqual(before);
    await updateAndPrune('3', '4');
  });
});
