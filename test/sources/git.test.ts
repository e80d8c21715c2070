import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomBytes, randomUUID, verify } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseGitUrl } from '../../api/git-url.js';
import { CheckoutCache } from '../../bundles/git/cache.js';
import { checkOut } from '../../bundles/git/checkout.js';
import { remoteOf } from '../../bundles/git/command.js';
import { asGitHubApp } from '../../bundles/git/github-app.js';
import { listRefs } from '../../bundles/git/refs.js';
import { commitOf, pinnedCommit } from '../../planning/git-refs.js';
import { startGitServer, type GitServer } from '../../sandbox/git-server.js';
import { scratch } from '../scan/folder.js';
import { sshKey, startSshServer } from './ssh-server.js';

const root = join(scratch, 'served');
let http: GitServer;
let ssh: Awaited<ReturnType<typeof startSshServer>>;

beforeAll(async () => ([http, ssh] = await Promise.all([startGitServer(root), startSshServer(root)])));
afterEach(() => (http.intercept = undefined));
afterAll(() => Promise.all([http.stop(), ssh.stop()]));

const fresh = () => join(scratch, randomUUID());
const read = ({ tree }: { tree: string }, name: string) => readFileSync(join(tree, name), 'utf8');
const basic = (login: string) => `Basic ${Buffer.from(login).toString('base64')}`;

function requireLogin(server: GitServer, login: string) {
  server.intercept = ({ headers }, response) =>
    headers.authorization !== basic(login) &&
    !!response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
}

describe('URLs', () => {
  test.each([
    'file:///tmp/repo',
    '/tmp/repo',
    'ext::sh -c id',
    '--upload-pack=id',
    'ssh://-oProxyCommand=id/x',
    '-oX@host:path',
    'host:-x',
    'https://host/a\nb',
    'ftp://host/x',
  ])('%j is refused', (url) => expect(() => parseGitUrl(url)).toThrow(/the git URL/));

  test('spellings of one repository are one, and a password is split off', () => {
    const identities = (...urls: string[]) => [...new Set(urls.map((url) => parseGitUrl(url).identity))];
    expect(
      identities('https://Example.com/Org/repo', 'git@example.com:org/repo.git', 'ssh://git@example.com:22/org/repo/'),
    ).toEqual(['example.com/org/repo']);
    expect(identities('https://me@dev.azure.com/o/My%20P/_git/r', 'git@ssh.dev.azure.com:v3/o/My%20P/r')).toHaveLength(
      1,
    );
    expect(parseGitUrl('https://me:p%40ss@example.com/r')).toMatchObject({
      url: 'https://example.com/r',
      login: { username: 'me', password: 'p@ss' },
    });
    expect(() => parseGitUrl('ftp://me:hunter2@example.com/r')).toThrow('"ftp://example.com/r"');
  });

  test('a branch and a revision cannot both be set', () =>
    expect(() => pinnedCommit({ branch: 'a', revision: 'b' })).toThrow('both'));
});

describe.each(['http', 'ssh'])('over %s', (transport) => {
  test('refs resolve, and any commit is checked out exactly, a force-push included', async () => {
    const repository = await http.create(transport, 'trunk');
    const access = { sshPrivateKey: ssh.privateKey.trim().replaceAll('\n', '\r\n'), knownHosts: ssh.knownHosts };
    const remote = transport === 'ssh' ? remoteOf(ssh.urlOf(transport), access) : remoteOf(repository.url);
    const oldest = await repository.commit({ a: 'zero' });
    const tagged = await repository.commit({ a: 'one\n', gone: '', '.gitattributes': '* text eol=crlf' });
    await repository.git('tag', '-a', '-m', 'One', 'v1');
    await repository.git('branch', 'feature/x');
    const head = await repository.commit({ a: 'two\n', gone: null });

    const refs = await listRefs(remote);
    expect([{}, { branch: 'feature/x' }, { revision: 'v1' }].map((choice) => commitOf(refs, choice))).toEqual([
      head,
      tagged,
      tagged,
    ]);
    expect(() => commitOf(refs, { branch: '--master' })).toThrow(
      'no branch "--master". Set branch to one that it has, such as feature/x, trunk',
    );

    const folder = fresh();
    expect(read(await checkOut(folder, remote, tagged), 'a')).toBe('one\n');
    const second = await checkOut(folder, remote, head);
    expect(readdirSync(second.tree).sort()).toEqual(['.gitattributes', 'a']);
    const rewritten = await repository.commit({ a: 'three' }, '--amend');
    expect(read(await checkOut(folder, remote, rewritten), 'a')).toBe('three');
    expect(read(await checkOut(folder, remote, oldest), 'a')).toBe('zero');
  });
});

