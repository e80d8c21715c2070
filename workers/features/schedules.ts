import type { StartFeature } from '../feature.js';

export const startSchedules: StartFeature = () => ({});
