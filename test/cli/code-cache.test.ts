import { mkdtemp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../api/package.js';
import { runCli } from '../../sandbox/fairlead.js';

let home: string;
beforeEach(async () => (home = await mkdtemp(join(tmpdir(), 'fairlead-code-'))));
afterEach(() => rm(home, { recursive: true }));

const render = (folder = 'raw', cache = home) =>
  runCli(['render', folder], { cwd: packagePath('examples'), env: { XDG_CACHE_HOME: cache } });

async function cacheFile() {
  const names = await readdir(join(home, 'fairlead', 'code'));
  expect(names).toHaveLength(1);
  return join(home, 'fairlead', 'code', names[0]);
}

test('the second run uses the bytecode of the first, and prints the same', async () => {
  const first = await render();
  expect(first).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('kind: '), stderr: '' });
  const { ino } = await stat(await cacheFile());
  expect(await render()).toEqual(first);
  expect((await stat(await cacheFile())).ino).toBe(ino);
});

test.each([
  ['cut short', (bytes: Buffer) => bytes.subarray(0, bytes.length >> 1)],
  ['empty', () => Buffer.alloc(0)],
  ['damaged inside', (bytes: Buffer) => Buffer.from(bytes).fill(7, 5000, 50_000)],
  ['of another build', (bytes: Buffer) => Buffer.from(bytes).fill('0', 0, 64)],
])('bytecode that is %s is replaced, not run', async (_, spoil) => {
  const first = await render();
  const file = await cacheFile();
  const spoilt = spoil(await readFile(file));
  await writeFile(file, spoilt);
  expect(await render()).toEqual(first);
  expect((await readFile(file)).equals(spoilt)).toBe(false);
});

test('a cache that cannot be written changes nothing', async () => {
  await writeFile(join(home, 'file'), '');
  expect(await render('raw', join(home, 'file'))).toEqual(await render());
});

test('a run that fails leaves no bytecode', async () => {
  expect((await render('no-such-folder')).exitCode).toBe(1);
  expect(await readdir(home)).toEqual([]);
});
