import { readBootstrap } from '../../api/agent.js';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { findCondition } from '../../api/conditions.js';
import { CONTENT } from '../../api/content.js';
import { CONFIG_MAP, EVENT, NAMESPACE, SECRET } from '../../api/core.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { clusterNamespaceName } from '../../api/names.js';
import { CLUSTER_ROLE_BINDING } from '../../api/rbac.js';
import { CLUSTER_REGISTRATION, REGISTRATION_TOKEN } from '../../api/registration.js';
import { SCHEDULE } from '../../api/schedule.js';
import { GIT_REPO_RESTRICTION, POLICY } from '../../api/tenant-policy.js';
import { parseDocuments } from '../../api/yaml.js';
import { applyYaml } from '../../sandbox/install.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';
import { configMapFile, EVERY_CLUSTER, Workspace } from '../support/workspace.js';
import { ask, bearing, codeOf, configure, DEPLOYMENT, newRepository, newToken } from './hub.js';

const SETTINGS = { agentImage: 'registry.example/fairlead:1' };
let sandbox: Sandbox;

beforeAll(async () => {
  sandbox = await startSandbox({ clusters: 1, temporal: true, controllerManager: 'hub', nodes: true });
  await configure(sandbox, SETTINGS);
  await sandbox.startWorker();
});
afterAll(() => sandbox?.stop());

const edge = () => sandbox.clusters[0];
const conditionOf = async (workspace: Workspace, cluster: string, type: string) =>
  findCondition((await workspace.get(CLUSTER, cluster)).status?.conditions, type);
const bootstrapIn = (yaml: string) =>
  readBootstrap(
    parseDocuments(yaml, 'output')
      .map(({ value }) => value as any)
      .find(({ metadata }) => metadata.name === 'fleet-agent-bootstrap'),
  );
const listing = (agent) => codeOf(agent.client.list(BUNDLE_DEPLOYMENT, { namespace: agent.namespace }));

/** Each test's agent has a namespace of its own on the one cluster. */
async function startAgent(namespace: string, ...args: string[]) {
  const agent = sandbox.spawn(['agent', '-n', namespace, '--kubeconfig', edge().kubeconfigPath, ...args]);
  await agent.untilLogged('agent ready');
  return agent;
}

async function agentCluster(name: string, ...flags: string[]) {
  const workspace = await Workspace.create(sandbox, name);
  await workspace.put(CLUSTER, 'edge', {
    spec: { agentNamespace: `${name}-agent`, agentEnvVars: [{ name: 'FIRST_DAY', value: 'yes' }] },
  });
  await applyYaml(edge().client, await workspace.run('cluster', 'token', 'edge', ...flags));
  return workspace;
}

