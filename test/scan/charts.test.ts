import { join } from 'node:path';
import { zipSync } from 'fflate';
import { chartFolder } from '../../api/names.js';
import { toYaml } from '../../api/yaml.js';
import type { ChartAccess } from '../../bundles/charts/access.js';
import { parseGitChart } from '../../bundles/charts/git-chart.js';
import { releasesIn } from '../../bundles/charts/repository-index.js';
import { pickVersion } from '../../bundles/charts/versions.js';
import { renderOffline } from '../../bundles/render/offline.js';
import { mergeOptions } from '../../planning/options.js';
import { startGitServer } from '../../sandbox/git-server.js';
import { ensureTools } from '../../sandbox/tools.js';
import { BASIC, chartFiles, LOGIN, startChartServer, tarball, type ChartServer } from '../support/chart-server.js';
import { scan, scratch, type Tree } from './folder.js';

let server: ChartServer;
let other: ChartServer;

beforeAll(async () => {
  await ensureTools(['helm']);
  [server, other] = await Promise.all([startChartServer(), startChartServer()]);
  for (const version of ['1.2.0', '1.10.0+build', '2.0.0-rc.1', '1.9.0']) server.publish('web', version);
  server.publish('db', '3.0.0');
  server.publish('db', '3.1.0');
});
afterAll(() => [server, other].forEach((one) => one?.stop()));

const withChart = (helm: object, credentials?: ChartAccess) => scan({ 'fleet.yaml': { helm } }, { credentials });

/** What real helm makes of the scanned Bundle: each chart's name and version. */
async function rendered({ first: { spec } }: { first: any }, target = {}) {
  const { objects } = await renderOffline({
    name: 'shop',
    resources: spec.resources,
    options: mergeOptions(spec, target),
  });
  return objects.map(({ metadata, data }: any) => `${metadata.name} ${data.version}`).sort();
}

test.each([
  ['', '1.10.0+build'],
  ['1.2.0', '1.2.0'],
  ['v1.2.0', '1.2.0'],
  ['~1.9', '1.9.0'],
  ['>= 1.0, < 1.10', '1.9.0'],
  ['1.x, != 1.10.0', '1.9.0'],
  ['1.2 - 1.9 || 0.1', '1.9.0'],
  ['>=1.0.0-0', '2.0.0-rc.1'],
  ['^3', undefined],
])('the range %j picks %s', (range, version) =>
  expect(pickVersion(['1.2.0', '1.10.0+build', '2.0.0-rc.1', '1.9.0', 'latest'], range)).toBe(version),
);

test("one chart's section is found in an index of any layout", () => {
  const release = (version: string) => ({ version, description: 'web:\n  text', urls: ['x.tgz'] });
  const index = {
    apiVersion: 'v1',
    entries: { 'web-old': [release('0.1.0')], web: [release('1.0.0')], z: [release('9.0.0')] },
    generated: 'x',
  };
  const helmStyle =
    'entries:\r\n  a:\r\n  - version: 0.1.0\r\n  "web":\r\n  - urls:\r\n    - x.tgz\r\n    version: 1.0.0\r\ngenerated: x\r\n';
  const aliased =
    'entries:\n  a:\n  - urls: &u [x.tgz]\n    version: 0.1.0\n  web:\n  - urls: *u\n    version: 1.0.0\n';
  for (const text of [toYaml(index), JSON.stringify(index), helmStyle, aliased]) {
    expect(releasesIn(text, 'web', 'index.yaml')).toEqual([{ version: '1.0.0', urls: ['x.tgz'] }]);
    expect(releasesIn(text, 'absent', 'index.yaml')).toEqual([]);
  }
  expect(() => releasesIn('<html>', 'web', 'index.yaml')).toThrow("not a chart repository's index");
});

