import type { StartFeature } from '../feature.js';

export const startAgents: StartFeature = () => ({});
