import type { Schedule } from '../../api/schedule.js';
import { compileSchedule } from '../../planning/schedule.js';
import type { Hub } from '../hub.js';
import type { Member } from '../members.js';
import type { Wake } from '../waker.js';
import { clustersWithStaleFlags, sameFlags, wantedFlags } from './flags.js';

/** Wakes this shard's Schedules for the changes to Clusters, groups and other Schedules that alter what they write. */
export function routeToSchedules(hub: Hub, wake: Wake): void {
  const ownedIn = (workspace: string) => hub.schedulesIn(workspace).filter((schedule) => hub.owns(schedule));

  hub.members.onChange((next, previous) => {
    const { namespace = '', name = '' } = (next ?? previous)?.facts ?? {};
    for (const schedule of ownedIn(namespace)) {
      const [now, before] = [coverageOf(schedule, next), coverageOf(schedule, previous)];
      if (now !== before) wake(schedule, `cluster ${name} changed`);
    }
  });

  // Any one Schedule's pass repairs the flags of its whole workspace.
  hub.clusters.onChange((next, previous) => {
    if (!next || sameFlags(next.status, previous?.status)) return;
    const { namespace = '', name } = next.metadata;
    const [schedule] = ownedIn(namespace);
    if (schedule && !sameFlags(next.status, wantedFlags(hub, namespace)(next)))
      wake(schedule, `the flags of cluster ${name} are wrong`);
  });

  hub.schedules.onChange((next, previous) => {
    if (next && (hub.owns(next) || next.metadata.generation === previous?.metadata.generation)) return;
    const { namespace = '', name = '' } = (next ?? previous)?.metadata ?? {};
    const [schedule] = ownedIn(namespace);
    if (schedule && clustersWithStaleFlags(hub, namespace).length > 0) wake(schedule, `Schedule ${name} changed`);
  });
}

/** Something that stays identical for as long as the Schedule means the same for the cluster. */
function coverageOf(schedule: Schedule, member: Member | undefined): unknown {
  const coverage = member && compileSchedule(schedule).coverage(member.facts);
  return coverage && 'problem' in coverage ? coverage.problem : coverage;
}
