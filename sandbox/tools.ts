import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdir, rename, rm, symlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import satisfies from 'semver/functions/satisfies.js';
import { messageOf } from '../api/errors.js';
import { toolsFolder, useInstalledTools } from './tool-path.js';
import { TOOL_NAMES, TOOLS, type Tool, type ToolName } from './tool-table.js';

export type { ToolName };

const INSTALL_TIMEOUT_MS = 15 * 60_000;

const run = (command: string, args: readonly string[]) =>
  promisify(execFile)(command, args, { env: process.env, timeout: INSTALL_TIMEOUT_MS });

export async function isUsable(name: ToolName, program: string = name): Promise<boolean> {
  const { versionArgs, versionPattern = /(\d+\.\d+\.\d+)/, usable }: Tool = TOOLS[name];
  const { stdout } = await run(program, versionArgs).catch(() => ({ stdout: '' }));
  return satisfies(versionPattern.exec(stdout)?.[1] ?? '', usable);
}

/** Puts the programs in `prefix/bin`. */
type Installer = (names: readonly ToolName[], prefix: string) => Promise<void>;

const fromConda =
  (manager: string): Installer =>
  async (names, prefix) => {
    const packages = new Set(names.map((name) => `${TOOLS[name].condaPackage}=${TOOLS[name].version}`));
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await run(manager, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages]);
  };

const fromReleases: Installer = async (names, prefix) => {
  const { downloadOf, downloadTool } = await import('./tool-download.js');
  for (const name of names) await downloadTool(downloadOf(name), join(prefix, 'bin', name));
};

const INSTALLERS = {
  micromamba: fromConda('micromamba'),
  conda: fromConda('conda'),
  'release downloads': fromReleases,
};

/** Each install has a folder of its own and is published by an atomic rename, so two at once cannot collide. */
async function installWith(installer: Installer, names: readonly ToolName[]): Promise<void> {
  const prefix = resolve(toolsFolder(), 'packages', randomUUID());
  try {
    await installer(names, prefix);
    for (const name of names) {
      if (!(await isUsable(name, join(prefix, 'bin', name)))) throw new Error(`its ${name} does not run here`);
    }
  } catch (error) {
    await rm(prefix, { recursive: true, force: true });
    throw error;
  }
  await mkdir(join(toolsFolder(), 'bin'), { recursive: true });
  for (const name of names) {
    const link = join(prefix, `${name}.link`);
    await symlink(join(prefix, 'bin', name), link);
    await rename(link, join(toolsFolder(), 'bin', name));
  }
}

/** Makes the named programs runnable by name in this process and its children, installing those that PATH lacks. */
export async function ensureTools(
  names: readonly ToolName[] = TOOL_NAMES,
  report: (message: string) => void = () => undefined,
): Promise<void> {
  useInstalledTools();
  const usable = await Promise.all(names.map((name) => isUsable(name)));
  const missing = names.filter((_, index) => !usable[index]);
  if (missing.length === 0) return;

  const wanted = missing.map((name) => `${name} ${TOOLS[name].version}`).join(', ');
  report(`Installing ${wanted} in ${toolsFolder()}`);
  const failures = [];
  for (const [source, installer] of Object.entries(INSTALLERS)) {
    try {
      return await installWith(installer, missing);
    } catch (error) {
      const absent = (error as NodeJS.ErrnoException).syscall === `spawn ${source}`;
      failures.push(`  ${source}: ${absent ? 'not on PATH' : messageOf(error).trim()}`);
    }
  }
  throw new Error(
    `Cannot install ${wanted}:\n${failures.join('\n')}\nPut the programs on PATH, or install micromamba and try again.`,
  );
}
