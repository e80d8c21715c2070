import { proxyActivities } from '@temporalio/workflow';
import type { Carried, Subject } from '../activities/contract.js';
import type { SourceActivities } from '../activities/source.js';
import { LONG_PASS } from '../temporal-config/timeouts.js';
import { keepConverged } from './loop.js';

const { syncHelmOp } = proxyActivities<SourceActivities>(LONG_PASS);

/**
 * Each pass brings the HelmOp's Bundle to the chart version that its range resolves to. The Bundle's own workflow then
 * rolls that out.
 */
export async function helmOpWorkflow(helmOp: Subject, carried: Carried = {}): Promise<void> {
  await keepConverged(helmOp, carried, { pass: (request) => syncHelmOp(request) });
}
