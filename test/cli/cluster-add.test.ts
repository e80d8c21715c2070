import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CLUSTER } from '../../api/cluster.js';
import { NAMESPACE, SECRET, secretText } from '../../api/core.js';
import { KubeClient } from '../../kube/client.js';
import { tenantConnection } from '../../kube/tenant-kubeconfig.js';
import { startSandbox, type Sandbox } from '../support/sandbox.js';

let sandbox: Sandbox;
let file: string;

beforeAll(async () => {
  sandbox = await startSandbox();
  const { url: server, ca, token } = sandbox.hub;
  const users = {
    files: { tokenFile: 'token.txt' },
    other: { token: 'token-of-another-context' },
    plugin: { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'get-token' } },
    lost: { 'client-key': 'missing.key' },
    provider: { 'auth-provider': { name: 'oidc' } },
  };
  const config = {
    'current-context': 'files',
    clusters: [{ name: 'hub', cluster: { server, 'certificate-authority': 'ca.pem' } }],
    users: Object.entries(users).map(([name, user]) => ({ name, user })),
    contexts: Object.keys(users).map((name) => ({ name, context: { cluster: 'hub', user: name } })),
  };
  file = join(sandbox.folder, 'mine.yaml');
  await writeFile(file, stringify(config));
  await writeFile(join(sandbox.folder, 'ca.pem'), ca);
  await writeFile(join(sandbox.folder, 'token.txt'), `${token}\n`);
});
afterAll(() => sandbox?.stop());

const add = (name: string, ...args: string[]) =>
  sandbox.cli(['cluster', 'add', name, '-n', 'stores', '--from-kubeconfig', file, ...args]);
const ref = (name: string) => ({ namespace: 'stores', name });

test('stores one context with its files inline, and can be run again', async () => {
  const { client } = sandbox.hub;
  expect((await add('edge', '-l', 'env=prod,region=eu', '-l', 'tier=')).stdout).toContain(
    'cluster stores/edge created',
  );
  const cluster = (await client.get(CLUSTER, ref('edge')))!;
  const secret = (await client.get(SECRET, ref(cluster.spec!.kubeConfigSecret!)))!;
  expect(secret.metadata.ownerReferences).toMatchObject([{ uid: cluster.metadata.uid }]);
  const stored = secretText(secret, 'value')!;
  expect(stored).not.toContain('another-context');
  const target = new KubeClient(await tenantConnection(stored, 'the Secret'));
  expect(await target.get(NAMESPACE, { name: 'stores' })).toBeDefined();
  await target.close();

  const writes = (await sandbox.hub.writes()).length;
  expect((await add('edge')).stdout).toContain('unchanged');
  expect(await sandbox.hub.writes()).toHaveLength(writes);

  expect((await add('edge', '--from-context', 'other', '-l', 'env=dev')).stdout).toContain('configured');
  expect((await client.get(CLUSTER, ref('edge')))?.metadata.labels).toEqual({ env: 'dev', region: 'eu', tier: '' });
  expect(secretText((await client.get(SECRET, secret.metadata))!, 'value')).toContain('another-context');
});

test('warns that a credential plugin needs the consent of workers', async () => {
  expect(await add('cloud', '--from-context', 'plugin')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('--allow-exec'),
  });
});

test("leaves someone else's Secret alone", async () => {
  await sandbox.addNamespace('stores');
  await sandbox.hub.client.create(SECRET, { metadata: ref('taken-kubeconfig'), stringData: { value: 'theirs' } });
  expect(await add('taken')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('not made by this command'),
  });
  expect(secretText((await sandbox.hub.client.get(SECRET, ref('taken-kubeconfig')))!, 'value')).toBe('theirs');
});

test.each([
  [['Bad_Name'], 'lower-case letters'],
  [['bad', '-l', 'env'], 'key=value'],
  [['bad', '--from-context', 'typo'], 'one of files, other'],
  [['bad', '--from-context', 'lost'], 'cannot read the client-key of'],
  [['bad', '--from-context', 'provider'], 'auth-provider'],
])('%j is refused, and nothing is written', async ([name, ...args], message) => {
  expect(await add(name!, ...args)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
  expect(await sandbox.hub.client.get(SECRET, ref(`${name}-kubeconfig`))).toBeUndefined();
});
