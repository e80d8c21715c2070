import { mkdir, readdir, readFile, readlink } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { BUNDLE } from '../../api/bundle.js';
import { CRD, NAMESPACE } from '../../api/core.js';
import { crds } from '../../api/crds.js';
import { defineKind } from '../../api/object.js';
import { packagePath, VERSION } from '../../api/package.js';
import { CLUSTER_ROLE, ROLE } from '../../api/rbac.js';
import { parseDocuments, parseYaml } from '../../api/yaml.js';
import { freePort } from '../../sandbox/ports.js';
import { kubeconfigOfAccount } from '../../sandbox/worker-account.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { temporalClient, Workspace } from '../support/workspace.js';
import { probe, scrape } from './support.js';

const CHART = packagePath('charts', 'fairlead');
const IMAGE = 'registry.example.com/fairlead';
/** Not the default, to show that nothing assumes it. */
const SYSTEM = 'fairlead-system';
const DEPLOYMENT = defineKind<any>('apps/v1', 'Deployment', 'deployments');
const POD = defineKind<any>('v1', 'Pod', 'pods');
const BUDGET = defineKind<any>('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets');

let sandbox, client;

function helm(verb: string[], values: object = {}) {
  const input = JSON.stringify({ image: { repository: IMAGE }, ...values });
  return execa('helm', [...verb, 'fairlead', CHART, `--namespace=${SYSTEM}`, '--values=-'], {
    input,
    env: sandbox.env,
  });
}
const objectsOf = (text: string): any[] => [...parseDocuments(text, 'the output')].map(({ value }) => value);
const rendered = async (values: object) =>
  objectsOf((await helm(['template'], { crds: { install: false }, ...values })).stdout);
const installed = (kind, name: string) => client.get(kind, { namespace: SYSTEM, name });

/** The namespace enforces the restricted Pod Security Standard, so this throws if the pod falls short of it. */
const admit = ({ spec: { template } }) =>
  client.create(POD, { metadata: { namespace: SYSTEM, name: 'trial' }, spec: template.spec }, { dryRun: true });

beforeAll(async () => {
  sandbox = await startSandbox({ crds: false, controllerManager: 'hub' });
  ({ client } = sandbox.hub);
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await client.create(NAMESPACE, { metadata: { name: SYSTEM, labels } });
  await helm(['install'], { shards: [{ id: 'blue', replicas: 3 }], webhook: { enabled: true } });
});
afterAll(() => sandbox?.stop());

describe('the installed chart', () => {
  test('has a restricted Deployment with a standby, and a disruption budget, for each shard', async () => {
    for (const [name, shard, replicas] of [
      ['fairlead', '', 2],
      ['fairlead-blue', 'blue', 3],
    ] as const) {
      const deployment = await installed(DEPLOYMENT, name);
      expect(deployment.spec.replicas).toBe(replicas);
      expect(deployment.spec.template.spec.containers[0]).toMatchObject({
        image: `${IMAGE}:${VERSION}`,
        args: expect.arrayContaining([`--shard=${shard}`]),
        securityContext: { readOnlyRootFilesystem: true },
      });
      await admit(deployment);
      expect((await installed(BUDGET, name)).spec).toMatchObject({
        maxUnavailable: 1,
        selector: deployment.spec.selector,
      });
    }
    const lax = { containers: [{ name: 'lax', image: IMAGE }] };
    await expect(admit({ spec: { template: { spec: lax } } })).rejects.toThrow(/PodSecurity/);
  });

  test('grants just the rights that the end-to-end tests run with, and no wildcard', async () => {
    const rights: any = parseYaml(await readFile(join(CHART, 'rbac.yaml'), 'utf8'), 'rbac.yaml');
    expect((await client.get(CLUSTER_ROLE, { name: 'fairlead' })).rules).toEqual(rights.clusterWide);
    expect((await installed(ROLE, 'fairlead')).rules).toEqual(rights.systemNamespace);
    expect(JSON.stringify(rights)).not.toMatch(/"(\*|escalate|bind|impersonate)"/);
  });
});