describe('registration', () => {
  test("a token registers new clusters, and each credential reaches only its own cluster's share", async () => {
    const workspace = await Workspace.create(sandbox, 'narrow');
    const values = await newToken(workspace, 'any');
    const clusterLabels = {
      env: 'prod',
      'fleet.cattle.io/shard-ref': 'x',
      'management.cattle.io/cluster-display-name': 'b',
    };
    const request = await ask(workspace, values, { clientID: 'id-1', clusterLabels });
    const [one, two] = [await request.granted(), await (await ask(workspace, values, { clientID: 'id-2' })).granted()];
    expect(one.cluster).toBe('cluster-eb66c623572f');
    expect((await workspace.get(CLUSTER, one.cluster)).metadata.labels).toEqual({
      env: 'prod',
      'fleet.cattle.io/cluster': one.cluster,
    });
    await workspace.bundle('web', '1', { helm: { values: { password: 'secret' } } });
    await eventually(async () => !!(await two.client.get(SECRET, { namespace: two.namespace, name: 'web' })));

    const theirs = { namespace: two.namespace, name: 'web' };
    const status = { subresource: 'status' };
    const token = bearing(sandbox, values.token);
    const other = bearing(sandbox, (await newToken(workspace, 'other')).token);
    expect(await listing(one)).toBe(200);
    const forbidden = [
      one.client.list(BUNDLE_DEPLOYMENT, { namespace: two.namespace }),
      one.client.list(BUNDLE_DEPLOYMENT),
      one.client.get(SECRET, theirs),
      one.client.get(SECRET, { namespace: 'narrow', name: 'any' }),
      one.client.list(SECRET, { namespace: one.namespace }),
      one.client.list(CONTENT),
      one.client.get(BUNDLE, { namespace: 'narrow', name: 'web' }),
      one.client.patch(BUNDLE_DEPLOYMENT, theirs, { status: { ready: true } }, status),
      one.client.patch(BUNDLE_DEPLOYMENT, { ...theirs, namespace: one.namespace }, { spec: { paused: true } }),
      one.client.patch(CLUSTER, { namespace: 'narrow', name: two.cluster }, { status: {} }, status),
      one.client.patch(CLUSTER, { namespace: 'narrow', name: one.cluster }, { metadata: { labels: { env: 'dev' } } }),
      token.list(CLUSTER_REGISTRATION, { namespace: 'narrow' }),
      other.get(SECRET, request.ref),
    ];
    expect(await Promise.all(forbidden.map(codeOf))).toEqual(forbidden.map(() => 403));

    await workspace.delete(CLUSTER_REGISTRATION, request.name);
    await eventually(async () => expect([401, 403]).toContain(await listing(one)));
    expect(await listing(two)).toBe(200);
  });

  test('a token and a known client ID cannot take over a registered cluster; its own token can, once', async () => {
    const workspace = await Workspace.create(sandbox, 'guarded');
    const values = await newToken(workspace, 'any');
    const first = await (await ask(workspace, values, { clientID: 'known' })).granted();
    expect(await (await ask(workspace, values, { clientID: 'known' })).refused()).toMatch(/only a token of its own/);
    expect(await (await ask(workspace, values, { clientID: '' })).refused()).toMatch(/must both be set/);

    const own = bootstrapIn(await workspace.run('cluster', 'token', first.cluster));
    const ownName = (await workspace.client.list(REGISTRATION_TOKEN, { namespace: 'guarded' })).find(
      ({ metadata }) => metadata.name !== 'any',
    ).metadata.name;
    expect(await (await ask(workspace, values, { clientID: 'known' }, ownName)).refused()).toMatch(
      /names no live token/,
    );
    expect(await (await ask(workspace, own, { clientID: 'another' })).refused()).toMatch(/its token is for Cluster/);
    expect(await listing(first)).toBe(200);

    const second = await (await ask(workspace, own, { clientID: 'known' })).granted();
    await eventually(async () => expect([401, 403]).toContain(await listing(first)));
    expect(await (await ask(workspace, own, { clientID: 'known' })).refused()).toMatch(/has been used/);
    expect(await listing(second)).toBe(200);
  });

  test("tokens expire, by default after a day, and never overwrite another's Secret", async () => {
    const workspace = await Workspace.create(sandbox, 'expiry');
    await workspace.put(SECRET, 'taken', { stringData: { value: 'mine' } });
    for (const [name, ttl] of [['plain'], ['brief', '1s'], ['taken']])
      await workspace.put(REGISTRATION_TOKEN, name, { spec: { ttl } });
    const { metadata, status } = await eventually(async () => {
      const token = await workspace.get(REGISTRATION_TOKEN, 'plain');
      return !!token.status && token;
    });
    expect(Date.parse(status.expires) - Date.parse(metadata.creationTimestamp)).toBe(86_400_000);
    await eventually(
      async () => !(await workspace.get(REGISTRATION_TOKEN, 'brief')) && !(await workspace.get(SECRET, 'brief')),
    );
    await eventually(async () => !!(await workspace.get(REGISTRATION_TOKEN, 'taken')).status?.expires);
    expect((await workspace.get(SECRET, 'taken')).data).toEqual({ value: btoa('mine') });
  });

  test('status that an agent writes redirects nothing, opens no window and keeps no cluster online', async () => {
    const workspace = await Workspace.create(sandbox, 'status');
    const agent = await (await ask(workspace, await newToken(workspace, 'any'), { clientID: 'a' })).granted();
    await workspace.agentClusters(['neighbour']);
    const targets = { clusters: [{ clusterName: agent.cluster }] };
    await workspace.put(SCHEDULE, 'never', { spec: { schedule: '0 0 0 1 1 ? 2099', duration: '1m', targets } });
    await eventually(async () => !!(await workspace.get(CLUSTER, agent.cluster)).status.scheduled);
    const neighbour = clusterNamespaceName('status', 'neighbour');
    const status = {
      namespace: neighbour,
      scheduled: false,
      activeSchedule: true,
      agent: { lastSeen: '2999-01-01T00:00:00Z' },
    };
    await eventually(() =>
      agent.client.patch(CLUSTER, { namespace: 'status', name: agent.cluster }, { status }, { subresource: 'status' }),
    );

    await workspace.bundle('web', '1', { targets: targets.clusters });
    await eventually(async () => expect((await workspace.get(BUNDLE, 'web')).status.summary.desiredReady).toBe(1));
    await eventually(async () =>
      expect((await workspace.get(CLUSTER, agent.cluster)).status).toMatchObject({
        namespace: agent.namespace,
        scheduled: true,
        display: { state: 'Offline' },
      }),
    );
    expect(await workspace.deployments('web')).toEqual([]);
    await workspace.delete(CLUSTER, agent.cluster);
    await eventually(async () => !(await workspace.get(CLUSTER, agent.cluster)));
    expect((await workspace.client.get(NAMESPACE, { name: neighbour })).metadata.deletionTimestamp).toBeUndefined();
  });

  test("deleting a Cluster revokes its agent's credential, which is no good for a new Cluster of that name", async () => {
    const workspace = await Workspace.create(sandbox, 'revoked');
    const values = await newToken(workspace, 'any');
    const agent = await (await ask(workspace, values, { clientID: 'a' })).granted();
    await workspace.bundle('web', '1');
    await workspace.untilOn('web', [agent.cluster]);
    const [content] = (await workspace.deployment('web', agent.cluster)).spec.deploymentID.split(':');
    const ref = { namespace: 'revoked', name: agent.cluster };
    const codes = () =>
      Promise.all([
        listing(agent),
        codeOf(agent.client.get(CONTENT, { name: content })),
        codeOf(agent.client.patch(CLUSTER, ref, { status: {} }, { subresource: 'status' })),
      ]);
    await eventually(async () => expect(await codes()).toEqual([200, 200, 200]));

    await workspace.delete(CLUSTER, agent.cluster);
    await eventually(async () => !(await workspace.get(CLUSTER, agent.cluster)));
    const bindings = await workspace.client.list(CLUSTER_ROLE_BINDING);
    expect(bindings.filter(({ subjects }) => subjects?.[0].namespace === agent.namespace)).toEqual([]);
    expect(await workspace.client.list(CLUSTER_REGISTRATION, { namespace: 'revoked' })).toEqual([]);
    await workspace.agentClusters([agent.cluster]);
    await eventually(async () => (await codes()).every((code) => code === 401 || code === 403));
  });
});

