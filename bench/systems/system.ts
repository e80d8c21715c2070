import type { SandboxOptions } from '../../sandbox/sandbox.js';
import type { TetheredProcess } from '../../sandbox/process.js';
import type { Observer } from '../requests.js';
import type { Trial } from '../trial.js';

/** How to run one of the things that are compared. */
export interface System {
  /** Why it cannot run here, if it cannot. */
  unavailable?(): string | undefined;
  version(): Promise<string>;
  servers(): Promise<Pick<SandboxOptions, 'crds' | 'temporal'>>;
  /** Starts what runs beside the hub, and adds it to `trial.processes`. */
  startControllers?(trial: Trial): Promise<void>;
  /** Without this, real clusters are reached directly. The agent's credential is already on the cluster. */
  startAgent?(trial: Trial, cluster: Observer): TetheredProcess;
  /** The program and leading arguments of its command line. */
  cli?(): readonly [string, ...string[]];
}
