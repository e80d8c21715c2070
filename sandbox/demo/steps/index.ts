import type { Step } from '../demo.js';
import { agent } from './agent.js';
import { clusters } from './clusters.js';
import { examples } from './examples.js';
import { git } from './git.js';
import { policy } from './policy.js';
import { staged } from './staged.js';
import { worker } from './worker.js';

/** In the order that they run. */
export const STEPS: readonly Step[] = [worker, clusters, agent, examples, git, policy, staged];
