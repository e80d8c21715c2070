import { createHmac, randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, SECRET, secretData } from '../../api/core.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { HELM_OP } from '../../api/helm-op.js';
import { IMAGE_SCAN } from '../../api/image-scan.js';
import { GIT_REPO_RESTRICTION, POLICY } from '../../api/tenant-policy.js';
import type { FaultProxy } from '../../sandbox/fault-proxy.js';
import { startGitServer, type GitServer } from '../../sandbox/git-server.js';
import { freePort } from '../../sandbox/ports.js';
import { configMap, folderOf } from '../scan/folder.js';
import { chartFiles, LOGIN, startChartServer, type ChartServer } from '../support/chart-server.js';
import { eventually, startSandbox, type FairleadProcess, type Sandbox } from '../support/sandbox.js';
import { EVERY_CLUSTER, labelled, temporalClient, Workspace } from '../support/workspace.js';
import { startSshServer } from './ssh-server.js';

let sandbox: Sandbox;
let git: GitServer;
let charts: ChartServer;
let worker: FairleadProcess;
let port: number;
/** The worker reaches the hub through this. */
let proxy: FaultProxy;

async function startWorker() {
  worker = await sandbox.startWorker({ args: ['--webhook-port', String(port)], through: proxy });
}

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  [git, charts, port] = await Promise.all([
    startGitServer(join(sandbox.folder, 'git')),
    startChartServer(),
    freePort(),
  ]);
  proxy = await sandbox.startProxy(sandbox.hub);
  await startWorker();
});
afterEach(() => (git.intercept = undefined));
afterAll(() => Promise.all([charts?.stop(), git?.stop(), sandbox?.stop()]));

/** A workspace whose one cluster is the hub itself, and a repository of the same name. */
async function setUp(name: string) {
  const space = await Workspace.create(sandbox, name);
  await sandbox.addCluster(name, 'only', sandbox.hub, { env: 'a' });
  const repository = await git.create(name);
  const until = (kind, source: string, status: object, condition: object = { type: 'Ready', status: 'True' }) =>
    eventually(async () => {
      const found = await space.get(kind, source);
      expect(found.status).toMatchObject({ ...status, observedGeneration: found.metadata.generation });
      expect(found.status.conditions).toContainEqual(expect.objectContaining(condition));
      return found.status;
    });
  return {
    space,
    repository,
    until,
    follow: (spec: object = {}, source = name) =>
      space.put(GIT_REPO, source, {
        spec: { repo: repository.url, pollingInterval: '1s', targetNamespace: name, targets: EVERY_CLUSTER, ...spec },
      }),
    ready: (commit: string, source = name) => until(GIT_REPO, source, { commit }),
    stalled: (message: RegExp, source = name) =>
      until(GIT_REPO, source, {}, { type: 'Stalled', status: 'True', message: expect.stringMatching(message) }),
    bundles: async () => (await space.client.list(BUNDLE, { namespace: name })).map(({ metadata }) => metadata.name),
    object: (object: string) => space.get(CONFIG_MAP, object),
  };
}

const apps = (...names: string[]) =>
  Object.fromEntries(
    names.flatMap((name) => [
      [`${name}/fleet.yaml`, ''],
      [`${name}/map.yaml`, configMap(name)],
    ]),
  );
const secret = (texts: Record<string, string>) => ({ data: secretData(texts) });

