import { retireAgent } from '../../hub/agents/retire.js';
import type { DeletionHook } from '../../hub/clusters/namespace.js';
import { startUpkeep } from '../../hub/upkeep.js';
import type { StartFeature } from '../feature.js';

/** Listed here rather than registered later, so that none can miss a deletion that was pending at start-up. */
const deletionHooks: readonly DeletionHook[] = [retireAgent];

export const startClusters: StartFeature = ({ hub, direct }) => {
  startUpkeep(hub, { probes: direct, deletionHooks });
  return {};
};
