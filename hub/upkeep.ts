import type { Probes } from '../planning/cluster-status.js';
import { startContentCollector } from './contents/collector.js';
import { startReferenceCounts } from './contents/reference-count.js';
import type { Hub } from './hub.js';
import { startClusterStatus } from './rollups/cluster-status.js';
import { startDeploymentDisplay } from './rollups/deployment-display.js';
import { startGroupStatus } from './rollups/group-status.js';
import { DEFAULT_GRACE_MS } from './sweep.js';
import { startClusterLifecycle } from './clusters/lifecycle.js';
import type { DeletionHook } from './clusters/namespace.js';
import { startOrphanSweep } from './clusters/orphans.js';

export interface UpkeepOptions {
  readonly probes?: Probes;
  readonly deletionHooks?: readonly DeletionHook[];
  /** How long a Content or cluster namespace must have been unused before it is deleted. */
  readonly graceMs?: number;
}

/** The work that follows from the watch caches alone and never passes through Temporal. It ends with `hub.signal`. */
export function startUpkeep(
  hub: Hub,
  { probes, deletionHooks = [], graceMs = DEFAULT_GRACE_MS }: UpkeepOptions = {},
): void {
  startClusterLifecycle(hub, startClusterStatus(hub, probes), deletionHooks);
  startGroupStatus(hub);
  startDeploymentDisplay(hub);
  if (hub.shard !== '') return;
  startOrphanSweep(hub, deletionHooks, graceMs);
  startReferenceCounts(hub);
  startContentCollector(hub, graceMs);
}
