import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CLI_PATH } from '../fairlead.js';
import type { Sandbox } from '../sandbox.js';
import { toolsFolder } from '../tool-path.js';
import { quoted, type Suggestion } from './demo.js';
import { workerLogPath } from './steps/worker.js';

/** A file that points a shell at the sandbox, and puts `fairlead` and the tools on its PATH. */
async function writeShellSetup(sandbox: Sandbox): Promise<string> {
  const bin = join(sandbox.folder, 'bin');
  await mkdir(bin);
  await symlink(CLI_PATH, join(bin, 'fairlead'));
  const lines = Object.entries(sandbox.env).map(([name, value]) =>
    value === undefined ? `unset ${name}` : `export ${name}=${quoted(value)}`,
  );
  lines.push(`export PATH=${quoted(bin)}:${quoted(join(toolsFolder(), 'bin'))}:"$PATH"`);
  const file = join(sandbox.folder, 'env.sh');
  await writeFile(file, `${lines.join('\n')}\n`);
  return file;
}

export async function welcome(sandbox: Sandbox, suggestions: readonly Suggestion[]): Promise<string> {
  const places = [
    ['Temporal UI', sandbox.temporal?.uiUrl],
    ...[sandbox.hub, ...sandbox.clusters].map(({ name, kubeconfigPath }) => [`${name} kubeconfig`, kubeconfigPath]),
    ['Worker log', workerLogPath(sandbox)],
  ];
  return [
    ...places.map(([what = '', where]) => `  ${what.padEnd(20)}${where}`),
    '',
    'In another terminal:',
    `     . ${quoted(await writeShellSetup(sandbox))}`,
    ...suggestions.flatMap(({ what, commands }, index) => [
      '',
      `  ${index + 1}. ${what}:`,
      ...commands.map((command) => `     ${command}`),
    ]),
  ].join('\n');
}
