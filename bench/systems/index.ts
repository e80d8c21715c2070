import type { SystemName } from '../results.js';
import { fairlead, fairleadWithAgents } from './fairlead.js';
import { fleet } from './fleet.js';
import type { System } from './system.js';

export const SYSTEMS: Record<SystemName, System> = {
  fairlead,
  'fairlead-agent': fairleadWithAgents,
  fleet,
  floor: { version: fairlead.version, servers: () => Promise.resolve({ crds: true }) },
};