test("a repository's charts are embedded under Fleet's folders, each version once", async () => {
  const helm = { repo: server.url, chart: 'web', version: '^1.0.0' };
  const targets = [
    { clusterName: 'a', helm: { version: '1.2.0' } },
    { clusterName: 'b', helm: { values: { x: 1 } } },
  ];
  server.requests.length = 0;
  const scanned = await scan({ 'fleet.yaml': { helm, targets } });
  expect(scanned.files).toContain(`${chartFolder(helm)}/web/Chart.yaml`);
  expect(server.requests).toHaveLength(3);
  expect(await rendered(scanned)).toEqual(['web 1.10.0+build']);
  expect(await rendered(scanned, scanned.first.spec.targets[0])).toEqual(['web 1.2.0']);
});

test('a registry is searched page by page, with a token', async () => {
  const access = { ...LOGIN, basicHTTP: true, urlPattern: 'oci://127' };
  expect(await rendered(await withChart({ repo: `${server.oci}/private/web`, version: '1.x' }, access))).toEqual([
    'web 1.10.0+build',
  ]);
  expect(await rendered(await withChart({ chart: `${server.oci}/web:1.2.0` }, { basicHTTP: true }))).toEqual([
    'web 1.2.0',
  ]);
});

test('an archive is checked and unpacked, as tar or zip', async () => {
  const { digest } = server.publish('plain', '0.1.0');
  const zipped = Object.entries(chartFiles('zipped', '0.2.0', 'repo-main/charts/z/')).map(([name, text]) => [
    name,
    Buffer.from(text),
  ]);
  server.routes.set('/download', Buffer.from(zipSync(Object.fromEntries(zipped))));
  const url = `${server.url}/plain-0.1.0.tgz`;
  expect(await rendered(await withChart({ chart: `${url}?checksum=sha256:${digest}` }))).toEqual(['plain 0.1.0']);
  expect(await rendered(await withChart({ chart: `${server.url}/download//repo-main/charts/z?archive=zip` }))).toEqual([
    'zipped 0.2.0',
  ]);
  await expect(withChart({ chart: `${url}?checksum=sha256:00` })).rejects.toThrow(
    'not the checksum that was asked for',
  );
});

test.each([
  [tarball({ 'c/Chart.yaml': '', 'c/../../evil': '' }), 'leads outside'],
  [tarball({ 'c/Chart.yaml': '', 'c/values.yaml': { link: '../../secret' } }), 'is a link'],
  [tarball({ 'c/README': 'x' }), 'holds no Chart.yaml'],
  [tarball(chartFiles('c', '1.0.0')).subarray(0, 90), 'cannot be unpacked'],
  [Buffer.from('<html>Sign in</html>'), 'cannot be unpacked'],
])('a bad archive is refused (%#)', async (archive, message) => {
  server.routes.set('/bad.tgz', archive);
  await expect(withChart({ chart: `${server.url}/bad.tgz` })).rejects.toThrow(message);
});

test('a registry with an impossible port is refused', () =>
  expect(scan({ 'fleet.yaml': { helm: { repo: 'oci://127.0.0.1:99999/web' } } })).rejects.toThrow(
    'is not a reference such as',
  ));

test('what is missing or altered is named', async () => {
  await expect(withChart({ repo: server.url, chart: 'absent' })).rejects.toThrow(
    /^fleet.yaml: .* has no chart named "absent"/,
  );
  await expect(withChart({ repo: server.url, chart: 'db', version: '^4' })).rejects.toThrow(
    'no version that matches "^4". The newest is 3.1.0',
  );
  await expect(withChart({ chart: 's3::https://bucket/chart.tgz' })).rejects.toThrow('is not a supported source');
  server.publish('altered', '1.0.0');
  server.routes.set('/altered-1.0.0.tgz', tarball(chartFiles('altered', '6.6.6')));
  await expect(withChart({ repo: server.url, chart: 'altered' })).rejects.toThrow('does not match the digest');
});

