import { proxyLocalActivities } from '@temporalio/workflow';
import type { ScheduleActivities } from '../activities/schedule.js';
import { SHORT_PASS } from '../temporal-config/timeouts.js';
import type { Carried, Subject } from '../activities/contract.js';
import { keepConverged } from './loop.js';

const { reconcileSchedule } = proxyLocalActivities<ScheduleActivities>(SHORT_PASS);

/** Each pass reports when a window next opens or closes, and the loop sleeps until then on a durable timer. */
export async function scheduleWorkflow(schedule: Subject, carried: Carried = {}): Promise<void> {
  await keepConverged(schedule, carried, { pass: (request) => reconcileSchedule(request) });
}
