import * as z from 'zod';
import {
  clusterCriteriaSchema,
  conditions,
  duration,
  flag,
  integer,
  optionalFields,
  text,
  texts,
  time,
} from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

export const scheduleSpecSchema = optionalFields({
  schedule: text.describe('When the window opens, as a cron expression.'),
  duration: duration.describe('How long the window lasts.'),
  location: text.describe('The IANA time zone of the expression.'),
  effect: z
    .enum(['Allow', 'Deny'])
    .describe('Allow, the default, permits changes only in the window. Deny forbids them in it.'),
  targets: optionalFields({ clusters: z.array(clusterCriteriaSchema) }).describe(
    'The Clusters of this namespace to cover.',
  ),
  resyncPeriod: duration.describe('How often everything is checked again. 0s turns it off.'),
});
export type ScheduleSpec = z.infer<typeof scheduleSpecSchema>;

export const scheduleStatusSchema = optionalFields({
  conditions,
  observedGeneration: integer,
  active: flag.describe('The window is in progress.'),
  nextStartTime: time,
  matchingClusters: texts,
});
export type ScheduleStatus = z.infer<typeof scheduleStatusSchema>;

export interface Schedule extends KubeObject {
  spec?: ScheduleSpec;
  status?: ScheduleStatus;
}

export const SCHEDULE = defineKind<Schedule>(FLEET_API_VERSION, 'Schedule', 'schedules');
