import { atATenth, type Scenario } from '../scenario.js';
import { agentMemory } from './agent-memory.js';
import { cli } from './cli.js';
import { commands } from './commands.js';
import { deploy } from './deploy.js';
import { drift } from './drift.js';
import { fanOut } from './fan-out.js';
import { gitIdle, gitLargeRepo, gitRepos, gitWebhook } from './git.js';
import { handOver } from './hand-over.js';
import { helm, helmWithLookup } from './helm.js';
import { largeBundle } from './large-bundle.js';
import { latency } from './latency.js';
import { membership } from './membership.js';
import { plan } from './plan.js';
import { policyEdit, policyNodes } from './policy.js';
import { renderOnce } from './render-once.js';
import { rest } from './rest.js';
import { rollout } from './rollout.js';
import { shards } from './shards.js';
import { small } from './small.js';
import { templating } from './templating.js';
import { windowOpens } from './window.js';

/** `--only` also takes a position in this list, counted from 1. */
export const SCENARIOS: readonly Scenario[] = [
  fanOut,
  deploy,
  rollout,
  membership,
  helm,
  latency,
  small,
  cli,
  rest,
  atATenth(fanOut),
  atATenth(rollout),
  shards,
  helmWithLookup,
  largeBundle,
  renderOnce,
  templating,
  commands,
  atATenth(commands),
  policyEdit,
  policyNodes,
  plan,
  windowOpens,
  gitWebhook,
  gitRepos,
  gitLargeRepo,
  gitIdle,
  agentMemory,
  handOver,
  drift,
];
