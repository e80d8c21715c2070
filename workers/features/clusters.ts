import type { StartFeature } from '../feature.js';

export const startClusters: StartFeature = () => ({});
