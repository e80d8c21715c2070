import { setMaxListeners } from 'node:events';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER } from '../../api/cluster.js';
import { findCondition, timestamp } from '../../api/conditions.js';
import { CONTENT } from '../../api/content.js';
import { CONFIG_MAP, NAMESPACE } from '../../api/core.js';
import { ANNOTATION, FINALIZER, LABEL } from '../../api/keys.js';
import { silentLog } from '../../api/log.js';
import { clusterNamespaceName } from '../../api/names.js';
import { CLUSTER_REGISTRATION } from '../../api/registration.js';
import { Hub } from '../../hub/hub.js';
import { startUpkeep, type UpkeepOptions } from '../../hub/upkeep.js';
import type { KubeClient } from '../../kube/client.js';
import { clientOf } from '../../sandbox/client.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';

let sandbox: Sandbox;
let client: KubeClient;
let namespace: string;
let count = 0;
const stops: (() => Promise<void>)[] = [];

beforeAll(async () => {
  sandbox = await startSandbox();
  client = sandbox.hub.client;
});
afterAll(() => sandbox?.stop());
beforeEach(() => sandbox.addNamespace((namespace = `ws-${++count}`)));
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

/** One shard's upkeep, behind a proxy that can refuse its requests. */
async function startShard({ shard = '', ...options }: UpkeepOptions & { shard?: string } = {}) {
  const proxy = await sandbox.startProxy(sandbox.hub);
  const stopped = new AbortController();
  setMaxListeners(0, stopped.signal);
  const hub = new Hub({
    client: clientOf(proxy),
    shard,
    systemNamespace: namespace,
    log: silentLog,
    signal: stopped.signal,
  });
  stops.push(async () => {
    stopped.abort();
    await hub.client.close();
  });
  await hub.sync();
  startUpkeep(hub, options);
  const writes = (path: string) =>
    proxy.requests.filter((request) => request.method !== 'GET' && request.path.includes(path));
  return { hub, proxy, writes };
}

const ref = (name: string) => ({ namespace, name });
const home = (cluster: string) => clusterNamespaceName(namespace, cluster);
const getCluster = async (name: string) => (await client.get(CLUSTER, ref(name)))!;
const condition = (object: any, type: string) => findCondition(object?.status?.conditions, type);
const setStatus = (kind: any, target: any, status: object) =>
  client.patch(kind, target, { status }, { subresource: 'status' });
const DIRECT = { kubeConfigSecret: 'credentials' };
const READY = {
  appliedDeploymentID: 's-a:1',
  ready: true,
  nonModified: true,
  resourceCounts: { desiredReady: 2, ready: 2 },
};

const createCluster = (name: string, spec: object = DIRECT, labels = {}) =>
  client.create(CLUSTER, { metadata: { ...ref(name), labels }, spec });

async function addCluster(name: string, spec?: object, labels?: object) {
  await createCluster(name, spec, labels);
  await eventually(async () => expect((await getCluster(name)).status?.namespace).toBe(home(name)));
}

async function addDeployment(cluster: string, name: string, status?: object, { labels = {}, spec = {} } = {}) {
  const metadata = { namespace: home(cluster), name, labels, finalizers: [FINALIZER.bundleDeployment] };
  await client.create(BUNDLE_DEPLOYMENT, {
    metadata,
    spec: { deploymentID: 's-a:1', stagedDeploymentID: 's-a:1', ...spec },
  });
  if (status) await setStatus(BUNDLE_DEPLOYMENT, metadata, status);
  return { namespace: metadata.namespace, name };
}

const untilCluster = (name: string, status: object) =>
  eventually(async () => expect((await getCluster(name)).status).toMatchObject(status));

