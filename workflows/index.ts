export * from './bundle.js';
export * from './cluster-policy.js';
export * from './git-repo.js';
export * from './helm-op.js';
export * from './schedule.js';