describe("a worker with the pod's arguments, environment and account", () => {
  let worker, start, ws, home, container, ports;

  const childrenOf = async ({ pid }) =>
    (await execa('pgrep', ['-P', `${pid}`, 'temporal'])).stdout.split('\n').map(Number);
  async function runId() {
    const address = `127.0.0.1:${ports.temporal}`;
    const temporal = await temporalClient({ temporal: { address }, onStop: (end) => sandbox.onStop(end) } as any);
    return (await temporal.workflow.getHandle(ws.workflowId('app')).describe()).runId;
  }
  async function deploy(version: string) {
    await ws.bundle('app', version);
    await eventually(async () => expect(await ws.versionOn(sandbox.hub, 'app')).toBe(version), 90_000);
  }

  beforeAll(async () => {
    [container] = (await installed(DEPLOYMENT, 'fairlead')).spec.template.spec.containers;
    ports = { metrics: await freePort(), webhook: await freePort(), temporal: await freePort(), ui: await freePort() };
    const moved = Object.entries(ports).map(([name, port]) => `--${name}-port=${port}`);
    await mkdir((home = join(sandbox.folder, 'home')));
    const env = {
      ...Object.fromEntries(container.env.map(({ name, value }) => [name, value])),
      KUBECONFIG: await kubeconfigOfAccount(sandbox.hub, { namespace: SYSTEM, name: 'fairlead' }),
      FAIRLEAD_DATA_DIR: join(sandbox.folder, 'data'),
      FAIRLEAD_TOOLS_DIR: join(home, 'tools'),
      HOME: home,
    };
    start = async () => {
      worker = sandbox.spawn([...container.args, ...moved, '--bind-address=127.0.0.1'], { env });
      await worker.untilLogged('worker ready');
    };
    await start();
    ws = await Workspace.create(sandbox, 'shop');
    await sandbox.addCluster('shop', 'local', sandbox.hub);
  });

  test("deploys, answers the pod's probes, and writes nothing in its home folder", async () => {
    await deploy('1');
    for (const { httpGet } of [container.readinessProbe, container.livenessProbe])
      expect(await probe(ports[httpGet.port], httpGet.path)).toEqual([200, 'active']);
    expect(await readdir(home)).toEqual([]);
  });

  (process.platform === 'linux' ? test : test.skip)('has its embedded Temporal listen on loopback alone', async () => {
    const [pid] = await childrenOf(worker);
    const files = await readdir(`/proc/${pid}/fd`);
    const sockets = await Promise.all(files.map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => '')));
    const tables = await Promise.all(
      ['tcp', 'tcp6'].map((name) => readFile(`/proc/${pid}/net/${name}`, 'utf8').catch(() => '')),
    );
    const listening = tables
      .flatMap((text) => text.split('\n').map((line) => line.trim().split(/\s+/)))
      .filter((row) => row[3] === '0A' && sockets.includes(`socket:[${row[9]}]`));
    expect(new Set(listening.map(([, address]) => address.split(':')[0]))).toEqual(new Set(['0100007F']));
  });

  test('keeps its workflows through a crash of the embedded Temporal, and through its own restart', async () => {
    const before = await runId();
    process.kill((await childrenOf(worker))[0], 'SIGKILL');
    await worker.untilLogged('the embedded Temporal ended; starting it again');
    await deploy('2');
    expect((await scrape(ports.metrics)).values('fairlead_temporal_up')).toEqual([1]);

    await worker.stop();
    await start();
    await deploy('3');
    expect(await runId()).toBe(before);
  });

  test("installs agents from the chart's image, and rolls an upgrade of the chart out to them", async () => {
    const env = { FAIRLEAD_SYSTEM_NAMESPACE: SYSTEM };
    const { stdout, stderr } = await sandbox.cli(['cluster', 'token', 'edge', '-n', 'shop'], { env });
    expect(stderr).not.toMatch(/warning|error/);
    const agent = objectsOf(stdout).find(({ kind }) => kind === 'Deployment');
    expect(agent.spec.template.spec.containers[0].image).toBe(`${IMAGE}:${VERSION}`);
    await admit(agent);

    await helm(['upgrade'], { image: { repository: IMAGE, tag: 'next' } });
    await eventually(async () =>
      expect((await ws.get(BUNDLE, 'fleet-agent-edge')).spec.resources[0].content).toContain(`${IMAGE}:next`),
    );
    expect(await installed(DEPLOYMENT, 'fairlead-blue')).toBeUndefined();
  });
});