describe('a new Cluster', () => {
  test('is set up in three writes, and a restart adds none', async () => {
    const first = await startShard();
    await addCluster('edge');
    const cluster = await getCluster('edge');
    expect(cluster.metadata).toMatchObject({
      finalizers: [FINALIZER.cluster],
      annotations: { [ANNOTATION.delivery]: 'Direct' },
    });
    expect(cluster.status?.display).toEqual({ readyBundles: '0/0' });
    expect((await client.get(NAMESPACE, { name: home('edge') }))?.metadata).toMatchObject({
      labels: { [LABEL.managed]: 'true' },
      annotations: { [ANNOTATION.cluster]: 'edge', [ANNOTATION.clusterNamespace]: namespace },
    });
    await stops.pop()!();
    expect(first.writes('')).toHaveLength(3);

    const second = await startShard();
    await addCluster('later');
    await addDeployment('later', 'web', READY);
    await untilCluster('later', { display: { readyBundles: '1/1' } });
    expect(second.writes('edge')).toEqual([]);
  });

  test('is left to its agent if there is any trace of one, and the choice then stays', async () => {
    await createCluster('pulls', {});
    await createCluster('imported');
    await setStatus(CLUSTER, ref('imported'), { agentDeployedGeneration: 0 });
    await createCluster('bundled');
    await client.create(BUNDLE, { metadata: ref('fleet-agent-bundled') });
    await createCluster('registered', { ...DIRECT, clientID: 'one' });
    await client.create(CLUSTER_REGISTRATION, { metadata: ref('request'), spec: { clientID: 'one' } });
    await createCluster('fresh', { ...DIRECT, clientID: 'two' });
    await startShard();
    const modes = async () =>
      Object.fromEntries(
        (await client.list(CLUSTER, { namespace })).map(({ metadata }) => [
          metadata.name,
          metadata.annotations?.[ANNOTATION.delivery],
        ]),
      );
    const expected = { pulls: 'Agent', imported: 'Agent', bundled: 'Agent', registered: 'Agent', fresh: 'Direct' };
    await eventually(async () => expect(await modes()).toEqual(expected));
    await untilCluster('pulls', { display: { state: 'WaitCheckIn' } });

    await setStatus(CLUSTER, ref('fresh'), { agentDeployedGeneration: 0, namespace: 'kube-system' });
    await untilCluster('fresh', { namespace: home('fresh'), agentDeployedGeneration: 0 });
    expect(await modes()).toEqual(expected);
  });

  test('says why its namespace cannot be made, and recovers', async () => {
    const { proxy } = await startShard();
    const fault = proxy.inject({ method: 'POST', path: /^\/api\/v1\/namespaces\?/, reply: 403 });
    await addCluster('edge');
    expect(condition(await getCluster('edge'), 'Processed')).toMatchObject({
      status: 'False',
      message: expect.stringContaining("cannot set up the cluster's namespace"),
    });
    fault.remove();
    await eventually(async () => expect(condition(await getCluster('edge'), 'Ready')?.status).toBe('True'));
  });

  test('never takes or deletes the namespace of another whose long name was cut the same', async () => {
    const seen = new Map<string, string>();
    let [first, second] = ['', ''];
    for (let index = 0; !first; index++) {
      second = `${'a'.repeat(50)}-${index}`;
      first = seen.get(home(second)) ?? '';
      seen.set(home(second), second);
    }
    const { hub } = await startShard();
    await addCluster(first);
    await addCluster(second);
    expect(condition(await getCluster(second), 'Ready')?.message).toContain(
      `already belongs to Cluster ${namespace}/${first}`,
    );
    expect(hub.members.get(namespace, second)).toMatchObject({ namespace: undefined, hasNamespace: false });
    await addDeployment(first, 'web', READY);
    await untilCluster(first, { display: { readyBundles: '1/1' } });
    await client.delete(CLUSTER, ref(second));
    await eventually(async () => !(await getCluster(second)));
    expect((await client.get(NAMESPACE, { name: home(first) }))?.metadata.deletionTimestamp).toBeUndefined();
  });

  test('keeps the namespace that another manager gives it', async () => {
    await startShard();
    await createCluster('edge', {}, { [LABEL.clusterManagement]: 'other' });
    await setStatus(CLUSTER, ref('edge'), { namespace });
    await client.create(BUNDLE_DEPLOYMENT, { metadata: ref('web'), spec: { deploymentID: 's-a:1' } });
    await untilCluster('edge', { namespace, summary: { waitApplied: 1 } });
    expect(await client.get(NAMESPACE, { name: home('edge') })).toBeUndefined();
    await client.delete(CLUSTER, ref('edge'));
    await eventually(async () => !(await getCluster('edge')));
    expect((await client.get(NAMESPACE, { name: namespace }))?.metadata.deletionTimestamp).toBeUndefined();
  });
});

