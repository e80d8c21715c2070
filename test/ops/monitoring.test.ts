import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CRD, LEASE } from '../../api/core.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { HELM_OP } from '../../api/helm-op.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { packagePath } from '../../api/package.js';
import { parseYaml } from '../../api/yaml.js';
import { startGitServer } from '../../sandbox/git-server.js';
import { freePort } from '../../sandbox/ports.js';
import { stage } from '../rollouts/simulation.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { labelled, Workspace } from '../support/workspace.js';
import { probe, scrape } from './support.js';

const read = (...path: string[]) => readFileSync(packagePath(...path), 'utf8');
let sandbox, ws, port;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  [ws, port] = await Promise.all([Workspace.create(sandbox, 'shop'), freePort()]);
});
afterAll(() => sandbox?.stop());

const untilValues = (name: string, labels: object, values: number[]) =>
  eventually(async () => expect((await scrape(port)).values(name, labels)).toEqual(values));

async function doctor(env = {}) {
  const { exitCode, stdout } = await sandbox.cli(['doctor'], { env });
  return { exitCode, text: stdout };
}

describe('before a worker serves', () => {
  test('doctor names the missing worker and tools, and fails', async () => {
    const { exitCode, text } = await doctor({ PATH: '', FAIRLEAD_TOOLS_DIR: join(sandbox.folder, 'none') });
    expect(text).toMatch(/ok +hub .* runs Kubernetes v1\.\d+.*\nok +CRDs/);
    expect(text).toMatch(/problem +shards +the default shard has no worker; run: fairlead worker/);
    expect(text).toMatch(/problem +Temporal .* lacks the search attribute FairleadKind\n +-> start a worker/);
    expect(text).toMatch(/warning +tools +git is not on PATH[^]*helm is not on PATH.*\n +-> install helm 4/);
    expect(exitCode).toBe(1);
  });

  test('doctor goes on past a hub and a Temporal that do not answer', async () => {
    const env = { KUBECONFIG: join(sandbox.folder, 'none'), TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` };
    const { exitCode, stdout } = await sandbox.cli(['doctor', '-o', 'json'], { env });
    expect(
      JSON.parse(stdout)
        .map(({ check, level }) => `${check} ${level}`)
        .join(),
    ).toBe('hub problem,CRDs skipped,shards skipped,clusters skipped,Temporal problem,tools ok');
    expect(exitCode).toBe(1);
  });

  test('a CRD that lacks a field stops a worker, and doctor says why', async () => {
    const ref = { name: 'schedules.fleet.cattle.io' };
    const path = '/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties';
    const move = (from, to) =>
      ws.client.patch(CRD, ref, [{ op: 'move', from: `${path}/${from}`, path: `${path}/${to}` }], { type: 'json' });
    await move('effect', 'other');
    const [worker, { text }] = await Promise.all([sandbox.cli(['worker']), doctor()]);
    await move('other', 'effect');
    expect(worker).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/lacks spec\.effect; .*fairlead crds/) });
    expect(text).toMatch(/problem +CRDs .*lacks spec\.effect\n +-> .*fairlead crds.*\nskipped +shards/);
  });

  test('a worker refuses to start beside a running Fleet', async () => {
    await sandbox.addNamespace(DEFAULT_SYSTEM_NAMESPACE);
    const metadata = { namespace: DEFAULT_SYSTEM_NAMESPACE, name: 'fleet-gitops-leader-election-shard' };
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    await ws.client.create(LEASE, {
      metadata,
      spec: { holderIdentity: 'gitjob-1', leaseDurationSeconds: 600, renewTime },
    });
    const worker = await sandbox.cli(['worker']);
    await ws.client.delete(LEASE, metadata);
    expect(worker).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/Fleet is running: .*gitjob-1/) });
  });
});

describe('with a worker', () => {
  let worker;
  const rolloutStrategy = { partitions: [stage('canary'), stage('prod', { requireApproval: true })] };
  const PROD = Array.from({ length: 11 }, (_, i) => `prod-${i}`);

  test('it is alive but not ready until it has reached Temporal', async () => {
    sandbox.temporal.process().signal('SIGSTOP');
    worker = await sandbox.startWorker({ args: [`--metrics-port=${port}`], wait: false });
    await worker.until(async () => (await probe(port, '/healthz'))[0] === 200);
    expect(await probe(port, '/readyz')).toEqual([503, 'starting']);
    sandbox.temporal.process().signal('SIGCONT');
    await worker.untilLogged('worker ready');
    expect(await probe(port, '/readyz')).toEqual([200, 'active']);
    expect((await probe(port, '/other'))[0]).toBe(404);
    expect(worker.records()).toHaveLength(worker.lines.length);
    await eventually(async () =>
      expect(await doctor()).toMatchObject({ exitCode: 0, text: expect.stringMatching(/^(ok .*\n){6}$/) }),
    );
  });

  test("metrics follow a rollout under Fleet's names, and count approvals and held removals", async () => {
    await ws.agentClusters(['canary'], { stage: 'canary' });
    await ws.agentClusters(PROD, { stage: 'prod' });
    await ws.put(CLUSTER_GROUP, 'all', { spec: { selector: {} } });
    await ws.bundle('gated', '1', { rolloutStrategy });
    await ws.report('gated', 'canary');
    await untilValues('fairlead_waiting_approvals', {}, [1]);
    const gated = { namespace: 'shop', name: 'gated', shard: 'default' };
    await untilValues('fleet_bundle_ready', gated, [1]);
    await untilValues('fleet_bundle_desired_ready', gated, [12]);
    await untilValues('fleet_cluster_group_cluster_count', { name: 'all' }, [12]);
    await untilValues('fleet_cluster_state', { name: 'prod-0', state: 'WaitCheckIn' }, [1]);

    await ws.bundle('wide', '1', { targets: labelled({ stage: 'prod' }) });
    await ws.untilOn('wide', [...PROD].sort());
    await ws.bundle('wide', '1', { targets: labelled({ stage: 'typo' }) });
    await untilValues('fairlead_held_removals', { name: 'wide' }, [11]);
  });

  test('the alerts, the dashboard and the docs name only metrics that are served, and the runbook has each alert', async () => {
    const git = await startGitServer(join(sandbox.folder, 'git'));
    sandbox.onStop(() => git.stop());
    await ws.put(GIT_REPO, 'missing', { spec: { repo: `${git.url.replace('//', '//user:hunter2@')}/missing.git` } });
    await ws.put(GIT_REPO, 'empty', { spec: { repo: (await git.create('empty')).url } });
    await ws.put(HELM_OP, 'missing', { spec: { helm: { repo: git.url, chart: 'missing', version: '1.x' } } });
    await untilValues('fairlead_source_failing', { name: 'missing' }, [1, 1]);

    const rules = (parseYaml(read('charts/fairlead/alerts.yaml'), 'alerts') as any).groups.flatMap(
      ({ rules }) => rules,
    );
    const { panels, templating } = JSON.parse(read('charts/fairlead/dashboard.json'));
    const queries = [...rules, ...panels.flatMap(({ targets = [] }) => targets)].map(({ expr }) => expr);
    const text = [...queries, JSON.stringify(templating), read('docs/operations.md'), read('docs/runbook.md')].join(
      '\n',
    );
    const named = new Set(text.match(/\b(fairlead|fleet|temporal|process|nodejs)_[a-z0-9_]*[a-z0-9]\b/g));
    // This one is served only on request.
    named.delete('fleet_bundledeployment_state');
    expect(named.size).toBeGreaterThan(20);
    await eventually(async () => {
      const { series } = await scrape(port);
      const served = new Set(series.flatMap(({ name }) => [name, name.replace(/_bucket$/, '')]));
      expect([...named].filter((name) => !served.has(name))).toEqual([]);
      expect(series.filter(({ labels }) => labels.shard !== 'default')).toEqual([]);
      expect([...served]).toEqual(
        expect.arrayContaining(['fleet_gitrepo_ready_clusters', 'fleet_helmop_resources_ready']),
      );
      expect(JSON.stringify(series)).not.toContain('hunter2');
    });
    for (const { alert } of rules) expect(read('docs/runbook.md')).toContain(`### ${alert}\n`);
  });

  test("series grow with objects, not with edits or with a Bundle's clusters, and go with their object", async () => {
    const naming = async (name: string) =>
      (await scrape(port)).series.filter(({ labels }) => Object.values(labels).some((value) => value.includes(name)));
    const labelSets = async (name: string) =>
      (await naming(name)).map((series) => JSON.stringify([series.name, series.labels]).replaceAll(name, ''));
    await ws.bundle('on-one', '1', { targets: labelled({ stage: 'canary' }) });
    for (const version of ['1', '2', '3']) {
      await ws.bundle('on-all', version, {}, { 'fleet.cattle.io/commit': version });
      await ws.untilState('on-all', 'Progressing');
    }
    await eventually(async () => expect(await labelSets('on-all')).toEqual(await labelSets('on-one')));
    expect((await naming('on-all')).length).toBeGreaterThan(10);
    expect((await naming('on-all')).filter(({ name }) => name.startsWith('temporal_'))).toEqual([]);
    await ws.delete(BUNDLE, 'on-one');
    await eventually(async () => expect(await naming('on-one')).toEqual([]));
  });

  test('doctor and the metrics name an unserved shard and clusters that are out of reach', async () => {
    const proxy = await sandbox.startProxy(sandbox.hub, 'reset');
    await sandbox.addCluster('shop', 'far', proxy, { stage: 'far' });
    await ws.bundle('far', '1', { targets: labelled({ stage: 'far' }) });
    await ws.patch(
      CLUSTER,
      'canary',
      { status: { agent: { lastSeen: '2020-01-01T00:00:00Z' } } },
      { subresource: 'status' },
    );
    await ws.bundle('stray', '1', {}, { 'fleet.cattle.io/shard-ref': 'green' });
    for (const name of ['far', 'canary']) await untilValues('fleet_cluster_state', { name, state: 'Offline' }, [1]);
    await untilValues('fairlead_shard_objects', { wanted_shard: 'green' }, [1]);

    const { exitCode, text } = await doctor();
    expect(text).toMatch(
      /problem +shards +shard green has no worker; run: fairlead worker --shard green; waiting: Bundle shop\/stray/,
    );
    expect(text).toMatch(new RegExp(`problem +clusters +shop/far: ${proxy.url} does not answer.*check the cluster`));
    expect(text).toMatch(/problem +clusters +shop\/canary: its agent last checked in at 2020/);
    expect(text).toMatch(/warning +clusters +shop\/prod-0: no agent has checked in yet[^]*and 1 more/);
    expect(exitCode).toBe(1);
  });

  test('a standby is ready, reports on no object, and logs plain text to a terminal', async () => {
    const other = await freePort();
    const env = { NODE_OPTIONS: '--import=data:text/javascript,process.stdout.isTTY=true' };
    const standby = await sandbox.startWorker({ args: [`--metrics-port=${other}`], env, wait: false });
    await standby.untilOutput(/^\d\d:\d\d:\d\d\.\d+ INFO +standing by shard="default" holder="fairlead_/);
    expect(await probe(other, '/readyz')).toEqual([200, 'standby']);
    const { series, values } = await scrape(other);
    expect(values('fairlead_worker_active')).toEqual([0]);
    expect(series.filter(({ labels }) => labels.name)).toEqual([]);
    await standby.stop();
    expect(await standby.exited).toBe(0);
  });

  test('while Temporal is silent a scrape still ends, says so, and fails no probe', async () => {
    sandbox.temporal.process().signal('SIGSTOP');
    // Prometheus gives a scrape this long by default.
    const response = await fetch(`http://127.0.0.1:${port}/metrics`, { signal: AbortSignal.timeout(10_000) });
    expect(await response.text()).toContain('fairlead_temporal_up{shard="default"} 0');
    expect(await probe(port, '/readyz')).toEqual([200, 'active']);
  });
});
