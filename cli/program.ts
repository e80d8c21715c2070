import { Command } from 'commander';
import { messageOf } from '../api/errors.js';
import { VERSION } from '../api/package.js';
import { useInstalledTools } from '../sandbox/tool-path.js';

const COMMANDS: Record<string, () => Promise<{ default: (command: Command) => void }>> = {
  agent: () => import('./commands/agent.js'),
  apply: () => import('./commands/apply.js'),
  approve: () => import('./commands/approve.js'),
  bundlediff: () => import('./commands/bundlediff.js'),
  cluster: () => import('./commands/cluster.js'),
  crds: () => import('./commands/crds.js'),
  deploy: () => import('./commands/deploy.js'),
  doctor: () => import('./commands/doctor.js'),
  explain: () => import('./commands/explain.js'),
  history: () => import('./commands/history.js'),
  pause: () => import('./commands/pause.js'),
  plan: () => import('./commands/plan.js'),
  reconcile: () => import('./commands/reconcile.js'),
  render: () => import('./commands/render.js'),
  resume: () => import('./commands/resume.js'),
  rollback: () => import('./commands/rollback.js'),
  schema: () => import('./commands/schema.js'),
  status: () => import('./commands/status.js'),
  takeover: () => import('./commands/takeover.js'),
  target: () => import('./commands/target.js'),
  test: () => import('./commands/test.js'),
  validate: () => import('./commands/validate.js'),
  worker: () => import('./commands/worker.js'),
};

/** Only the command that is asked for is loaded, which keeps start-up short. */
async function run(asked: string | undefined): Promise<void> {
  const program = new Command('fairlead')
    .description('Roll Kubernetes configuration out to many clusters')
    .version(VERSION);
  const all = Object.entries(COMMANDS);
  const named = all.filter(([name]) => name === asked);
  for (const [name, load] of named.length > 0 ? named : all) (await load()).default(program.command(name));
  await program.parseAsync();
}

// `fairlead render | head` closes the pipe early, which is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

useInstalledTools();
run(process.argv[2]).catch((error: unknown) => {
  const message = messageOf(error);
  const asJson = process.env.FLEET_JSON_OUTPUT === 'true';
  console.error(asJson ? JSON.stringify({ fleetErrorMessage: message }) : `error: ${message}`);
  process.exit(process.exitCode || 1);
});