describe('status', () => {
  test("is written by the Cluster's shard over all shards, through conflicts, and beside other writers", async () => {
    const [east, standard] = await Promise.all([startShard({ shard: 'east' }), startShard()]);
    await addCluster('edge', DIRECT, { [LABEL.shard]: 'east' });
    const audited = { type: 'Audited', status: 'True' };
    const foreign = { metadata: ref('edge'), status: { scheduled: true, conditions: [audited] } };
    await client.apply(CLUSTER, foreign, { subresource: 'status', fieldManager: 'auditor' });
    const fault = east.proxy.inject({ method: 'PATCH', path: /clusters\/edge\/status/, reply: 409, times: 3 });

    const labels = { [LABEL.repoName]: 'shop', [LABEL.bundleNamespace]: namespace };
    await addDeployment('edge', 'db', READY, { labels });
    const web = await addDeployment(
      'edge',
      'web',
      { ...READY, nonModified: false },
      { labels: { ...labels, [LABEL.shard]: 'west' } },
    );
    await untilCluster('edge', {
      display: { readyBundles: '1/2', state: 'Modified' },
      resourceCounts: { desiredReady: 4 },
      desiredReadyGitRepos: 1,
      readyGitRepos: 0,
    });
    await setStatus(BUNDLE_DEPLOYMENT, web, { nonModified: true });
    await untilCluster('edge', { readyGitRepos: 1, scheduled: true, conditions: expect.arrayContaining([audited]) });
    expect(fault.hits).toBe(3);
    expect(standard.writes(`${namespace}/clusters/`)).toEqual([]);

    await setStatus(BUNDLE_DEPLOYMENT, web, { conditions: [{ type: 'Reachable', status: 'False' }] });
    await untilCluster('edge', { display: { readyBundles: '1/2', state: 'Offline' }, readyGitRepos: 0 });
  });

  test('a silent agent turns offline with no event, and comes back with its next check-in', async () => {
    await client.create(CONFIG_MAP, {
      metadata: ref('fleet-controller'),
      data: { config: 'agentCheckinInterval: 1m' },
    });
    await startShard();
    await addCluster('edge', {});
    await addDeployment('edge', 'web', READY);
    await setStatus(CLUSTER, ref('edge'), { agent: { lastSeen: timestamp(Date.now() - 3 * 60_000 + 2000) } });
    await untilCluster('edge', {
      display: { readyBundles: '0/1', state: 'Offline' },
      resourceCounts: { ready: 0, unknown: 2 },
    });
    expect(condition(await getCluster('edge'), 'Ready')).toMatchObject({ status: 'False', reason: 'Offline' });
    await setStatus(CLUSTER, ref('edge'), { agent: { lastSeen: timestamp() } });
    await eventually(async () => expect((await getCluster('edge')).status?.display).toEqual({ readyBundles: '1/1' }));
  });

  test("an agent's BundleDeployment gets its display once the agent has reported", async () => {
    const { writes } = await startShard();
    await Promise.all([addCluster('pulls', {}), addCluster('direct')]);
    await addDeployment('direct', 'pushed', READY);
    await addDeployment('pulls', 'unreported');
    const web = await addDeployment('pulls', 'web', { ...READY, conditions: [{ type: 'Deployed', status: 'True' }] });
    const display = async () => (await client.get(BUNDLE_DEPLOYMENT, web))?.status?.display;
    await eventually(async () => expect(await display()).toEqual({ deployed: 'True', state: 'Ready' }));
    await client.patch(BUNDLE_DEPLOYMENT, web, { spec: { deploymentID: 's-a:2' } });
    await eventually(async () => expect((await display())?.state).toBe('WaitApplied'));
    expect([...writes('/pushed'), ...writes('/unreported')]).toEqual([]);
  });

  test('a group follows its members, their labels and its own selector', async () => {
    await startShard();
    const production = { env: 'prod' };
    await Promise.all([addCluster('a', DIRECT, production), addCluster('b', DIRECT, production), addCluster('c')]);
    await client.create(CLUSTER_GROUP, { metadata: ref('group'), spec: { selector: { matchLabels: production } } });
    const untilGroup = (status: object) =>
      eventually(async () => expect((await client.get(CLUSTER_GROUP, ref('group')))?.status).toMatchObject(status));
    const select = (selector: object) => client.patch(CLUSTER_GROUP, ref('group'), { spec: { selector } });

    await Promise.all([addDeployment('a', 'web', READY), addDeployment('b', 'web')]);
    await untilGroup({
      display: { readyClusters: '1/2 (b)', readyBundles: '1/2', state: 'WaitApplied' },
      nonReadyClusters: ['b'],
    });
    await client.patch(CLUSTER, ref('b'), { metadata: { labels: { env: 'dev' } } });
    await untilGroup({ display: { readyClusters: '1/1' }, nonReadyClusterCount: 0 });
    await select({ matchLabels: null });
    await untilGroup({ clusterCount: 3 });
    await select({ matchExpressions: [{ key: 'env', operator: 'Is' }] });
    const invalid = expect.objectContaining({
      type: 'Ready',
      status: 'False',
      message: expect.stringContaining('"Is" is not an operator'),
    });
    await untilGroup({ conditions: expect.arrayContaining([invalid]) });
  });
});

