import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { BundleActivities } from '../activities/bundle.js';
import { DELIVERY, SHORT_PASS } from '../temporal-config/timeouts.js';
import { Alarm } from './alarm.js';
import type { Carried, PassRequest, Subject } from '../activities/contract.js';
import { backoffMs, keepConverged, type Loop } from './loop.js';

const { reconcileBundle } = proxyLocalActivities<BundleActivities>(SHORT_PASS);
const { deliverBundle } = proxyActivities<BundleActivities>(DELIVERY);

/**
 * Each pass moves the rollout on, in the hub. Deliveries to direct clusters run beside the loop, so a slow cluster
 * holds up neither the next pass nor the other clusters.
 */
export async function bundleWorkflow(bundle: Subject, carried: Carried = {}): Promise<void> {
  let deliveries = 0;
  let failures = 0;
  let retry: Alarm | undefined;

  async function deliver(request: PassRequest, loop: Loop): Promise<void> {
    retry ??= new Alarm('retry delivery', () => loop.wake());
    deliveries++;
    try {
      const { retryInMs } = await deliverBundle(request);
      failures = 0;
      retry.set(retryInMs === undefined ? undefined : Date.now() + retryInMs);
      loop.wake();
    } catch {
      retry.set(Date.now() + backoffMs(++failures));
    } finally {
      deliveries--;
    }
  }

  await keepConverged(bundle, carried, {
    async pass(request, loop) {
      const report = await reconcileBundle(request);
      if (!report.gone && report.deliver) void deliver(request, loop);
      return report;
    },
    busy: () => deliveries > 0,
  });
}
