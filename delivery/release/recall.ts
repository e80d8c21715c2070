import type { Pass } from '../job.js';
import type { ReleaseRef } from '../objects/identity.js';
import { ownerOf } from '../ownership.js';
import { MARK } from './marks.js';
import type { Release } from './store.js';

export interface Recalled {
  /** Undefined when the cluster has no record of the deployment. */
  readonly release: Release | undefined;
  /** Some later revision has touched the objects. */
  readonly overtaken: boolean;
  /** That revision was one of ours that never finished, so the objects are a mixture. */
  readonly interrupted: boolean;
}

/** Finds the record of the deployment that a BundleDeployment's status says was applied, whoever wrote it. */
export async function recall(
  pass: Pass,
  recorded: ReleaseRef & { version: number },
  id: string | undefined,
): Promise<Recalled> {
  const { site, signal } = pass;
  const newest = (await site.releases.history(recorded)).at(-1);
  const latest =
    newest && newest.version > recorded.version ? await site.releases.read(newest, newest.version, signal) : undefined;
  const ours = latest !== undefined && ownerOf(pass, latest) !== 'stranger';
  const latestID = latest?.marks[MARK.deploymentID];
  // A rollback, such as that of a failed atomic upgrade, records the same deployment under a new number.
  if (ours && latest.status === 'deployed' && latestID === id)
    return { release: latest, overtaken: false, interrupted: false };
  return {
    release: await site.releases.read(recorded, recorded.version, signal),
    overtaken: latest !== undefined,
    interrupted: ours && latestID !== undefined && !latest.description.startsWith('Rollback'),
  };
}