describe('deletion', () => {
  const terminating = async (cluster: string) =>
    Boolean((await client.get(NAMESPACE, { name: home(cluster) }))?.metadata.deletionTimestamp);

  test('the hooks must succeed before the namespace goes, and no BundleDeployment asks for an uninstall', async () => {
    const calls: [string, boolean][] = [];
    const hook = async (_: Hub, { name }: { name: string }, clusterNamespace: string) => {
      if (calls.push([clusterNamespace, await terminating(name)]) < 2) throw new Error('not yet');
    };
    await startShard({ deletionHooks: [hook] });
    await addCluster('edge');
    const web = await addDeployment('edge', 'web', READY);
    await client.delete(CLUSTER, ref('edge'));
    await eventually(async () => !(await getCluster('edge')));
    expect(calls.slice(0, 2)).toEqual([
      [home('edge'), false],
      [home('edge'), false],
    ]);
    expect(await terminating('edge')).toBe(true);
    expect((await client.get(BUNDLE_DEPLOYMENT, web))?.metadata.finalizers).toBeUndefined();

    await addCluster('edge');
    expect(condition(await getCluster('edge'), 'Processed')?.message).toContain('is being deleted');
  });

  test('a namespace whose Cluster is gone is swept, but not one that merely carries the marks', async () => {
    const marks = {
      labels: { [LABEL.managed]: 'true' },
      annotations: { [ANNOTATION.clusterNamespace]: namespace, [ANNOTATION.cluster]: 'gone' },
    };
    await client.create(NAMESPACE, { metadata: { name: 'a-lookalike', ...marks } });
    await client.create(NAMESPACE, { metadata: { name: home('gone'), ...marks } });
    await startShard({ graceMs: 100 });
    await addCluster('alive');
    await eventually(() => terminating('gone'));
    expect(await terminating('alive')).toBe(false);
    expect((await client.get(NAMESPACE, { name: 'a-lookalike' }))?.metadata.deletionTimestamp).toBeUndefined();
  });

  test('Content goes only when nothing names it, and never while that cannot be checked', async () => {
    const digest = 'c'.repeat(64);
    const kept = [`s-${digest}`.slice(0, 63), 's-good', 's-history', 's-live', 's-rollout', 's-staged'];
    const revision = (content: string) => ({ number: 1, revision: 'r', content });
    const entry = (content: string) => ({ ...revision(content), phase: 'Complete', startedAt: timestamp() });
    await client.create(BUNDLE, { metadata: { ...ref('shop'), labels: { [LABEL.shard]: 'west' } } });
    await setStatus(BUNDLE, ref('shop'), {
      resourcesSha256Sum: digest,
      lastGood: revision('s-good'),
      history: [entry('s-history')],
      rollout: { ...entry('s-rollout'), bundleUID: 'u' },
    });
    const { proxy } = await startShard({ graceMs: 100 });
    const fault = proxy.inject({ method: 'GET', path: /\/bundledeployments\?.*limit=/, reply: 403 });
    await addCluster('edge');
    const web = await addDeployment('edge', 'web', undefined, {
      spec: { deploymentID: 's-live:1', stagedDeploymentID: 's-staged:1' },
    });
    for (const name of [...kept, 's-unused']) await client.create(CONTENT, { metadata: { name } });
    const names = async () => (await client.list(CONTENT)).map(({ metadata }) => metadata.name);
    const references = async (name: string) => (await client.get(CONTENT, { name }))?.status?.referenceCount;

    const hits = fault.hits;
    await eventually(() => fault.hits > hits + 2);
    expect(await names()).toContain('s-unused');
    fault.remove();
    await eventually(async () => expect(await names()).toEqual(kept));
    await eventually(async () => expect([await references('s-live'), await references('s-staged')]).toEqual([1, 1]));

    await client.patch(BUNDLE_DEPLOYMENT, web, { spec: { deploymentID: 's-staged:1' } });
    await eventually(async () => expect(await names()).toEqual(kept.filter((name) => name !== 's-live')));
  });
});