test('SSH needs a known host and an accepted key', async () => {
  await (await http.create('guarded')).commit();
  const list = (sshPrivateKey?: string, knownHosts?: string) =>
    listRefs(remoteOf(ssh.urlOf('guarded'), { sshPrivateKey, knownHosts }));
  await expect(list(ssh.privateKey)).rejects.toThrow('host key is unknown or has changed');
  await expect(list(ssh.privateKey, ssh.knownHosts.replace(/ .*/, ` ${sshKey().public}`))).rejects.toThrow(
    'host key is unknown or has changed',
  );
  await expect(list(sshKey().pem, ssh.knownHosts)).rejects.toThrow('the server refused the SSH key');
  await expect(list('not a key', ssh.knownHosts)).rejects.toThrow('the SSH key cannot be read');
  await expect(list(undefined, ssh.knownHosts)).rejects.toThrow('needs an SSH key');
});

test('HTTPS takes a CA bundle and a login, and an error holds no password', async () => {
  const [key, cert] = [fresh(), fresh()];
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=git -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const caBundle = readFileSync(cert, 'utf8');
  const server = await startGitServer(root, { key: readFileSync(key, 'utf8'), cert: caBundle });
  try {
    const repository = await server.create('secure');
    const commit = await repository.commit({ a: 'one' });
    const password = `p $(id) '"\\n%s`;
    requireLogin(server, `me:${password}`);
    for (const use of [
      (access) => listRefs(remoteOf(repository.url, access)),
      (access) => checkOut(fresh(), remoteOf(repository.url, access), commit),
    ]) {
      await use({ caBundle, username: 'me', password: `${password}\n` });
      await use({ insecureSkipVerify: true, username: 'me', password });
      await expect(use({ username: 'me', password })).rejects.toThrow(/certificate/);
      await expect(use({ caBundle, username: 'me', password: 'hunter2' })).rejects.toThrow(
        /^(?!.*hunter2).*Check the credentials/,
      );
    }
  } finally {
    await server.stop();
  }
});

test('submodules are checked out at their commits, and another server is not sent the login', async () => {
  const elsewhere = await startGitServer(root);
  try {
    const [parent, near, far] = [await http.create('parent'), await http.create('near'), await elsewhere.create('far')];
    const pins = { near: await near.commit({ a: 'near' }), far: await far.commit({ a: 'far' }) };
    await near.commit({ a: 'later' });
    await parent.commit({
      '.gitmodules': `[submodule "n"]\npath = libs/near\nurl = ../near.git\n[submodule "f"]\npath = libs/far\nurl = ${far.url}\n`,
    });
    for (const [name, pin] of Object.entries(pins))
      await parent.git('update-index', '--add', '--cacheinfo', `160000,${pin},libs/${name}`);
    await parent.git('commit', '-m', 'Link');
    requireLogin(http, 'me:pass');
    const [remote, folder] = [remoteOf(parent.url, { username: 'me', password: 'pass' }), fresh()];
    const linked = await parent.git('rev-parse', 'HEAD');
    const checkout = await checkOut(folder, remote, linked);
    expect([read(checkout, 'libs/near/a'), read(checkout, 'libs/far/a')]).toEqual(['near', 'far']);
    await checkOut(folder, remote, await parent.commit());
    expect(existsSync(join(checkout.tree, 'libs'))).toBe(false);

    requireLogin(elsewhere, 'me:pass');
    await expect(checkOut(fresh(), remote, linked)).rejects.toThrow(`${far.url}: the server refused the login`);
  } finally {
    await elsewhere.stop();
  }
});