describe('values', () => {
  test('point the workers at an external Temporal, with each file where its variable says', async () => {
    const tls = { serverName: 'temporal.example.com', caSecret: 'ca', clientCertSecret: 'client' };
    const objects = await rendered({
      temporal: { address: 'temporal:7233', namespace: 'hub', apiKeySecret: 'key', tls },
    });
    const deployment = objects.find(({ kind }) => kind === 'Deployment');
    const {
      containers: [{ env, args, volumeMounts }],
      volumes,
    } = deployment.spec.template.spec;
    const secretAt = (path: string) => {
      const { name, mountPath } = volumeMounts.find(({ mountPath }) => path.startsWith(`${mountPath}/`));
      return volumes.find((volume) => volume.name === name).secret.secretName + path.slice(mountPath.length);
    };
    const given = env.map(({ name, value, valueFrom }) => [
      name,
      name.endsWith('_PATH') ? secretAt(value) : (value ?? valueFrom),
    ]);
    expect(Object.fromEntries(given)).toMatchObject({
      TEMPORAL_ADDRESS: 'temporal:7233',
      TEMPORAL_NAMESPACE: 'hub',
      TEMPORAL_API_KEY: { secretKeyRef: { name: 'key', key: 'apiKey' } },
      TEMPORAL_TLS_SERVER_NAME: 'temporal.example.com',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'ca/ca.crt',
      TEMPORAL_TLS_CLIENT_CERT_PATH: 'client/tls.crt',
      TEMPORAL_TLS_CLIENT_KEY_PATH: 'client/tls.key',
    });
    expect(args.join()).not.toMatch(/temporal-port|ui-port/);
    await admit(deployment);
  });

  test("add monitoring and a claim, stop one shard, and leave Fleet's settings alone", async () => {
    const objects = await rendered({
      monitoring: { podMonitor: true, alerts: true, dashboard: true },
      storage: { storageClassName: 'fast' },
      agent: { enabled: false },
      shards: [{ id: 'idle', replicas: 0 }],
    });
    const all = (wanted: string) => objects.filter(({ kind }) => kind === wanted);
    expect(all('PodMonitor')).toHaveLength(1);
    expect(all('PrometheusRule')[0].spec).toEqual(
      parseYaml(await readFile(join(CHART, 'alerts.yaml'), 'utf8'), 'alerts'),
    );
    expect(all('ConfigMap').map(({ data }) => JSON.parse(data['fairlead.json']).title)).toEqual(['Fairlead']);
    expect(all('Deployment').map(({ spec }) => spec.replicas)).toEqual([2, 0]);
    const { spec } = await admit(all('Deployment')[0]);
    expect(spec.volumes[0].ephemeral.volumeClaimTemplate.spec.storageClassName).toBe('fast');
  });

  test.each([
    [{ image: {} }, /set image\.repository/],
    [{ temporal: { apiKeySecret: 'key' } }, /set temporal\.address too/],
    [{ shards: [{ id: 'Blue' }] }, /shards\/0\/id/],
    [{ workers: {} }, /workers/],
  ])('%j are refused', (values, message) => expect(rendered(values)).rejects.toThrow(message));
});

test('uninstalling keeps the CRDs, and so every Bundle and what it deployed', async () => {
  await execa('helm', ['uninstall', 'fairlead', `--namespace=${SYSTEM}`], { env: sandbox.env });
  expect(await installed(DEPLOYMENT, 'fairlead')).toBeUndefined();
  const kept = await client.list(CRD, { metadataOnly: true });
  expect(kept.filter(({ metadata }) => !metadata.deletionTimestamp)).toHaveLength(crds().length);
});
