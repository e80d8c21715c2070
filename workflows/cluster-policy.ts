import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { PolicyActivities } from '../activities/cluster-policy.js';
import type { Carried, Subject } from '../activities/contract.js';
import { DELIVERY, SHORT_PASS } from '../temporal-config/timeouts.js';
import { Alarm } from './alarm.js';
import { backoffMs, keepConverged, type Loop } from './loop.js';

const { reviewPolicy } = proxyLocalActivities<PolicyActivities>(SHORT_PASS);
const { applyQueues, cleanUpQueues } = proxyActivities<PolicyActivities>(DELIVERY);

/**
 * Each pass works out on the hub which clusters need queues applied or cleaned up. Those batches run beside the loop,
 * so a silent cluster holds up neither the next edit nor another cluster's cleanup.
 */
export async function clusterPolicyWorkflow(policy: Subject, carried: Carried = {}): Promise<void> {
  let batches = 0;
  let failures = 0;
  let retry: Alarm | undefined;

  async function runBatch(activity: typeof applyQueues, loop: Loop): Promise<void> {
    batches++;
    try {
      await activity(policy);
      failures = 0;
      loop.wake();
    } catch {
      (retry ??= new Alarm('retry queues', () => loop.wake())).set(Date.now() + backoffMs(++failures));
    } finally {
      batches--;
    }
  }

  await keepConverged(policy, carried, {
    async pass(request, loop) {
      const report = await reviewPolicy(request);
      for (const phase of report.gone ? [] : report.due)
        void runBatch(phase === 'apply' ? applyQueues : cleanUpQueues, loop);
      return report;
    },
    busy: () => batches > 0,
  });
}
