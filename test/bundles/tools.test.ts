import { spawn } from 'node:child_process';
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildSync } from 'esbuild';
import { runTool, type ToolOptions } from '../../bundles/tools.js';

const folder = mkdtempSync(join(tmpdir(), 'tools-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** git runs an alias that starts with `!` in a shell, which gives a real tool with a grandchild of our choosing. */
const alias = (script: string) => ['-c', `alias.x=!${script}`, 'x'];
const shell = (script: string, options?: ToolOptions) => runTool('git', alias(script), options);

async function until(done: () => boolean) {
  while (!done()) await sleep(20);
}

/** A grandchild that ignores SIGTERM, and writes down its process id. */
function stubborn(name: string) {
  const file = join(folder, name);
  const pid = () => (existsSync(file) ? readFileSync(file, 'utf8').trim() : '');
  const state = () =>
    new Promise<string>((resolve) => {
      let out = '';
      const ps = spawn('ps', ['-o', 'stat=', '-p', pid()]);
      ps.stdout.on('data', (text) => (out += text));
      ps.on('close', () => resolve(out.trim()));
    });
  return {
    script: `trap '' TERM; sleep 600 & echo $! > ${file}; wait`,
    started: () => until(() => pid() !== ''),
    async ended() {
      while (/^[^Z]/.test(await state())) await sleep(20);
      return true;
    },
  };
}

test('a tool sees only the allowed environment and a HOME that is gone afterwards', async () => {
  process.env.HUB_TOKEN = 'hunter2';
  const { stdout } = await shell('echo "$HOME|$HUB_TOKEN|$EXTRA"; ls -A "$HOME"; cat', {
    env: { EXTRA: 'x' },
    input: 'in',
  });
  const [home, ...rest] = stdout.split('|');
  expect(rest).toEqual(['', 'x\nin']);
  expect(existsSync(home)).toBe(false);
});

test('failures are told apart', async () => {
  await expect(runTool('helm', [], { env: { PATH: folder } })).rejects.toMatchObject({
    reason: 'missing',
    message: expect.stringContaining('helm was not found on PATH'),
  });
  await expect(shell('echo oh >&2; exit 3')).rejects.toMatchObject({ reason: 'failed', stderr: 'oh', exitCode: 3 });
  await expect(shell('sleep 600', { timeoutMs: 50 })).rejects.toMatchObject({ reason: 'timeout' });
  await expect(shell('yes', { maxOutputBytes: 1000 })).rejects.toMatchObject({ reason: 'output' });
});

test('the channel reaches the tool as descriptor 3', async () => {
  writeFileSync(join(folder, 'kustomize'), '#!/bin/sh\nread line <&3; echo "$line"');
  chmodSync(join(folder, 'kustomize'), 0o755);
  const { stdout } = await runTool('kustomize', [], {
    env: { PATH: folder },
    channel: (socket) => socket.resume().write('hi\n'),
  });
  expect(stdout).toBe('hi\n');
});

test('an abort ends a grandchild that ignores SIGTERM', async () => {
  const grandchild = stubborn('abort');
  const abort = new AbortController();
  const run = shell(grandchild.script, { signal: abort.signal });
  await grandchild.started();
  abort.abort(new Error('enough'));
  await expect(run).rejects.toThrow('enough');
  expect(await grandchild.ended()).toBe(true);
});

test('a grandchild ends when we are killed', async () => {
  const grandchild = stubborn('killed');
  const contents = `import { runTool } from './bundles/tools.js'; await runTool('git', ${JSON.stringify(alias(grandchild.script))});`;
  const outfile = join(folder, 'parent.mjs');
  buildSync({ stdin: { contents, resolveDir: process.cwd() }, bundle: true, platform: 'node', format: 'esm', outfile });
  const parent = spawn(process.execPath, [outfile], { env: { ...process.env, TMPDIR: folder } });
  await grandchild.started();
  parent.kill('SIGKILL');
  expect(await grandchild.ended()).toBe(true);
});

test('remotes that hang leave room for a healthy one', async () => {
  const abort = new AbortController();
  const hung = Array.from({ length: 40 }, (_, i) =>
    shell('sleep 600', { remote: `hung-${i % 2}`, signal: abort.signal }),
  );
  const settled = Promise.allSettled(hung);
  expect((await shell('echo fine', { remote: 'healthy' })).stdout).toBe('fine\n');
  abort.abort();
  expect((await settled).every(({ status }) => status === 'rejected')).toBe(true);
});
