// Builds dist/. Dependencies are bundled, because loading them file by file costs each command several tenths of a second.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { chmod, copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

async function sources(folder) {
  const names = existsSync(folder) ? await readdir(folder, { recursive: true }) : [];
  return names.filter((name) => name.endsWith('.ts')).map((name) => `${folder}/${name}`);
}

/** By library file, what it imports and we never call: a third of the program, and slow to set up. */
const UNUSED = {
  '/client-node/dist/config.js': /^(\.\/gen\/index\.js|node-fetch)$/,
  '/undici/index.js': /^\.\/lib\/(mock|cache|interceptor|web\/(cookies|websocket|eventsource))/,
};

const withoutUnused = {
  name: 'without-unused',
  setup({ onResolve, onLoad }) {
    for (const [file, filter] of Object.entries(UNUSED)) {
      onResolve({ filter }, ({ path, importer }) =>
        importer.endsWith(file) ? { path, namespace: 'unused' } : undefined,
      );
    }
    onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

const common = {
  bundle: true,
  // Less text to parse at each start. Names stay, so that stack traces can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: 'linked',
  platform: 'node',
  target: 'node20',
  external: ['@temporalio/*'],
  plugins: [withoutUnused],
  logLevel: 'warning',
};

/** `fairlead` is a small launcher and one script, since V8's code cache serves scripts and not modules. */
async function buildCommandLine() {
  await build({
    ...common,
    entryPoints: ['cli/program.ts'],
    outfile: 'dist/cli/program.js',
    format: 'cjs',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__url' },
    banner: { js: '(function (require, __url) { "use strict";' },
    footer: { js: '})' },
  });
  const digest = createHash('sha256')
    .update(await readFile('dist/cli/program.js'))
    .digest('hex');
  await build({
    ...common,
    entryPoints: ['cli/main.ts'],
    outfile: 'dist/cli/main.js',
    format: 'esm',
    define: { PROGRAM_DIGEST: JSON.stringify(digest) },
  });
  await chmod('dist/cli/main.js', 0o755);
}

/** Each `main.ts` or `*.main.ts` of the sandbox and the benchmark. */
async function buildPrograms() {
  const all = (await Promise.all(['sandbox', 'bench'].map(sources))).flat();
  await build({
    ...common,
    entryPoints: all.filter((file) => /[/.]main\.ts$/.test(file)),
    outbase: '.',
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    splitting: true,
    format: 'esm',
    banner: {
      js: "import { createRequire as __requireFrom } from 'node:module'; const require = __requireFrom(import.meta.url);",
    },
  });
}

/** Temporal's bundler takes seconds, so its output is kept until its inputs change. */
async function buildWorkflows() {
  if (!existsSync('workflows/index.ts')) return;
  const hash = createHash('sha256');
  const inputs = [...(await sources('workflows')), ...(await sources('temporal-config')), 'package.json'];
  for (const file of inputs.sort()) hash.update(await readFile(file));
  const kept = `.cache/workflows-${hash.digest('hex').slice(0, 16)}.js`;
  if (!existsSync(kept)) {
    const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
    const workflowsPath = `${process.cwd()}/workflows/index.ts`;
    const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
    await mkdir('.cache', { recursive: true });
    await writeFile(kept, code);
  }
  await copyFile(kept, 'dist/workflows.js');
}

await rm('dist', { recursive: true, force: true });
await Promise.all([buildCommandLine(), buildPrograms()]);
await buildWorkflows();
await import('./chart-crds.mjs');
