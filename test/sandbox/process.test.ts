import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { build } from 'esbuild';
import { packagePath } from '../../api/package.js';
import { startEtcd } from '../../sandbox/etcd.js';
import { freePort, retryPortClash } from '../../sandbox/ports.js';
import { TetheredProcess } from '../../sandbox/process.js';
import { scratchFolder } from '../../sandbox/scratch.js';
import { startEmbeddedTemporal } from '../../sandbox/temporal.js';
import { ensureTools } from '../../sandbox/tools.js';
import { eventually } from '../support/eventually.js';

async function isListening(port: number) {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect').then(
    () => Boolean(socket.destroy()),
    () => false,
  );
}

test('a server and its folder go away when their parent is killed', async () => {
  await ensureTools(['etcd']);
  const contents = `
    import { startEtcd } from './etcd.js';
    import { scratchFolder } from './scratch.js';
    const { path } = await scratchFolder();
    console.log(JSON.stringify({ path, url: (await startEtcd(path)).url }));`;
  const stdin = { contents, resolveDir: packagePath('sandbox') };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, platform: 'node', format: 'esm' });
  const parent = new TetheredProcess(process.execPath, ['--input-type=module', '--eval', outputFiles[0].text]);
  await parent.untilOutput(/^\{/);
  const { path, url } = JSON.parse(parent.lines[0]);
  const port = Number(new URL(url).port);
  expect([await isListening(port), existsSync(path)]).toEqual([true, true]);

  await parent.kill();
  await eventually(async () => expect([await isListening(port), existsSync(path)]).toEqual([false, false]));
});

test('a program that ends early is reported with its output', async () => {
  const child = new TetheredProcess('sh', ['-c', 'echo bad flag >&2; exit 3']);
  await expect(child.untilOutput(/ready/)).rejects.toThrow(/sh ended before it was ready.*\nbad flag/);
  expect(await child.exited).toBe(3);
});

test('a port that is taken is recognised as a clash, and another is tried', async () => {
  const scratch = await scratchFolder();
  const taken = await freePort();
  const squatter = createServer().listen(taken, '127.0.0.1');
  await once(squatter, 'listening');
  let attempts = 0;
  const dbFile = join(scratch.path, 'temporal.db');
  const server = await retryPortClash(() =>
    ++attempts === 1 ? startEmbeddedTemporal({ dbFile, port: taken }) : startEtcd(scratch.path),
  );
  expect(attempts).toBe(2);
  squatter.close();
  await server.stop();
  await scratch.remove();
});