test('credentials go only where the pattern allows', async () => {
  const repo = `${server.url}/private`;
  for (const urlPattern of [undefined, 'private']) {
    await expect(withChart({ repo, chart: 'web' }, { ...LOGIN, urlPattern })).rejects.toThrow(
      /answered 401.*helmRepoURLRegex/,
    );
  }
  other.publish('far', '1.0.0');
  server.publish('far', '1.0.0', { address: `${other.url}/far-1.0.0.tgz` });
  other.publish('moved', '1.0.0');
  server.publish('moved', '1.0.0');
  server.routes.set('/moved-1.0.0.tgz', { redirect: `${other.url}/moved-1.0.0.tgz` });
  for (const chart of ['web', 'far', 'moved'])
    await withChart({ repo, chart }, { ...LOGIN, urlPattern: `${server.url}/` });
  expect(server.requests.at(-1)?.authorization).toBe(BASIC);
  expect(other.requests.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
});

test('credentials by path take the place of the general ones', async () => {
  const tree = { 'apps/a/fleet.yaml': { helm: { repo: `${server.url}/private`, chart: 'web' } } };
  const access = { username: 'wrong', urlPattern: 'http' };
  expect((await scan(tree, { credentials: { ...access, byPath: { 'apps/*': LOGIN } } })).files).toHaveLength(2);
  await expect(
    scan(tree, { credentials: { ...access, byPath: { 'apps/*': LOGIN, 'apps/a': { username: 'x' } } } }),
  ).rejects.toThrow('401');
});

test('missing dependencies come from repositories, registries and folders, and obey the lock file', async () => {
  const dependencies = [
    { name: 'db', version: '^3.0.0', repository: server.url },
    { name: 'web', version: '~1.9.0', repository: server.oci },
    { name: 'common', version: '*', repository: 'file://../common' },
    { name: 'kept', version: '*', repository: '@unknown' },
  ];
  const tree: Tree = {
    'app/Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0', dependencies },
    'app/Chart.lock': { dependencies: [{ name: 'db', version: '3.0.0' }] },
    ...chartFiles('kept', '0.0.1', 'app/charts/kept/'),
    ...chartFiles('common', '0.0.2'),
  };
  const request = { paths: ['app'], credentials: { basicHTTP: true } };
  expect(await rendered(await scan(tree, request))).toEqual(['common 0.0.2', 'db 3.0.0', 'kept 0.0.1', 'web 1.9.0']);
  const { files } = await scan({ ...tree, 'app/fleet.yaml': { helm: { disableDependencyUpdate: true } } }, request);
  expect(files.filter((name) => /db|web|common/.test(name))).toEqual([]);
});

test('a chart in git is read at its ref', async () => {
  const git = await startGitServer(join(scratch, 'git'));
  try {
    const repository = await git.create('charts');
    const first = await repository.commit(chartFiles('web', '1.0.0', 'stable/web/'));
    await repository.git('tag', '-a', '-m', 'One', 'v1');
    await repository.commit(chartFiles('web', '2.0.0', 'stable/web/'));
    for (const [query, version] of [
      ['', '2.0.0'],
      ['?ref=v1', '1.0.0'],
      [`?ref=${first}&depth=1`, '1.0.0'],
    ]) {
      expect(await rendered(await withChart({ chart: `git::${repository.url}//stable/web${query}` }))).toEqual([
        `web ${version}`,
      ]);
    }
    await expect(withChart({ chart: `git::file://${repository.folder}` })).rejects.toThrow(
      'transport that is not allowed',
    );
  } finally {
    await git.stop();
  }
});

test.each([
  [
    'github.com/org/repo/charts/web?ref=v1',
    { url: 'https://github.com/org/repo.git', folder: 'charts/web', ref: 'v1' },
  ],
  ['gitlab.com/group/sub/repo//web', { url: 'https://gitlab.com/group/sub/repo.git', folder: 'web' }],
  ['git@example.com:org/repo.git//web', { url: 'git@example.com:org/repo.git', folder: 'web' }],
  [
    'git::ssh://git@example.com/repo?sshkey=Pj4+',
    { url: 'ssh://git@example.com/repo', folder: '.', sshPrivateKey: '>>>' },
  ],
  ['https://example.com/web.tgz', undefined],
])('%s is understood', (chart, expected) => expect(parseGitChart(chart)).toEqual(expected));
