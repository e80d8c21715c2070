import { timestamp } from '../../api/conditions.js';
import { InputError } from '../../api/errors.js';
import { GIT_REPO, type GitRepo } from '../../api/git-repo.js';
import { keyOf } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { sameJson, updateStatus } from '../../kube/update.js';

/** Lets the Bundles go that `seen` shows as held, and returns their names. It fails if that set has changed since. */
export async function approveRemovals(client: KubeClient, seen: GitRepo, by: string): Promise<string[]> {
  const title = `GitRepo ${keyOf(seen.metadata)}`;
  const bundles = seen.status?.removals?.held ?? [];
  if (bundles.length === 0) throw new InputError(`${title} holds no removals, so there is nothing to approve`);
  const written = await updateStatus(client, GIT_REPO, seen, ({ status, metadata: { uid = '' } }) => {
    if (!sameJson(status?.removals?.held, bundles))
      throw new InputError(`${title} now holds other removals. Look at them, then approve again`);
    return { ...status, removalApproval: { uid, bundles, by, at: timestamp() } };
  });
  if (!written) throw new InputError(`${title} was deleted meanwhile`);
  return bundles;
}