describe('GitRepo', () => {
  test('deploys the default branch, rewrites only what a commit changes, follows a force-push and cleans up', async () => {
    const { space, repository, follow, ready, bundles, object } = await setUp('life');
    const first = await repository.commit({ ...apps('a', 'b'), 'b/fleet.yaml': 'pasued: true' });
    await follow();
    expect(await ready(first)).toMatchObject({
      pollingCommit: first,
      gitJobStatus: 'Current',
      readyClusters: 1,
      desiredReadyClusters: 1,
      display: { readyBundleDeployments: '2/2' },
      resourceCounts: { ready: 2 },
      resources: [
        { id: 'life/a', type: 'configmap', state: 'Ready', perClusterState: { ready: ['life/only'] } },
        { id: 'life/b' },
      ],
      warnings: [expect.stringContaining('b/fleet.yaml:1: unknown key "pasued"')],
    });

    const untouched = () => Promise.all([space.get(BUNDLE, 'life-b'), space.deployment('life-b', 'only'), object('b')]);
    const before = await untouched();
    const second = await repository.commit({ 'a/map.yaml': configMap('a', { v: '2' }), 'README.md': '' });
    await ready(second);
    expect((await object('a')).data).toEqual({ v: '2' });
    expect(
      (await untouched()).map(({ metadata }) => [metadata.generation, metadata.labels, metadata.annotations]),
    ).toEqual(before.map(({ metadata }) => [metadata.generation, metadata.labels, metadata.annotations]));
    expect((await space.get(BUNDLE, 'life-a')).metadata.labels['fleet.cattle.io/commit']).toBe(second);

    const [older, newer] = [first, second].map((commit) => commit.slice(0, 12));
    const commands = ['status gitrepo/life', 'status life-a', 'explain life-a only', 'history life-a'];
    expect(await Promise.all(commands.map((command) => space.run(...command.split(' '))))).toEqual(
      [
        `built from commit ${newer}.\nwarning: b/fleet.yaml:1[^]*life-a +1/1 +Ready +${newer}\nlife-b +1/1 +Ready +${older}`,
        `${newer} +only`,
        `last promoted to revision \\w+, commit ${newer}`,
        `${newer} .* only\n.*${older}`,
      ].map((pattern) => expect.stringMatching(pattern)),
    );

    await ready(await repository.commit({ 'a/map.yaml': configMap('a', { v: '3' }), b: null }, '--amend'));
    expect([(await object('a')).data, await object('b'), await bundles()]).toEqual([{ v: '3' }, undefined, ['life-a']]);

    await space.delete(GIT_REPO, 'life');
    await eventually(async () => !(await space.get(GIT_REPO, 'life')));
    expect([await bundles(), await object('a')]).toEqual([[], undefined]);
  });

  test('a broken commit, an empty one and a mistyped path delete nothing', async () => {
    const { space, repository, follow, ready, stalled, bundles } = await setUp('broken');
    const good = await repository.commit(apps('a', 'b'));
    await follow();
    await ready(good);
    const bad = await repository.commit({ b: null, 'a/map.yaml': 'kind: ConfigMap\n  name: [' });
    expect(await stalled(new RegExp(`^commit ${bad.slice(0, 12)}: a/map.yaml:\\d: invalid YAML`))).toMatchObject({
      commit: good,
      gitJobStatus: 'Failed',
    });
    expect(await space.run('status', 'gitrepo/broken')).toMatch(
      new RegExp(
        `: SyncFailed[^]*built from commit ${good.slice(0, 12)}.\nThe remote is at commit ${bad.slice(0, 12)}`,
      ),
    );
    await repository.commit({ a: null });
    await stalled(/found nothing to deploy/);

    const blob = await repository
      .commit({ zeros: Buffer.alloc(1 << 20) })
      .then(() => repository.git('rev-parse', 'HEAD:zeros'));
    await repository.git(
      'update-index',
      '--add',
      ...Array.from({ length: 512 }, (_, i) => ['--cacheinfo', `100644,${blob},copy-${i}`]).flat(),
    );
    await repository.git('commit', '--quiet', '--message=Grow');
    await stalled(/is over the limit of 512 MiB/);
    await repository.git('reset', '--hard', good);
    await ready(good);
    await follow({ paths: ['a', 'bb'] });
    await stalled(/the path "bb" matches no folder. Nothing is pruned/);
    await follow({ branch: 'master' });
    await stalled(/no branch "master".*main/);
    expect(await bundles()).toEqual(['broken-a', 'broken-b']);
  });

  test('a pause reaches the Bundles while the remote is down, and is lifted once it is back', async () => {
    const { space, repository, follow, ready, stalled } = await setUp('pause');
    const commit = await repository.commit(apps('a'));
    await follow();
    await ready(commit);
    const isPaused = async () => Boolean((await space.get(BUNDLE, 'pause-a')).spec.paused);
    git.intercept = ({ url }, response) => url.startsWith('/pause') && !!response.writeHead(503).end();
    await follow({ paused: true });
    await stalled(/answered 503/);
    expect(await isPaused()).toBe(true);
    await follow();
    git.intercept = undefined;
    await eventually(async () => !(await isPaused()));
    await ready(commit);
  });

  test('a large removal waits for an approval of exactly that set', async () => {
    const { space, repository, follow, ready, stalled, bundles } = await setUp('guard');
    const all = await repository.commit(apps('a', 'b', 'c', 'd'));
    await follow();
    await ready(all);
    const commit = await repository.commit({ a: null, b: null, c: null });
    await stalled(/held the removal of 3 Bundles.*fairlead approve gitrepo\/guard --removals/);
    const removalApproval = {
      uid: (await space.get(GIT_REPO, 'guard')).metadata.uid,
      bundles: ['guard-a'],
      by: 'test',
      at: '',
    };
    await space.patch(GIT_REPO, 'guard', { status: { removalApproval } }, { subresource: 'status' });
    await eventually(async () => !(await space.get(GIT_REPO, 'guard')).status.removalApproval);
    expect(await bundles()).toHaveLength(4);
    await space.run('approve', 'gitrepo/guard', '--removals');
    await ready(commit);
    expect(await bundles()).toEqual(['guard-d']);
  });

  test('objects keep their UIDs when their folder is renamed, or they move to another bundle', async () => {
    const { repository, follow, ready, bundles, object } = await setUp('moves');
    const first = await repository.commit({ ...apps('old', 'z'), 'old/extra.yaml': configMap('extra') });
    await follow();
    await ready(first);
    const uids = async () => (await Promise.all(['old', 'extra'].map(object))).map(({ metadata }) => metadata.uid);
    const before = await uids();
    await repository.git('mv', 'old', 'new');
    await ready(await repository.commit());
    expect([await bundles(), await uids()]).toEqual([['moves-new', 'moves-z'], before]);
    await repository.git('mv', 'new/extra.yaml', 'z');
    await ready(await repository.commit());
    expect(await uids()).toEqual(before);
  });

  test('objects keep their UIDs when the path changes, even if so many move that the guard asks first', async () => {
    const { space, repository, follow, ready, stalled, bundles, object } = await setUp('paths');
    const under = (top: string) => ({
      ...Object.fromEntries(Object.entries(apps('a', 'b')).map(([name, text]) => [`${top}/${name}`, text])),
      ...chartFiles('web', '1.0.0', `${top}/web/`),
      [`${top}/web/fleet.yaml`]: 'helm: {releaseName: web}',
    });
    const commit = await repository.commit({ ...under('old'), ...under('new') });
    await follow({ paths: ['old'] });
    await ready(commit);
    const uids = async () => (await Promise.all(['a', 'b', 'web'].map(object))).map(({ metadata }) => metadata.uid);
    const before = await uids();
    await follow({ paths: ['new'] });
    await stalled(/held the removal of 3 Bundles/);
    for (const name of ['a', 'b', 'web']) await space.untilState(`paths-new-${name}`, 'Failing');
    await space.run('approve', 'gitrepo/paths', '--removals');
    await ready(commit);
    expect([await bundles(), await uids()]).toEqual([['paths-new-a', 'paths-new-b', 'paths-new-web'], before]);
  });

  test('a commit that the hub refuses in part, or takes only in part, deletes nothing', async () => {
    const { space, repository, follow, ready, stalled, object } = await setUp('half');
    const first = await repository.commit({ ...apps('a', 'z'), 'a/extra.yaml': configMap('extra') });
    await follow();
    await ready(first);
    const { metadata } = await object('extra');
    await repository.git('mv', 'a/extra.yaml', 'z');
    await repository.commit({ 'z/fleet.yaml': `annotations: {note: ${'x'.repeat(300_000)}}` });
    await stalled(/Bundle half\/half-z was refused/);
    expect((await space.get(BUNDLE, 'half-a')).metadata.labels['fleet.cattle.io/commit']).toBe(first);

    const fault = proxy.inject({ method: 'PATCH', path: /bundles\/half-z\?(?!.*dryRun)/, reply: 500 });
    const second = await repository.commit({ 'z/fleet.yaml': '' });
    await stalled(/injected/);
    await eventually(async () =>
      expect(JSON.stringify((await space.deployment('half-a', 'only')).status)).toContain('waiting for bundle half-z'),
    );
    expect((await space.get(BUNDLE, 'half-a')).metadata.annotations).toHaveProperty(['fairlead.dev/written-with']);
    fault.remove();
    await ready(second);
    expect((await object('extra')).metadata.uid).toBe(metadata.uid);
  });

  test("an agent is given no update or removal until it can see its repository's other changes", async () => {
    const space = await Workspace.create(sandbox, 'pull');
    await space.agentClusters(['edge']);
    const put = (name: string, version: string) =>
      space.bundle(name, version, {}, { 'fleet.cattle.io/repo-name': 'shop' });
    const liveID = async (name: string) => (await space.deployment(name, 'edge')).spec.deploymentID;
    for (const name of ['giver', 'leaver', 'taker']) {
      await put(name, 'v1');
      await space.report(name, 'edge');
      await space.untilState(name, 'Ready');
    }
    const before = await liveID('giver');

    const fault = proxy.inject({ method: 'PATCH', path: /pull\/bundles\/taker\/status/, reply: 500 });
    await put('taker', 'v2');
    await put('giver', 'v2');
    await space.delete(BUNDLE, 'leaver');
    await space.untilState('leaver', 'Deleting');
    await eventually(async () => (await space.deployment('giver', 'edge')).spec.stagedDeploymentID !== before);
    expect(await liveID('giver')).toBe(before);
    expect((await space.deployment('leaver', 'edge')).metadata.deletionTimestamp).toBeUndefined();

    fault.remove();
    await eventually(async () => (await liveID('giver')) !== before);
    await space.untilOn('leaver', []);
  });

  test("a repository cannot outrank its GitRepo, nor a GitRepo its workspace's limits", async () => {
    const { space, repository, follow, ready, stalled, object } = await setUp('ceiling');
    await space.agentClusters(['other'], { env: 'b' });
    const greedy = {
      labels: { 'fleet.cattle.io/shard-ref': 'blue' },
      namespace: 'kube-system',
      overrideTargets: EVERY_CLUSTER,
      targetCustomizations: [{ clusterSelector: {}, namespace: 'kube-system' }],
    };
    const commit = await repository.commit({
      'web/prod.yaml': JSON.stringify(greedy),
      'web/map.yaml': configMap('web'),
    });
    await space.put(GIT_REPO_RESTRICTION, 'limits', { allowedTargetNamespaces: ['elsewhere'] });
    await follow({ bundles: [{ base: 'web', options: 'prod.yaml' }], targets: labelled({ env: 'a' }) });
    await stalled(/spec.targetNamespace is "ceiling"; use one of elsewhere/);
    await space.put(GIT_REPO_RESTRICTION, 'limits', { allowedTargetNamespaces: ['ceiling'] });
    expect((await ready(commit)).warnings).toEqual([
      expect.stringContaining('is reserved'),
      expect.stringContaining('overrideTargets reaches only'),
    ]);
    expect([await space.clustersOf('ceiling-web-prod'), (await object('web')).metadata.namespace]).toEqual([
      ['only'],
      'ceiling',
    ]);
  });

  test('a private chart gets the Helm Secret only once helmRepoURLRegex matches it', async () => {
    const { space, repository, follow, ready, stalled } = await setUp('private');
    charts.publish('cache', '1.0.0');
    await space.put(SECRET, 'charts', secret(LOGIN));
    const commit = await repository.commit({ 'fleet.yaml': `helm: {repo: "${charts.url}/private", chart: cache}` });
    await follow({ helmSecretName: 'charts', helmRepoURLRegex: 'https://example.com/' });
    await stalled(/answered 401.*only to URLs that helmRepoURLRegex matches/);
    await follow({ helmSecretName: 'charts', helmRepoURLRegex: `${charts.url}/` });
    await ready(commit);
    expect(await space.client.list(CONFIG_MAP, { namespace: 'private' })).toMatchObject([
      { data: { version: '1.0.0' } },
    ]);
  });

  test('a label flip moves a release from one GitRepo to another in place', async () => {
    const { space, repository, follow, ready, until, object } = await setUp('flip');
    const chart = (folder: string, version: string) => ({
      ...chartFiles('web', version, `${folder}/`),
      [`${folder}/fleet.yaml`]: 'helm: {releaseName: web}',
    });
    const commit = await repository.commit({ ...chart('a', '1.0.0'), ...chart('b', '2.0.0') });
    for (const env of ['a', 'b']) await follow({ paths: [env], targets: labelled({ env }) }, env);
    await Promise.all([ready(commit, 'a'), ready(commit, 'b')]);
    const { metadata } = await object('web');
    await space.patch(CLUSTER, 'only', { metadata: { labels: { env: 'b' } } });
    await until(GIT_REPO, 'b', { readyClusters: 1 });
    await eventually(async () => !(await space.deployment('a-a', 'only')));
    expect(await object('web')).toMatchObject({ metadata: { uid: metadata.uid }, data: { version: '2.0.0' } });
  });

  test('with Helm values, it converges when deleted and at once created again', async () => {
    const { space, repository, follow, ready, object } = await setUp('again');
    const commit = await repository.commit({
      ...chartFiles('web', '1.0.0', ''),
      'fleet.yaml': 'helm: {values: {greeting: hi}}',
    });
    const { metadata } = await follow();
    await ready(commit);
    await space.delete(GIT_REPO, 'again');
    await eventually(async () => (await follow()).metadata.uid !== metadata.uid);
    await ready(commit);
    expect((await object('web')).data.greeting).toBe('hi');
    expect((await space.get(SECRET, 'again')).metadata.ownerReferences).toMatchObject([
      { uid: (await space.get(BUNDLE, 'again')).metadata.uid },
    ]);
  });

  test('two repositories that give one Bundle name clash, and a Policy is obeyed', async () => {
    const { space, repository, follow, ready, stalled } = await setUp('clash');
    const commit = await repository.commit({ 'fleet.yaml': 'name: shared', 'map.yaml': configMap('a') });
    await follow({}, 'one');
    await ready(commit, 'one');
    await follow({}, 'two');
    await stalled(/name clash: Bundle clash\/shared already exists and belongs to GitRepo one/, 'two');
    await space.put(POLICY, 'strict', { gitRepo: { allowedRepoPatterns: ['https://example.com/.*'] } });
    await stalled(/not allowed by the Policies/, 'two');
    expect((await space.get(BUNDLE, 'shared')).metadata.labels['fleet.cattle.io/repo-name']).toBe('one');
  });

  test('logs in by HTTP and SSH once its Secret is right, recovers from an outage, and leaks nothing', async () => {
    const { space, repository, follow, ready, stalled } = await setUp('login');
    const ssh = await startSshServer(join(sandbox.folder, 'git'));
    sandbox.onStop(async () => ssh.stop());
    const commit = await repository.commit(apps('a'));
    await repository.git('tag', 'v1');
    let fetchesFail = true;
    git.intercept = ({ url, method, headers }, response) => {
      if (!url.startsWith('/login')) return false;
      if (headers.authorization !== `Basic ${btoa('me:git-pa55word')}`)
        return !!response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
      return fetchesFail && method === 'POST' && !!response.writeHead(503).end();
    };
    await follow({ clientSecretName: 'git', disablePolling: true });
    await stalled(/the Secret git does not exist/);
    await space.put(SECRET, 'git', secret({ username: 'me', password: 'wrong-pa55word' }));
    await stalled(/answered 401/);
    await space.put(SECRET, 'git', secret({ username: 'me', password: 'git-pa55word' }));
    await stalled(/503/);
    fetchesFail = false;
    await ready(commit);

    await space.put(SECRET, 'key', secret({ 'ssh-privatekey': ssh.privateKey, known_hosts: ssh.knownHosts }));
    const next = await repository.commit({ 'a/map.yaml': configMap('a', { v: '2' }) });
    await follow({ repo: ssh.urlOf('login'), clientSecretName: 'key' });
    await ready(next);
    await follow({ repo: ssh.urlOf('login'), clientSecretName: 'key', revision: 'v1' });
    await ready(commit);
    await repository.commit({ 'a/fleet.yaml': 'downstreamResources: [{kind: Secret, name: key}]' });
    await follow({ repo: ssh.urlOf('login'), clientSecretName: 'key' });
    await stalled(/downstreamResources names key, a credential of the GitRepo/);

    const { events } = await (await temporalClient(sandbox)).workflow.getHandle('gitrepo/login/login').fetchHistory();
    const history = JSON.stringify(
      events.map((event) => ({ ...event })),
      (_, value) => (typeof value === 'string' ? `${value} ${Buffer.from(value, 'base64')}` : value),
    );
    expect(history).toContain('answered 401');
    expect([history, ...worker.lines, JSON.stringify(await space.get(GIT_REPO, 'login'))].join()).not.toMatch(
      /pa55word|PRIVATE KEY/,
    );
  });

  test('a remote that hangs delays no other, nor the edit that corrects it', async () => {
    const { repository, follow, ready, until } = await setUp('hang');
    const commit = await repository.commit(apps('a', 'b'));
    git.intercept = ({ url }) => url.startsWith('/silent');
    await follow({ repo: `${git.url}/silent.git`, revision: commit, paths: ['a'] }, 'stuck');
    await until(GIT_REPO, 'stuck', { gitJobStatus: 'InProgress' }, { type: 'Reconciling', status: 'True' });
    await follow({ paths: ['b'] });
    await ready(commit);
    await follow({ revision: commit, paths: ['a'] }, 'stuck');
    await ready(commit, 'stuck');
  });

  test('a verified webhook means "poll now", and nothing else does', async () => {
    const { space, repository, follow, ready } = await setUp('hook');
    await space.put(SECRET, 'hook-secret', secret({ github: 'shh\n' }));
    const first = await repository.commit(apps('a'));
    await follow({ disablePolling: true, webhookSecret: 'hook-secret', branch: 'main' });
    await ready(first);
    const second = await repository.commit({ 'a/map.yaml': configMap('a', { v: '2' }) });
    const payload = (ref = 'refs/heads/main') =>
      JSON.stringify({ ref, after: 'f'.repeat(40), repository: { html_url: 'https://127.0.0.1/Hook' } });
    const send = async (body: string, key = 'shh', type = 'application/json') => {
      const headers = {
        'content-type': type,
        'x-github-event': 'push',
        'x-hub-signature-256': `sha256=${createHmac('sha256', key).update(body).digest('hex')}`,
      };
      return (await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', headers, body })).status;
    };
    expect([
      await send(payload(), 'wrong'),
      await send('{'),
      await send(' '.repeat(6 << 20)),
      await send(payload('refs/heads/other')),
    ]).toEqual([401, 400, 413, 200]);
    expect((await space.get(GIT_REPO, 'hook')).status.lastWebhookTime).toBeUndefined();
    expect(await send(`payload=${encodeURIComponent(payload())}`, 'shh', 'application/x-www-form-urlencoded')).toBe(
      200,
    );
    await ready(second);
  });

  test('polls cost no write and no Temporal event, and a new worker fetches nothing', async () => {
    const { space, repository, follow, ready, bundles } = await setUp('rest');
    const commit = await repository.commit(apps('a'));
    await follow();
    await ready(commit);
    const requests: string[] = [];
    git.intercept = ({ url, method }) => (url.startsWith('/rest') && requests.push(method), false);
    const polls = (count: number, from = requests.length) => eventually(() => requests.length >= from + count);
    const handle = (await temporalClient(sandbox)).workflow.getHandle('gitrepo/rest/rest');
    const version = async () => (await space.get(GIT_REPO, 'rest')).metadata.resourceVersion;
    const marks = async () => [await version(), (await handle.describe()).historyLength];
    // The last roll-up of the deployment may still be on its way, so the quiet spell is waited for.
    await eventually(async () => {
      const before = await marks();
      await polls(2);
      expect(await marks()).toEqual(before);
    });

    const before = await version();
    await worker.stop();
    await startWorker();
    await polls(2);
    expect([await version(), requests.includes('POST')]).toEqual([before, false]);
    const { metadata } = await space.get(BUNDLE, 'rest-a');
    await space.delete(BUNDLE, 'rest-a');
    await eventually(
      async () => ![metadata.uid, undefined].includes((await space.get(BUNDLE, 'rest-a'))?.metadata.uid),
    );
    expect(await bundles()).toEqual(['rest-a']);
  });

  test('ImageScan and OCI storage are reported by name', async () => {
    const { space, repository, follow, ready } = await setUp('unsupported');
    const commit = await repository.commit(apps('a'));
    await follow({ ociRegistrySecret: 'oci', imageScanInterval: '1m' });
    expect((await ready(commit)).warnings).toEqual([
      expect.stringContaining('ImageScan is not'),
      expect.stringContaining('OCI bundle storage is not'),
    ]);
    await space.put(IMAGE_SCAN, 'scan', { spec: { image: 'example.com/app' } });
    await eventually(async () =>
      expect((await space.get(IMAGE_SCAN, 'scan')).status.conditions).toMatchObject([{ reason: 'Unsupported' }]),
    );
  });
});

describe('HelmOp', () => {
  test('follows a range in a private repository, and a rollback needs no repository', async () => {
    const { space, until, object } = await setUp('ranged');
    charts.publish('web', '1.0.0');
    await space.put(SECRET, 'login', secret(LOGIN));
    const helm = { repo: `${charts.url}/private`, chart: 'web', version: '^1.0.0', values: { greeting: 'hi' } };
    await space.put(HELM_OP, 'web', {
      spec: { helm, helmSecretName: 'login', pollingInterval: '1s', namespace: 'ranged', targets: EVERY_CLUSTER },
    });
    await until(HELM_OP, 'web', { version: '1.0.0', readyClusters: 1 });
    charts.publish('web', '2.0.0');
    charts.publish('web', '1.1.0');
    await until(HELM_OP, 'web', { version: '1.1.0' });
    expect((await object('web')).data).toEqual({ version: '1.1.0', greeting: 'hi' });

    charts.routes.clear();
    await until(HELM_OP, 'web', { version: '1.1.0' }, { type: 'Polled', status: 'False' });
    await space.run('rollback', 'web');
    await eventually(async () => (await object('web')).data.version === '1.0.0');
    await space.delete(HELM_OP, 'web');
    await eventually(async () => !(await space.get(HELM_OP, 'web')));
    expect(await object('web')).toBeUndefined();
  });

  test('resolves a registry range once, and explains a chart that is too large', async () => {
    const { space, until } = await setUp('registry');
    charts.publish('db', '3.0.0');
    charts.publish('huge', '1.0.0', {
      files: { ...chartFiles('huge', '1.0.0'), 'huge/crds/all.yaml': randomBytes(1_200_000).toString('base64') },
    });
    await space.put(SECRET, 'login', secret({ ...LOGIN, basicHTTP: 'true' }));
    const put = (name: string) =>
      space.put(HELM_OP, name, {
        spec: {
          helm: { repo: `${charts.oci}/private/${name}` },
          helmSecretName: 'login',
          namespace: 'registry',
          targets: EVERY_CLUSTER,
        },
      });
    await Promise.all([put('db'), put('huge')]);
    await until(HELM_OP, 'db', { version: '3.0.0', readyClusters: 1 });
    await until(
      HELM_OP,
      'huge',
      {},
      { type: 'Stalled', message: expect.stringMatching(/too large.*huge\/crds\/all.yaml.*GitRepo/) },
    );
  });
});

describe('apply', () => {
  test("writes values apart, skips what is unchanged, and keeps others' metadata and an operator's pause", async () => {
    const { space, object } = await setUp('cli');
    const folder = (options: object, version = '1.0.0') =>
      folderOf({
        ...chartFiles('web', version, ''),
        'fleet.yaml': { namespace: 'cli', targets: EVERY_CLUSTER, ...options },
      });
    const first = folder({ labels: { old: 'x' }, helm: { values: { greeting: 'hi' } } });
    expect(await space.run('apply', 'web', first, '--wait', '--commit', 'one')).toMatch(
      /^bundle\/web created\n[^]*web: 1\/1 clusters ready\n$/,
    );
    expect([(await object('web')).data.greeting, (await space.get(BUNDLE, 'web')).spec.helm]).toEqual(['hi', {}]);
    expect(await space.run('apply', 'web', first, '--commit', 'two')).toBe('bundle/web unchanged\n');

    await space.patch(BUNDLE, 'web', { metadata: { labels: { theirs: 'x' } } });
    await space.run('pause', 'web');
    const late = await space.cli('apply', 'web', folder({}, '2.0.0'), '--wait', '--timeout', '1s');
    expect(late).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('1 of 1 Bundles not ready after 1s') });
    const { metadata, spec } = await space.get(BUNDLE, 'web');
    expect([metadata.labels, metadata.finalizers.length, spec.paused, await space.get(SECRET, 'web')]).toEqual([
      { theirs: 'x' },
      1,
      true,
      undefined,
    ]);
  });

  test('writes nothing if any bundle is at fault, and prunes only for a labelled repository', async () => {
    const { space, bundles } = await setUp('checked');
    const apply = (tree, ...flags: string[]) => space.cli('apply', 'x', folderOf(tree), ...flags);
    expect((await apply({ ...apps('a'), 'b/fleet.yaml': '', 'b/dump.bin': randomBytes(1_200_000) })).stderr).toMatch(
      /x-b is too large.*dump.bin.*\.fleetignore/,
    );
    await space.put(SECRET, 'x-b', secret({ mine: 'x' }));
    expect((await apply({ ...apps('a', 'b'), 'b/fleet.yaml': 'helm: {values: {a: 1}}' })).stderr).toMatch(
      /Secret of its own name, which is taken/,
    );
    expect(await bundles()).toEqual([]);

    const label = ['-l', 'fleet.cattle.io/repo-name=x'];
    await apply(apps('a', 'c'), ...label);
    expect((await apply(apps('a'))).stderr).toContain('name clash');
    expect((await apply(apps('a'), ...label)).stdout).toBe('bundle/x-a unchanged\nbundle/x-c deleted\n');
  });
});
