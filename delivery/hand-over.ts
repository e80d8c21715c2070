import { BUNDLE_DEPLOYMENT } from '../api/bundle-deployment.js';
import type { Job, Pass } from './job.js';

// A shard hears that a BundleDeployment has left it by a watch, which can lag. What it has yet to do would then undo
// the new shard's work, so a record that it did not expect makes it ask the hub. Agents have no shards.

/** Throws unless a live read shows that the BundleDeployment is still this shard's. */
export async function assertStillOurs({ hub, deployment: { metadata }, signal }: Pass): Promise<void> {
  if (!hub.owns) return;
  const live = await hub.client.get(BUNDLE_DEPLOYMENT, metadata, { metadataOnly: true, signal });
  if (live ? !hub.owns(live) : !metadata.deletionTimestamp)
    throw new Error('the BundleDeployment is gone, or has moved to another shard');
}

/** To be called before each write to an object. With `live`, the cluster is asked as well as the cache. */
export async function assertNotOvertaken(job: Job, live: boolean): Promise<void> {
  const { site, hub, release, version, signal } = job;
  if (!hub.owns || version === undefined) return;
  const newest = (await site.releases.history(release, live ? { signal } : undefined)).at(-1);
  if (newest?.version !== version) await assertStillOurs(job);
}
