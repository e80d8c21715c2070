import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { CONTENT } from '../../api/content.js';
import { isNotFound } from '../../kube/errors.js';
import { debounceKeys, type Pace } from '../debounce.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';
import { contentsOfDeployment } from './references.js';

/** Each write stores the whole Content again, and nothing acts on the count, so it waits for a rollout to end. */
const LAZY: Pace = {
  quiet: { perKey: 100, least: 1000, most: 10_000 },
  age: { perKey: 0, least: 60_000, most: 60_000 },
};

const namedBy = (deployment: BundleDeployment | undefined) =>
  deployment && !deployment.metadata.deletionTimestamp ? contentsOfDeployment(deployment) : [];

/** Keeps `status.referenceCount` of each Content, for people to read. The collector does its own counting. */
export function startReferenceCounts(hub: Hub): void {
  const { client, log, signal } = hub;
  const counts = new Map<string, number>();
  /** The cache holds only metadata, so this remembers what each Content's status says. */
  const shown = new Map<string, { uid?: string; count: number }>();

  async function write(name: string): Promise<void> {
    const cached = hub.contents.get(name);
    if (!cached) return void shown.delete(name);
    const { uid } = cached.metadata;
    const known = shown.get(name);
    const before =
      known?.uid === uid ? known?.count : (await client.get(CONTENT, { name }, { signal }))?.status?.referenceCount;
    const count = counts.get(name) ?? 0;
    shown.delete(name);
    if (count !== (before ?? 0)) {
      const patch = { metadata: { uid }, status: { referenceCount: count } };
      await client
        .patch(CONTENT, { name }, patch, { subresource: 'status', metadataOnly: true, signal })
        .catch((error: unknown) => {
          if (!isNotFound(error)) throw error;
        });
    }
    shown.set(name, { uid, count });
  }

  const queue = new WorkQueue(write, { title: "writing a Content's status", concurrency: 2, log, signal });
  const touch = debounceKeys((name) => queue.add(name), LAZY);

  function add(name: string, amount: number): void {
    const count = (counts.get(name) ?? 0) + amount;
    if (count > 0) counts.set(name, count);
    else counts.delete(name);
    touch(name);
  }

  function recount(next: BundleDeployment | undefined, previous?: BundleDeployment): void {
    const [now, before] = [namedBy(next), namedBy(previous)];
    for (const name of now) {
      if (!before.includes(name)) add(name, 1);
      else if (counts.get(name) !== shown.get(name)?.count) touch(name);
    }
    for (const name of before) if (!now.includes(name)) add(name, -1);
  }

  for (const deployment of hub.deployments.list()) recount(deployment);
  for (const { metadata } of hub.contents.list()) touch(metadata.name);
  hub.deployments.onChange(recount);
  hub.contents.onChange((next, previous) => {
    if (next?.metadata.uid === previous?.metadata.uid) return;
    // The API server drops any status that comes with a new object.
    if (next) shown.set(next.metadata.name, { uid: next.metadata.uid, count: 0 });
    touch((next ?? previous)?.metadata.name ?? '');
  });
}
