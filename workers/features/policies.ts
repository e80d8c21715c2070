import type { StartFeature } from '../feature.js';

export const startPolicies: StartFeature = () => ({});
