import type { StartFeature } from '../feature.js';

export const startSources: StartFeature = () => ({});
