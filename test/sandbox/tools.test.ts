import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { create } from 'tar';
import { scratchFolder, type Scratch } from '../../sandbox/scratch.js';
import { downloadOf, downloadTool } from '../../sandbox/tool-download.js';
import { ensureTools } from '../../sandbox/tools.js';

let scratch: Scratch;
const originalEnv = { ...process.env };
const at = (...parts: string[]) => join(scratch.path, ...parts);
beforeEach(async () => {
  scratch = await scratchFolder();
});
afterEach(() => {
  process.env = { ...originalEnv };
  return scratch.remove();
});

describe('release downloads', () => {
  const sha256 = (bytes: string | Buffer) => createHash('sha256').update(bytes).digest('hex');
  let files: Record<string, string | Buffer>;
  const server = createServer(({ url }, response) => response.writeHead(url in files ? 200 : 404).end(files[url]));
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => once(server.close(), 'close'));

  function download(file: string, member?: string) {
    const base = `http://127.0.0.1:${server.address().port}`;
    process.env.no_proxy = '127.0.0.1';
    return downloadTool({ url: `${base}/${file}`, checksumsUrl: `${base}/sums`, member }, at('bin', 'tool'));
  }

  test('a bare program with a bare digest is saved, executable', async () => {
    files = { '/tool': 'program', '/sums': sha256('program') };
    await download('tool');
    expect(await readFile(at('bin', 'tool'), 'utf8')).toBe('program');
    expect((await stat(at('bin', 'tool'))).mode & 0o777).toBe(0o755);
  });

  test("a tarball is checked against its own line of the makers' list, and only the program is kept", async () => {
    await mkdir(at('linux'));
    await writeFile(at('linux', 'tool'), 'program');
    await writeFile(at('linux', 'LICENSE'), 'text');
    const tarball = await create({ gzip: true, cwd: scratch.path }, ['linux']).concat();
    files = { '/t.tar.gz': tarball, '/sums': `${sha256('x')}  other.tar.gz\n${sha256(tarball)}  t.tar.gz\n` };
    await download('t.tar.gz', 'linux/tool');
    expect(await readdir(at('bin'))).toEqual(['tool']);
    expect(await readFile(at('bin', 'tool'), 'utf8')).toBe('program');
  });

  test.each([
    ['a wrong checksum', { '/tool': 'altered', '/sums': sha256('program') }, /but its makers publish/],
    ['an unlisted file', { '/tool': 'program', '/sums': `${sha256('program')}  other` }, /lists no checksum for tool/],
    ['a missing list', { '/tool': 'program' }, /cannot download .*sums: HTTP 404/],
  ])('%s installs nothing', async (_, served, message) => {
    files = served;
    await expect(download('tool')).rejects.toThrow(message);
    expect(existsSync(at('bin'))).toBe(false);
  });

  test('a platform without a download is named', () => {
    expect(() => downloadOf('kube-apiserver', 'darwin', 'arm64')).toThrow('no release download for darwin/arm64');
    expect(downloadOf('helm', 'linux', 'x64').member).toBe('linux-amd64/helm');
  });
});

describe('ensureTools', () => {
  const script = (name: string, body: string) => writeFile(at('path', name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  beforeEach(async () => {
    await mkdir(at('path'));
    process.env.PATH = at('path');
    process.env.FAIRLEAD_TOOLS_DIR = at('tools');
    await script('helm-4', 'echo v4.2.0');
    await script(
      'micromamba',
      `echo "$@" >> ${at('calls')}; /bin/mkdir -p "$5/bin"; /bin/cp ${at('path', 'helm-4')} "$5/bin/helm"`,
    );
  });

  test('uses a usable program on PATH', async () => {
    await symlink(at('path', 'helm-4'), at('path', 'helm'));
    await ensureTools(['helm']);
    expect(existsSync(at('calls'))).toBe(false);
  });

  test('installs the pinned Helm ahead of a Helm 3, safely twice at once, and not again', async () => {
    await script('helm', 'echo v3.17.0');
    await Promise.all([ensureTools(['helm']), ensureTools(['helm'])]);
    const calls = await readFile(at('calls'), 'utf8');
    expect(calls).toContain('--channel conda-forge kubernetes-helm=4.2.0');
    await ensureTools(['helm']);
    expect(await readFile(at('calls'), 'utf8')).toBe(calls);
    expect(process.env.PATH).toBe(`${at('tools', 'bin')}:${at('path')}`);
  });
});
