import { outcomeCondition, setCondition } from '../../api/conditions.js';
import { IMAGE_SCAN } from '../../api/image-scan.js';
import { CONDITION } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { updateStatus } from '../../kube/update.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';

const UNSUPPORTED = outcomeCondition(
  CONDITION.ready,
  'ImageScan is not supported, so no image tag is updated',
  'Unsupported',
);

/** Says on each ImageScan that nothing will act on it. */
export function reportImageScans(hub: Hub): void {
  const { client, log, signal } = hub;
  const scans = hub.watch(IMAGE_SCAN);
  async function report(key: string): Promise<void> {
    const scan = scans.get(key);
    if (!scan || !hub.owns(scan)) return;
    await updateStatus(
      client,
      IMAGE_SCAN,
      scan,
      ({ status }) => ({ ...status, conditions: setCondition(status?.conditions, UNSUPPORTED) }),
      { signal },
    );
  }
  const queue = new WorkQueue(report, { title: "writing an ImageScan's status", concurrency: 2, log, signal });
  scans.onChange((next) => next && queue.add(keyOf(next.metadata)));
}
