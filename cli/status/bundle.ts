import type { Bundle } from '../../api/bundle.js';
import { findCondition } from '../../api/conditions.js';
import { refOf } from '../../api/object.js';
import { partitionBars } from '../../hub/bundle/details.js';
import { BUNDLE_CONDITION } from '../../hub/bundle/status.js';
import { describeModified, describeNonReady } from '../../planning/ready-message.js';
import { someOf } from '../../planning/rollout/wording.js';
import { shortCommit, table } from '../print.js';
import type { Placement } from './placements.js';
import type { Row } from './row.js';

const section = (lines: readonly string[]) => (lines.length > 0 ? ['', ...lines] : []);

export function bundleLines({ status = {} }: Bundle, row: Row, placements: readonly Placement[]): string[] {
  const { rollout, summary, conditions, partitions } = status;
  const waiting = summary?.nonReadyResources ?? [];
  const unlisted = (summary?.desiredReady ?? 0) - (summary?.ready ?? 0) - waiting.length;
  const notes = [BUNDLE_CONDITION.removalsHeld, BUNDLE_CONDITION.partitioned].flatMap(
    (type) => findCondition(conditions, type)?.message ?? [],
  );

  const byVersion = new Map<string, Placement[]>();
  for (const placement of placements) {
    const key = `${placement.revision} ${placement.commit}`;
    byVersion
      .set(key, byVersion.get(key) ?? [])
      .get(key)
      ?.push(placement);
  }
  const versions = [...byVersion.values()].map((group) => [
    group[0]?.revision ?? 'none',
    shortCommit(group[0]?.commit),
    someOf(
      group.map(({ cluster }) => refOf(cluster).name),
      8,
    ),
  ]);

  const problems = waiting.map(({ name, bundleState, message, nonReadyStatus = [], modifiedStatus = [] }) => [
    name,
    bundleState,
    message ||
      [...nonReadyStatus.map(describeNonReady), ...modifiedStatus.map(describeModified)].slice(0, 2).join('; '),
  ]);
  return [
    ...(rollout ? [`Rollout ${rollout.number} of revision ${rollout.revision}: ${rollout.phase}`] : []),
    ...notes.filter((note) => note !== row.message),
    ...section(partitionBars(partitions)),
    ...section(versions.length > 0 ? table([['REVISION', 'COMMIT', 'CLUSTERS'], ...versions]) : []),
    ...section(problems.length > 0 ? table([['CLUSTER', 'STATE', 'MESSAGE'], ...problems]) : []),
    ...(unlisted > 0 ? [`and ${unlisted} more; ask about any with: fairlead explain ${row.name} CLUSTER`] : []),
  ];
}
