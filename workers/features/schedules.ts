import { createScheduleActivities } from '../../activities/schedule.js';
import { routeToSchedules } from '../../hub/schedules/router.js';
import type { StartFeature } from '../feature.js';

export const startSchedules: StartFeature = ({ hub, runs }) => {
  routeToSchedules(hub, runs.serve('Schedule', hub.schedules));
  return { activities: createScheduleActivities(hub) };
};
