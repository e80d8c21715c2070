import { CONFIG_MAP, LEASE, NAMESPACE } from '../../api/core.js';
import { clientOf } from '../../sandbox/client.js';
import { OUTCOMES } from '../../sandbox/workload-status.js';
import { eventually, startSandbox, type Sandbox } from '../support/sandbox.js';

let sandbox: Sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({ crds: false, nodes: true, controllerManager: true });
});
afterAll(() => sandbox?.stop());

const named = (name: string) => ({ metadata: { namespace: 'default', name } });

describe('the stand-in for nodes', () => {
  const labels = { app: 'x' };
  const podSpec = (image: string, restartPolicy = 'Always') => ({ restartPolicy, containers: [{ name: 'x', image }] });
  const replicated = (image: string) => ({
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: podSpec(image) },
  });
  const holds = (type: string, status = 'True') => ({
    conditions: expect.arrayContaining([expect.objectContaining({ type, status })]),
  });
  const job = (image: string) => ({ template: { spec: podSpec(image, 'Never') } });
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

  test.each([
    ['Deployment', 'ready', replicated('app:1'), { availableReplicas: 1, ...holds('Available') }],
    ['Deployment', 'failing', replicated('app:broken'), holds('Progressing', 'False')],
    ['StatefulSet', 'ready', replicated('app:1'), { readyReplicas: 1 }],
    ['DaemonSet', 'ready', replicated('app:1'), { numberReady: 1 }],
    ['DaemonSet', 'failing', replicated('app:broken'), { numberUnavailable: 1 }],
    ['Job', 'complete', job('app:1'), holds('Complete')],
    ['Job', 'failed', job('app:broken'), holds('Failed')],
    ['Pod', 'ready', podSpec('app:1'), { phase: 'Running', ...holds('Ready') }],
    ['Pod', 'succeeded', podSpec('app:1', 'Never'), { phase: 'Succeeded' }],
    ['Pod', 'failing', podSpec('app:broken'), holds('Ready', 'False')],
    ['PersistentVolumeClaim', 'bound', claim, { phase: 'Bound' }],
  ])('marks a %s %s', async (kindName, name, spec, status) => {
    const [kind] = OUTCOMES.find(([{ kind }]) => kind === kindName);
    const { metadata } = await sandbox.hub.client.create(kind, { ...named(name), spec });
    await eventually(async () => expect(await sandbox.hub.client.get(kind, metadata)).toMatchObject({ status }));
  });
});

test("the write log holds clients' writes, without Leases or dry runs", async () => {
  const { client, writes } = sandbox.hub;
  const before = (await writes()).length;
  await client.create(LEASE, named('lease'));
  await client.create(CONFIG_MAP, named('dry'), { dryRun: true });
  await client.create(CONFIG_MAP, named('real'));
  await eventually(async () => {
    const latest = (await writes()).slice(before).filter(({ resource }) => /leases|configmaps/.test(resource));
    expect(latest).toMatchObject([{ verb: 'create', resource: 'configmaps', name: 'real', code: 201 }]);
  });
});

test('the fault proxy forwards, refuses, loses replies and falls silent on request', async () => {
  const proxy = await sandbox.startProxy(sandbox.hub);
  const client = clientOf(proxy);
  sandbox.onStop(() => client.close());

  const conflict = proxy.inject({ method: 'POST', path: /configmaps/, reply: 409, times: 1 });
  await expect(client.create(CONFIG_MAP, named('proxied'))).rejects.toMatchObject({ code: 409 });
  proxy.inject({ method: 'POST', reply: 'lose-reply', times: 1 });
  await expect(client.create(CONFIG_MAP, named('proxied'))).rejects.toThrow('does not answer');
  expect(await client.get(CONFIG_MAP, named('proxied').metadata)).toBeDefined();
  expect(conflict.hits).toBe(1);
  expect(proxy.requests.map(({ method }) => method)).toEqual(['POST', 'POST', 'GET']);

  proxy.setMode('silent');
  await expect(client.list(NAMESPACE, { signal: AbortSignal.timeout(200) })).rejects.toThrow('does not answer');
  proxy.setMode('forward');
  await eventually(() => client.list(NAMESPACE));
});

test('an API server and etcd come back at the same address with their data', async () => {
  const { hub, etcd } = sandbox;
  await hub.client.create(CONFIG_MAP, named('kept'));
  await hub.stop();
  await expect(hub.client.list(NAMESPACE)).rejects.toThrow('does not answer');
  await etcd.restart();
  await hub.start();
  expect(await hub.client.get(CONFIG_MAP, named('kept').metadata)).toBeDefined();
});