describe('fairlead agent', () => {
  test('deploys, corrects drift, upgrades itself, removes nothing while the hub is away, and catches up', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub);
    const workspace = await agentCluster('outage', '--hub-url', proxy.url);
    let agent = await startAgent('outage-agent');
    const version = (name: string) => workspace.versionOn(edge(), name);
    for (const name of ['kept', 'dropped', 'dropped-unseen'])
      await workspace.bundle(name, '1', { correctDrift: { enabled: true } });
    for (const name of ['kept', 'dropped', 'dropped-unseen', 'fleet-agent-edge'])
      await workspace.untilState(name, 'Ready');
    await eventually(
      async () => !(await edge().client.get(SECRET, { namespace: 'outage-agent', name: 'fleet-agent-bootstrap' })),
    );

    await workspace.patch(CLUSTER, 'edge', {
      metadata: { annotations: { 'fairlead.dev/agent-image': 'fairlead:2' } },
      spec: { agentEnvVars: [] },
    });
    await eventually(async () => {
      const { spec } = await edge().client.get(DEPLOYMENT, { namespace: 'outage-agent', name: 'fleet-agent' });
      const [{ image, env }] = spec.template.spec.containers;
      expect([image, ...env.map(({ name }) => name)]).toEqual(['fairlead:2', 'NAMESPACE', 'CHECKIN_INTERVAL']);
    });

    proxy.setMode('reset');
    await workspace.bundle('kept', '2');
    await workspace.delete(BUNDLE, 'dropped');
    await eventually(async () => !(await workspace.get(BUNDLE, 'dropped')));
    await edge().client.patch(CONFIG_MAP, { namespace: 'outage', name: 'kept' }, { data: { version: 'edited' } });
    await eventually(async () => (await version('kept')) === '1');
    expect(await version('dropped')).toBe('1');
    proxy.setMode('forward');
    await eventually(async () => (await version('kept')) === '2' && !(await version('dropped')));

    await agent.stop();
    await workspace.delete(BUNDLE, 'dropped-unseen');
    await eventually(async () => !(await workspace.get(BUNDLE, 'dropped-unseen')));
    const before = (await edge().writes()).length;
    agent = await startAgent('outage-agent');
    await eventually(async () => !(await version('dropped-unseen')));
    expect((await edge().writes()).slice(before).filter(({ verb }) => verb !== 'delete')).toEqual([]);

    await workspace.delete(CLUSTER, 'edge');
    await agent.untilOutput(/refuses its credential|being deleted/);
    await eventually(
      async () => !(await workspace.get(BUNDLE, 'fleet-agent-edge')) && !(await workspace.deployment('kept', 'edge')),
    );
    await agent.stop();
    expect(await version('kept')).toBe('2');
  });

  test('is imported through a kubeconfig, is not imported again for a reordering, and gives way to direct delivery', async () => {
    const workspace = await Workspace.create(sandbox, 'import');
    const agentTolerations = [
      { key: 'b', operator: 'Exists' },
      { key: 'a', operator: 'Exists' },
    ];
    const spec = { delivery: 'Agent', kubeConfigSecret: 'edge', agentNamespace: 'import-agent', agentTolerations };
    await workspace.put(CLUSTER, 'edge', { spec });
    await eventually(async () =>
      expect((await conditionOf(workspace, 'edge', 'Imported')).message).toMatch(/Secret import\/edge does not exist/),
    );
    await workspace.put(SECRET, 'edge', { stringData: { value: edge().kubeconfig } });
    await eventually(async () => (await conditionOf(workspace, 'edge', 'Imported')).status === 'True');
    const agent = await startAgent('import-agent');
    await workspace.bundle('web', '1');
    await workspace.untilState('web', 'Ready');
    await workspace.untilState('fleet-agent-edge', 'Ready');

    const requests = async () =>
      (await workspace.client.list(CLUSTER_REGISTRATION, { namespace: 'import' })).map(({ metadata }) => metadata.name);
    const first = await requests();
    const imported = async () => (await workspace.get(CLUSTER, 'edge')).metadata.annotations['fairlead.dev/imported'];
    const [, objects] = (await imported()).split('.');
    await workspace.patch(CLUSTER, 'edge', { spec: { agentTolerations: agentTolerations.toReversed() } });
    await workspace.patch(CLUSTER, 'edge', { spec: { redeployAgentGeneration: 1 } });
    await agent.until(() => agent.records().filter(({ msg }) => msg === 'agent ready').length === 2);
    expect((await requests()).filter((name) => !first.includes(name))).toEqual(await requests());
    expect((await workspace.get(BUNDLE, 'fleet-agent-edge')).metadata.generation).toBe(1);
    await eventually(async () => expect(await imported()).toContain(`.${objects}.`));

    // An imported agent whose registration is deleted gets a new token.
    const [second] = await requests();
    await workspace.delete(CLUSTER_REGISTRATION, second);
    await eventually(async () => (await requests()).some((name) => name !== second));
    await workspace.bundle('again', '1');
    await workspace.untilState('again', 'Ready');
    const said = agent.lines.length;

    const { uid } = (await edge().client.get(CONFIG_MAP, { namespace: 'import', name: 'web' })).metadata;
    await workspace.patch(CLUSTER, 'edge', { spec: { delivery: 'Direct' } });
    await workspace.bundle('web', '2');
    await agent.until(() => /refuses its credential|no longer delivered/.test(agent.lines.slice(said).join()));
    await workspace.untilState('web', 'Ready');
    expect(await edge().client.get(CONFIG_MAP, { namespace: 'import', name: 'web' })).toMatchObject({
      metadata: { uid },
      data: { version: '2' },
    });
    await eventually(async () => (await requests()).length === 0 && !(await workspace.get(BUNDLE, 'fleet-agent-edge')));
    await agent.stop();
  });

  test('shows as offline once it falls silent', async () => {
    const workspace = await agentCluster('silent');
    const agent = await startAgent('silent-agent', '--checkin-interval', '500ms');
    await configure(sandbox, { ...SETTINGS, agentCheckinInterval: '1s' });
    const state = async () => (await workspace.get(CLUSTER, 'edge')).status.display.state;
    await eventually(async () => !(await state()));
    await agent.stop();
    await eventually(async () => (await state()) === 'Offline');
    await eventually(async () =>
      expect((await workspace.get(BUNDLE, 'fleet-agent-edge')).status.summary.ready ?? 0).toBe(0),
    );
    const successor = await startAgent('silent-agent', '--checkin-interval', '500ms');
    await eventually(async () => !(await state()));
    await successor.stop();
    await configure(sandbox, SETTINGS);
  });
});

