// Behind the npm scripts that run a program. It runs straight after a clone, so it may import only Node itself.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const JEST = ['--experimental-vm-modules', '--disable-warning=ExperimentalWarning', 'node_modules/jest/bin/jest.js'];
const PROGRAMS = {
  start: ['dist/sandbox/demo/main.js'],
  test: JEST,
  bench: ['dist/bench/main.js'],
  chaos: ['dist/bench/chaos/main.js'],
};

/** Ends this process too if the command fails. */
async function run(command, args) {
  const child = spawn(command, args, { stdio: 'inherit' });
  const forward = (signal) => child.kill(signal);
  process.on('SIGINT', forward).on('SIGTERM', forward);
  const [code] = await once(child, 'exit');
  process.off('SIGINT', forward).off('SIGTERM', forward);
  if (code !== 0) process.exit(code ?? 1);
}

/** npm lists what it installed in node_modules/.package-lock.json. Optional packages differ by platform. */
function dependenciesAreCurrent() {
  const packagesIn = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).packages : {});
  const installed = packagesIn('node_modules/.package-lock.json');
  return Object.entries(packagesIn('package-lock.json')).every(
    ([path, { version, optional }]) => path === '' || optional || installed[path]?.version === version,
  );
}

const [verb, ...extra] = process.argv.slice(2);
if (!Object.hasOwn(PROGRAMS, verb)) {
  console.error(`Usage: node scripts/launch.mjs ${Object.keys(PROGRAMS).join('|')} [arguments]`);
  process.exit(2);
}
const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 20)) {
  console.error(`Fairlead needs Node.js 20.20 or later, and this is ${process.versions.node}.`);
  process.exit(1);
}
process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// A packed copy comes with dist/ and without the means to build it.
if (existsSync('scripts/build.mjs')) {
  if (!dependenciesAreCurrent()) {
    console.error('Installing dependencies');
    await run('npm', ['ci', '--include=dev', '--no-audit', '--no-fund']);
  }
  console.error('Building');
  await run(process.execPath, ['scripts/build.mjs']);
}
await run(process.execPath, ['dist/sandbox/tools.main.js']);
await run(process.execPath, [...PROGRAMS[verb], ...extra]);
