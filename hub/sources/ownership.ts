import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import type { Labels } from '../../api/object.js';
import { isRecord } from '../../api/records.js';

export const SOURCE_FIELD_MANAGER = 'fairlead-source';

/** Fleet's own `apply` writes under the second name. */
const OUR_MANAGERS = [SOURCE_FIELD_MANAGER, 'fleet'];

/** What makes a Bundle, such as `GitRepo shop`. Undefined for one that was applied by hand. */
export function makerOf({ metadata: { labels = {} } }: Bundle): string | undefined {
  if (labels[LABEL.helmOpName]) return `HelmOp ${labels[LABEL.helmOpName]}`;
  return labels[LABEL.repoName] ? `GitRepo ${labels[LABEL.repoName]}` : undefined;
}

/** The wanted labels or annotations, and those that other writers put on the live object. */
export function withOthersKeys(live: Bundle, field: 'labels' | 'annotations', wanted: Labels = {}): Labels | undefined {
  const ours = new Set(
    (live.metadata.managedFields ?? [])
      .filter(({ manager = '' }) => OUR_MANAGERS.includes(manager))
      .flatMap(({ fieldsV1 }) => {
        const metadata = fieldsV1?.['f:metadata'];
        const keys = isRecord(metadata) && metadata[`f:${field}`];
        return isRecord(keys) ? Object.keys(keys) : [];
      }),
  );
  const others = Object.entries(live.metadata[field] ?? {}).filter(([key]) => !ours.has(`f:${key}`));
  const all = { ...Object.fromEntries(others), ...wanted };
  return Object.keys(all).length > 0 ? all : undefined;
}