test('a Policy applies when it changes, to every Bundle but the real agent Bundles', async () => {
  const workspace = await Workspace.create(sandbox, 'tenant');
  await workspace.agentClusters(['edge']);
  await workspace.bundle('plain', '1');
  await workspace.bundle('confined', '1', { serviceAccount: 'deployer' });
  const { spec, metadata } = await eventually(async () => (await workspace.get(BUNDLE, 'fleet-agent-edge')) ?? false);
  const forged = {
    metadata: { namespace: 'tenant', name: 'fleet-agent-ghost', annotations: metadata.annotations },
    spec,
  };
  await workspace.client.create(BUNDLE, forged);
  await workspace.untilOn('plain', ['edge']);

  await workspace.put(POLICY, 'limits', { requireServiceAccount: true });
  for (const name of ['plain', 'fleet-agent-ghost'])
    await workspace.untilState(name, 'Invalid', /spec.serviceAccount must name an account/);
  await eventually(async () =>
    expect((await workspace.deployment('confined', 'edge')).spec.options.createNamespace).toBe(false),
  );
  await workspace.patch(CLUSTER, 'edge', { spec: { hostNetwork: true } });
  const old = (await workspace.deployment('fleet-agent-edge', 'edge')).spec.deploymentID;
  await workspace.patch(CLUSTER, 'edge', { spec: { privateRepoURL: 'mirror.example' } });
  await eventually(async () => (await workspace.deployment('fleet-agent-edge', 'edge')).spec.deploymentID !== old);
  expect(await workspace.clustersOf('plain')).toEqual(['edge']);
  const events = await workspace.client.list(EVENT, {
    namespace: 'tenant',
    fieldSelector: 'reason=PolicyViolation,type=Warning',
  });
  expect(events.map((event: any) => event.involvedObject.name).sort()).toEqual(['fleet-agent-ghost', 'plain']);

  await workspace.delete(POLICY, 'limits');
  await workspace.report('plain', 'edge');
  await workspace.untilState('plain', 'Ready');
});

