import type { DirectHost } from '../delivery/direct/host.js';
import type { Hub } from '../hub/hub.js';
import type { WorkflowKind } from '../temporal-config/names.js';
import type { Runs } from './runs.js';
import type { Settings } from './settings.js';

/** What a worker that holds its Lease offers to each of its parts. The hub's caches are synced. */
export interface WorkerContext {
  readonly hub: Hub;
  readonly runs: Runs;
  readonly direct: DirectHost;
  readonly settings: Settings;
}

export interface Feature {
  /** Wrap each in `attempt`. */
  readonly activities?: object;
  /** When the remote of a GitRepo or HelmOp was last asked, in milliseconds since the epoch. */
  readonly polledAt?: (kind: WorkflowKind, key: string) => number | undefined;
  /** For what `hub.signal` does not stop by itself. */
  stop?(): Promise<void>;
}

export type StartFeature = (context: WorkerContext) => Feature | Promise<Feature>;
