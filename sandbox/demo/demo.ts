import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../sandbox.js';

export const WORKSPACE = 'fleet-default';

const PATIENCE_MS = 180_000;

export const CLUSTER_LABELS = {
  dev: { env: 'dev', region: 'eu' },
  'prod-eu': { env: 'prod', region: 'eu' },
  'prod-us': { env: 'prod', region: 'us' },
};

export interface Suggestion {
  readonly what: string;
  readonly commands: readonly string[];
}

export interface Step {
  readonly title: string;
  /** Returns when the step's work is ready, and throws if it cannot be: that is what `--once` checks. */
  run(sandbox: Sandbox, options: { readonly once?: boolean }): Promise<void>;
  /** What the user can try once everything runs. */
  suggestions?(sandbox: Sandbox): Suggestion[];
}

/** Shows the command and its output as it comes, and throws if it fails. */
export async function fairlead(sandbox: Sandbox, args: readonly string[], cwd?: string): Promise<void> {
  console.log(`  $ fairlead ${args.join(' ')}`);
  const child = sandbox.spawn(args, { cwd, onLine: (line) => console.log(`    ${line}`) });
  const code = await child.exited;
  if (code !== 0) throw new Error(`fairlead ${args[0]} ended with exit code ${code}`);
}

/** Asks until nothing is missing. At the deadline, what is still missing becomes the error. */
export async function untilDone(missing: () => Promise<string | undefined>): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(200)) {
    const problem = await missing();
    if (!problem) return;
    if (Date.now() > deadline) throw new Error(problem);
  }
}

/** Quotes a path for the user's shell, if it needs that. */
export function quoted(path: string): string {
  return /^[\w./@:-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}
