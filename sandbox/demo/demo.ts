import type { Sandbox } from '../sandbox.js';

export const WORKSPACE = 'fleet-default';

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

/** Quotes a path for the user's shell, if it needs that. */
export function quoted(path: string): string {
  return /^[\w./@:-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;
}
