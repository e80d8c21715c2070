// Builds dist/. Dependencies are bundled into shared chunks, because loading them file by file costs each command
// several tenths of a second.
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

/** zod exports its messages in dozens of languages, a fifth of all that a command would load. English stays. */
const withoutLocales = {
  name: 'without-locales',
  setup: ({ onLoad }) => onLoad({ filter: /\/zod\/v4\/locales\/index\.js$/ }, () => ({ contents: 'export {};' })),
};

/** A program is a `main.ts` or a `*.main.ts`; each command is loaded on its own. */
async function buildPrograms() {
  const all = (await Promise.all(['cli', 'sandbox', 'bench', 'bundles', 'delivery', 'workers'].map(sources))).flat();
  await build({
    entryPoints: all.filter((file) => /[/.]main\.ts$|^cli\/commands\/[^/]+$/.test(file)),
    outbase: '.',
    outdir: 'dist',
    chunkNames: 'chunks/[name]-[hash]',
    bundle: true,
    splitting: true,
    // Less text to parse at each start. Names stay, so that stack traces can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: ['@temporalio/*'],
    banner: {
      js: "import { createRequire as __requireFrom } from 'node:module'; const require = __requireFrom(import.meta.url);",
    },
    plugins: [withoutLocales],
    logLevel: 'warning',
  });
  await chmod('dist/cli/main.js', 0o755);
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
await buildPrograms();
await buildWorkflows();
await import('./chart-crds.mjs');
