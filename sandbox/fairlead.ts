import { execa } from 'execa';
import { packagePath } from '../api/package.js';
import { TetheredProcess, type ProcessOptions } from './process.js';

export const CLI_PATH = packagePath('dist', 'cli', 'main.js');

export interface CliOptions {
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly input?: string;
  readonly timeoutMs?: number;
}

export interface CliResult {
  /** Undefined when a signal or the timeout ended it. */
  readonly exitCode?: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs the built `fairlead` to its end. A failure is a result, not an exception. */
export async function runCli(args: readonly string[], options: CliOptions = {}): Promise<CliResult> {
  const { env, cwd, input = '', timeoutMs = 170_000 } = options;
  const { exitCode, stdout, stderr } = await execa(process.execPath, [CLI_PATH, ...args], {
    env: { ...process.env, ...env },
    extendEnv: false,
    cwd,
    input,
    timeout: timeoutMs,
    reject: false,
    stripFinalNewline: false,
  });
  return { exitCode, stdout, stderr };
}

export type LogRecord = { readonly msg?: string; readonly [field: string]: unknown };

/** A `fairlead` command that keeps running, such as the worker. */
export class FairleadProcess extends TetheredProcess {
  constructor(args: readonly string[], options?: ProcessOptions) {
    super(process.execPath, [CLI_PATH, ...args], options);
  }

  /** The lines of its output that are JSON log records. */
  records(): LogRecord[] {
    return this.lines.filter((line) => /^\{.*\}$/.test(line)).map((line) => JSON.parse(line) as LogRecord);
  }

  untilLogged(message: string): Promise<void> {
    const field = `"msg":${JSON.stringify(message)}`;
    return this.until(() => this.lines.some((line) => line.includes(field)));
  }
}
