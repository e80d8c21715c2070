import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { CONFIG_MAP, LEASE } from '../../api/core.js';
import { silentLog } from '../../api/log.js';
import { KubeClient } from '../../kube/client.js';
import { Informer } from '../../kube/informer.js';
import { loadKubeconfig } from '../../kube/kubeconfig.js';
import { acquireLease } from '../../kube/lease.js';
import { clientOf } from '../../sandbox/client.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { snapshotEtcd } from './support.js';

let sandbox, client;
const stopped = new AbortController();

beforeAll(async () => {
  sandbox = await startSandbox({ crds: false });
  ({ client } = sandbox.hub);
});
afterAll(() => {
  stopped.abort();
  return sandbox?.stop();
});

const own = (created: KubeClient) => (sandbox.onStop(() => created.close()), created);
const put = (namespace, name, data = {}) => client.apply(CONFIG_MAP, { metadata: { namespace, name }, data });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();

async function proxied() {
  const proxy = await sandbox.startProxy(sandbox.hub);
  return { proxy, through: own(clientOf(proxy)) };
}

/** A server that plays the given replies in turn, for what a real API server does only under stress. */
async function scripted(replies: [code: number, headers?: object][]) {
  const times: number[] = [];
  const server = createServer((_, response) => {
    const [code, headers] = replies[Math.min(times.push(performance.now()), replies.length) - 1];
    response.writeHead(code, { ...headers }).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  sandbox.onStop(async () => server.close().closeAllConnections());
  return {
    times,
    asking: own(clientOf({ ...sandbox.hub, url: `http://127.0.0.1:${(server.address() as any).port}` })),
  };
}

describe('requests', () => {
  test('the pages of a list are one snapshot, though a selector leaves some empty', async () => {
    await sandbox.addNamespace('pages');
    for (const name of 'abcde') await put('pages', name);
    const seen = [];
    for await (const { items } of client.pages(CONFIG_MAP, { namespace: 'pages', pageSize: 2 })) {
      seen.push(namesOf(items).join(''));
      await client.delete(CONFIG_MAP, { namespace: 'pages', name: 'e' });
      await put('pages', 'f');
    }
    expect(seen).toEqual(['ab', 'cd', 'e']);
    const none = { namespace: 'pages', pageSize: 2, labelSelector: 'absent', metadataOnly: true };
    expect(await client.list(CONFIG_MAP, none)).toEqual([]);
  });

  test('a cached list comes in pages too, and outlasts its snapshot', async () => {
    await sandbox.addNamespace('cached');
    for (const name of 'abc') await put('cached', name);
    const scope = { namespace: 'cached', pageSize: 2 };
    await eventually(async () => (await client.list(CONFIG_MAP, { ...scope, cached: true })).length === 3);
    const [cached, exact] = [client.pages(CONFIG_MAP, { ...scope, cached: true }), client.pages(CONFIG_MAP, scope)];
    for (const pages of [cached, exact]) expect(namesOf((await pages.next()).value.items)).toEqual(['a', 'b']);

    const body = JSON.stringify({ revision: (await put('cached', 'd')).metadata.resourceVersion });
    expect((await fetch(`${sandbox.etcd.url}/v3/kv/compaction`, { method: 'POST', body })).status).toBe(200);
    // The API server holds recent snapshots in memory as well.
    await sandbox.hub.restart();
    await expect(exact.next()).rejects.toMatchObject({ code: 410 });
    expect(namesOf((await cached.next()).value.items)).toEqual(['c', 'd']);
  });

  test('Retry-After is waited for, a bare 500 is not retried, and retries end', async () => {
    const patient = await scripted([[429, { 'retry-after': '1' }], [503, { 'retry-after': '0' }], [200]]);
    expect(await patient.asking.request('POST', '/', { body: {} })).toEqual({});
    expect(patient.times[1] - patient.times[0]).toBeGreaterThan(990);

    const broken = await scripted([[500], [200]]);
    await expect(broken.asking.request('POST', '/', { body: {} })).rejects.toMatchObject({ code: 500 });
    const busy = await scripted([[429, { 'retry-after': '0' }]]);
    await expect(busy.asking.request('GET', '/')).rejects.toMatchObject({ code: 429 });
    expect([broken.times.length, busy.times.length]).toEqual([1, 6]);
  });

  test("a kubeconfig's tokenFile is read as kubectl reads it", async () => {
    const kubeconfig = join(sandbox.folder, 'with-token-file');
    await writeFile(join(sandbox.folder, 'token'), `${sandbox.hub.token}\n`);
    await writeFile(kubeconfig, sandbox.hub.kubeconfig.replace(/token: .*/, 'tokenFile: token'));
    const viaFile = own(new KubeClient(await loadKubeconfig({ kubeconfig })));
    expect(await viaFile.list(LEASE, { namespace: 'default' })).toEqual([]);
  });
});

describe('Leases', () => {
  const take = (by, name, durationSeconds, onStandby?) =>
    acquireLease(
      by,
      { namespace: 'default', name },
      { durationSeconds, log: silentLog, signal: stopped.signal, onStandby },
    );

  test('deleting a Lease does not give it two holders', async () => {
    const first = await take(client, 'deleted', 4);
    const second = await take(client, 'deleted', 4, () =>
      client.delete(LEASE, { namespace: 'default', name: 'deleted' }),
    );
    expect([first.held(), second.held()]).toEqual([false, true]);
    await second.release();
  });

  test('a holder that the hub stops answering learns of its loss before a standby takes over', async () => {
    const { proxy, through } = await proxied();
    const order = [];
    const first = await take(through, 'silent', 4);
    void first.lost.then((cause) => order.push(cause));
    proxy.setMode('silent');
    const second = await take(client, 'silent', 4);
    expect(order).toEqual(['it could not be renewed in time']);
    expect((await client.get(LEASE, { namespace: 'default', name: 'silent' })).spec.leaseTransitions).toBe(1);
    await second.release();
  });
});

describe('watch caches', () => {
  async function cacheOf(namespace: string) {
    const { proxy, through } = await proxied();
    await sandbox.addNamespace(namespace);
    await put(namespace, 'old');
    const cache = new Informer(through, CONFIG_MAP, { namespace, signal: stopped.signal });
    await cache.ready();
    const fullLists = () => proxy.requests.filter(({ path }) => path.includes('limit=500')).length;
    const untilHolds = (names) => eventually(() => expect(namesOf(cache.list())).toEqual(names));
    return { proxy, cache, fullLists, untilHolds };
  }

  test('a dropped watch resumes without a list, and an expired one lists again', async () => {
    const { proxy, cache, fullLists, untilHolds } = await cacheOf('expiry');
    proxy.setMode('reset');
    await eventually(() => !!cache.error);
    await put('expiry', 'missed');
    proxy.setMode('forward');
    await untilHolds(['missed', 'old']);
    expect(fullLists()).toBe(1);

    // A restarted API server remembers no events from before.
    proxy.setMode('reset');
    await client.delete(CONFIG_MAP, { namespace: 'expiry', name: 'old' });
    await sandbox.hub.restart();
    proxy.setMode('forward');
    await untilHolds(['missed']);
    expect(fullLists()).toBe(2);
    cache.stop();
  });

  test('a cache follows a server back to a restored backup', async () => {
    const { proxy, untilHolds } = await cacheOf('restore');
    const restore = await snapshotEtcd(sandbox);
    for (let edit = 0; edit < 150; edit++) await put('restore', 'old', { edit: `${edit}` });
    await put('restore', 'lost');
    await untilHolds(['lost', 'old']);

    proxy.setMode('reset');
    await restore();
    proxy.setMode('forward');
    await eventually(() => put('restore', 'new'));
    await untilHolds(['new', 'old']);
  });
});