test('a tenant deploys with the rights of its account, and a GitRepoRestriction applies when it changes', async () => {
  const workspace = await agentCluster('confined');
  const { client } = edge();
  await applyYaml(
    client,
    `{apiVersion: v1, kind: Namespace, metadata: {name: confined}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer, namespace: confined-agent}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: deployer, namespace: confined}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: deployer, namespace: confined-agent}]`,
  );
  const agent = await startAgent('confined-agent');
  await workspace.put(POLICY, 'limits', {
    requireServiceAccount: true,
    gitRepo: { defaultServiceAccount: 'deployer' },
  });
  await workspace.bundle('unset', '1', {
    serviceAccount: 'deployer',
    targets: [{ clusterSelector: {}, serviceAccount: '-' }],
  });
  await workspace.untilState('unset', 'Invalid', /targets\[0\].serviceAccount must name an account/);

  const repository = await newRepository(sandbox);
  const lifted = (namespace: string) =>
    JSON.stringify({
      defaultNamespace: namespace,
      targetCustomizations: [{ clusterSelector: {}, serviceAccount: '-' }],
    });
  await repository.commit({
    'in/fleet.yaml': lifted('confined'),
    'in/map.yaml': configMapFile('in', { version: '1' }).content,
    'out/fleet.yaml': lifted('kube-public'),
    'out/map.yaml': configMapFile('out', { version: '1' }).content,
  });
  await workspace.put(GIT_REPO, 'repo', {
    spec: { repo: repository.url, branch: 'main', paths: ['in', 'out'], targets: EVERY_CLUSTER },
  });
  const problemOf = async (name: string) =>
    findCondition((await workspace.deployment(name, 'edge')).status.conditions, 'Deployed').message;
  await eventually(async () => (await workspace.versionOn(edge(), 'in')) === '1');
  await eventually(async () => expect(await problemOf('repo-out')).toMatch(/confined-agent:deployer" cannot/));
  expect(await client.get(CONFIG_MAP, { namespace: 'kube-public', name: 'out' })).toBeUndefined();

  const conditions = async () => JSON.stringify((await workspace.get(GIT_REPO, 'repo')).status.conditions);
  await workspace.put(GIT_REPO_RESTRICTION, 'limits', { allowedTargetNamespaces: ['confined'] });
  await eventually(async () => expect(await conditions()).toMatch(/targetNamespace must be set/));
  expect(await workspace.versionOn(edge(), 'in')).toBe('1');
  await workspace.patch(GIT_REPO, 'repo', { spec: { targetNamespace: 'confined' } });
  await eventually(async () => (await workspace.versionOn(edge(), 'out')) === '1');

  await workspace.put(GIT_REPO_RESTRICTION, 'limits', { allowedTargetNamespaceSelector: { matchLabels: { a: 'b' } } });
  await eventually(async () => expect(await problemOf('repo-in')).toMatch(/does not have the labels/));
  await agent.stop();
});
