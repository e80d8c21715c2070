import { ANNOTATION } from '../api/keys.js';
import { AGENT_BUNDLE_PREFIX } from '../api/names.js';
import { keyOf } from '../api/object.js';
import { copyIds, removeCopies } from './copies.js';
import { helmUninstall } from './helm/uninstall.js';
import { recordedRelease, wantedRelease, type Job, type Pass } from './job.js';
import { deleteNamespace } from './namespace.js';
import { sameRelease, type ReleaseRef } from './objects/identity.js';
import { removeObjects } from './objects/remove.js';
import { ownerOf } from './ownership.js';
import { disown } from './release/disown.js';
import { activeReleases, distinct, inventoryOf } from './release/history.js';
import { MARK } from './release/marks.js';
import type { Release } from './release/store.js';
import { liveBeside } from './siblings.js';

/** A job with the rights that a release was deployed with. */
export async function jobOn(pass: Pass, release: Release): Promise<Job> {
  const { accounts } = pass.site;
  const { agentNamespace } = pass.placement;
  const account = release.marks[ANNOTATION.serviceAccount];
  const actor = account ? accounts.as(agentNamespace, account) : await accounts.actor(agentNamespace, undefined);
  return { ...pass, actor, release, version: release.version, options: pass.deployment.spec?.options ?? {} };
}

async function removeRelease(pass: Pass, ref: ReleaseRef, renamed: boolean): Promise<void> {
  const { site, hub, deployment, signal } = pass;
  const history = await site.releases.history(ref, { signal });
  const active = await activeReleases(pass, history);
  const latest = active.at(-1);
  if (!latest || ownerOf(pass, latest) !== 'us') return;
  // Another bundle asks for this very release, and will upgrade it in place.
  if (liveBeside(hub, deployment).some((other) => sameRelease(wantedRelease(other), ref))) return;

  const job = await jobOn(pass, latest);
  // Asking to keep the objects counts even if that revision never got as far as the cluster.
  const keep = job.options.keepResources || latest.marks[ANNOTATION.keepResources] === 'true';
  if (!keep) {
    const inventory = await inventoryOf(site, active);
    await site.live.open(inventory);
    // After a rename the application lives on, so its delete hooks must not run.
    if (latest.hasDeleteHooks && !renamed) {
      const listed = new Set((await disown(job, latest)).map(({ key }) => key));
      await removeObjects(
        job,
        inventory.filter(({ key }) => !listed.has(key)),
      );
      const access = { kubeconfig: site.client.connection.kubeconfig(), impersonate: job.actor.user, signal };
      const { timeoutSeconds } = job.options.helm ?? {};
      await helmUninstall({ ...access, releaseName: ref.name, namespace: ref.namespace, timeoutSeconds });
    } else {
      await removeObjects(job, inventory);
    }
    await removeCopies(job, distinct([...active.flatMap(({ copies }) => copies), ...copyIds(deployment)]));
  }
  // The newest record goes last, so an interrupted removal can still find everything.
  for (const revision of history) await site.releases.delete(job, revision);
  if (!keep && (latest.marks[MARK.deleteNamespace] || job.options.deleteNamespace)) await deleteNamespace(job);
}

/** Removes a BundleDeployment's releases. With `successor`, only those that it had under another name or namespace. */
export async function uninstall(pass: Pass, successor?: ReleaseRef): Promise<void> {
  const { site, deployment, placement } = pass;
  // An agent must not uninstall itself.
  if (deployment.metadata.name.startsWith(AGENT_BUNDLE_PREFIX)) return;
  const named = [recordedRelease(deployment), deployment.spec?.deploymentID ? wantedRelease(deployment) : undefined];
  const known = named.filter((ref) => ref !== undefined);
  if (!successor) await Promise.all(known.map((ref) => site.releases.history(ref)));
  const labelled = site.releases.find('deployment', `${placement.identity}/${deployment.metadata.name}`);
  const releases = new Map(
    [...known, ...labelled].map(({ namespace, name }) => [keyOf({ namespace, name }), { namespace, name }]),
  );
  if (successor) releases.delete(keyOf(successor));
  for (const ref of releases.values()) await site.inTurn(ref, () => removeRelease(pass, ref, Boolean(successor)));
}
