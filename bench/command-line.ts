import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { toYaml } from '../api/yaml.js';
import type { App } from './inputs.js';
import { SYSTEMS } from './systems/index.js';
import type { Trial } from './trial.js';

/** Saves each app as a folder with a `fleet.yaml`, under `folder` in the sandbox. */
export async function writeFolders({ sandbox }: Trial, folder: string, apps: readonly App[]): Promise<void> {
  for (const { bundle } of apps) {
    const { resources = [], ...options } = bundle.spec;
    for (const { name = '', content = '' } of [...resources, { name: 'fleet.yaml', content: toYaml(options) }]) {
      const file = join(sandbox.folder, folder, bundle.metadata.name, name);
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, content);
    }
  }
}

/** Times one run of the system's command line in the sandbox's folder, and returns what it printed. */
export async function timeCommand(trial: Trial, name: string, args: readonly string[]): Promise<string> {
  const [program = '', ...leading] = SYSTEMS[trial.system].cli?.() ?? [];
  const cwd = trial.sandbox.folder;
  // With this set, Node parses every root certificate before it runs anything. Nothing here needs one.
  const env = { ...trial.sandbox.env, NODE_EXTRA_CA_CERTS: undefined };
  let output = '';
  await trial.measure(name, async () => {
    output = (await execa(program, [...leading, ...args], { cwd, env, stdin: 'ignore', cancelSignal: trial.ended }))
      .stdout;
  });
  return output;
}

export function expectCount(output: string, pattern: RegExp, wanted: number): void {
  const found = output.match(pattern)?.length ?? 0;
  if (found !== wanted) throw new Error(`the output has ${found} matches of ${pattern}, not ${wanted}`);
}