test('a repository past a limit is refused before its files are written', async () => {
  const repository = await http.create('large');
  const commit = await repository.commit({ zeros: Buffer.alloc(3 << 20), b: '', c: '' });
  const folder = fresh();
  const within = (limits) => checkOut(folder, remoteOf(repository.url), commit, { limits });
  await expect(within({ bytes: 1 << 20, files: 10 })).rejects.toThrow('is over the limit of 1 MiB');
  await expect(within({ bytes: 9 << 20, files: 2 })).rejects.toThrow('is over the limit of 2 files');
  expect(readdirSync(join(folder, 'tree'))).toEqual([]);
});

test('a download is cut off once it passes the limit', async () => {
  const repository = await http.create('endless');
  const commit = await repository.commit({ noise: randomBytes(3 << 20) });
  // The server stalls after 2 MiB, so only the size check can end the fetch.
  http.intercept = (_, response) => {
    const [write, end] = [response.write.bind(response), response.end.bind(response)];
    let sent = 0;
    response.write = ((chunk) => ((sent += chunk.length) > 2 << 20 ? true : write(chunk))) as any;
    response.end = (() => sent > 2 << 20 || end()) as any;
    return false;
  };
  await expect(
    checkOut(fresh(), remoteOf(repository.url), commit, { limits: { bytes: 1 << 20, files: 10 } }),
  ).rejects.toThrow('over the limit of 1 MiB');
});

test('a remote that hangs meets a deadline, and a login page is not an empty repository', async () => {
  const remote = remoteOf(`${http.url}/any.git`);
  http.intercept = () => true;
  await expect(listRefs(remote, undefined, 100)).rejects.toThrow('no full answer within 0.1 s');
  await expect(checkOut(fresh(), remote, 'a'.repeat(40), { timeoutMs: 100 })).rejects.toThrow(
    'did not finish within 0.1 s',
  );
  http.intercept = (_, response) => !!response.end('<html>Sign in</html>');
  await expect(listRefs(remote)).rejects.toThrow('did not answer as a git server does');
});

test('the cache reuses a checkout, and drops the oldest past its limit', async () => {
  const repository = await http.create('cached');
  const commit = await repository.commit({ a: 'one' });
  const folder = fresh();
  const cache = new CheckoutCache(folder, { bytes: 1 << 30, checkouts: 2 });
  const use = (key: string) => cache.with(key, remoteOf(repository.url), commit, async (tree) => tree);
  const [first, second] = [await use('a'), await use('b')];
  expect(await use('a')).toBe(first);
  await use('c');
  expect([existsSync(first), existsSync(second), readdirSync(folder).length]).toEqual([true, false, 2]);
});

test('a GitHub App signs for one token and reuses it', async () => {
  const repository = await http.create('app');
  const commit = await repository.commit();
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const issuers: string[] = [];
  requireLogin(http, 'x-access-token:short-lived');
  const login = http.intercept;
  http.intercept = (request, response) => {
    if (request.url !== '/api/v3/app/installations/42/access_tokens') return login(request, response);
    const [header, claims, signature] = request.headers.authorization.slice('Bearer '.length).split('.');
    if (verify('sha256', Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, 'base64url'))) {
      issuers.push(JSON.parse(Buffer.from(claims, 'base64url').toString()).iss);
    }
    return !!response
      .writeHead(201)
      .end(JSON.stringify({ token: 'short-lived', expires_at: new Date(Date.now() + 3_600_000) }));
  };
  const app = {
    id: '7',
    installationId: '42',
    privateKey: privateKey.export({ type: 'pkcs1', format: 'pem' }).toString(),
  };
  for (let i = 0; i < 2; i++)
    expect((await listRefs(await asGitHubApp(remoteOf(repository.url), app))).get('HEAD')).toBe(commit);
  expect(issuers).toEqual(['7']);
});
