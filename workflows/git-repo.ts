import { proxyActivities } from '@temporalio/workflow';
import type { Carried, Subject } from '../activities/contract.js';
import type { SourceActivities } from '../activities/source.js';
import { LONG_PASS } from '../temporal-config/timeouts.js';
import { keepConverged } from './loop.js';

const { syncGitRepo } = proxyActivities<SourceActivities>(LONG_PASS);

/**
 * Each pass brings the repository's Bundles to its newest commit. Polling happens in the worker, which signals only on
 * a change, so a quiet repository adds nothing to this history.
 */
export async function gitRepoWorkflow(repo: Subject, carried: Carried = {}): Promise<void> {
  await keepConverged(repo, carried, { pass: (request) => syncGitRepo(request) });
}
