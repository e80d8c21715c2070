import { keyOf, type Manifest } from '../../api/object.js';
import { helmTemplate } from '../../bundles/render/offline.js';
import type { RenderedChart } from '../../bundles/render/rendered.js';
import { isHook } from '../../bundles/render/stamp.js';
import { Blocked } from '../blocked.js';
import { capabilitiesOf } from '../capabilities.js';
import { helmDeploy } from '../helm/deploy.js';
import type { Job } from '../job.js';
import { convertFieldOwners, needsConversion } from '../objects/field-owners.js';
import { slotsOf } from '../objects/slots.js';
import { forEachPlace } from '../objects/stages.js';
import { assertMayTake, ownerOf } from '../ownership.js';
import { disown } from '../release/disown.js';
import { isSameRequest, recordLabels, recordMarks } from '../release/marks.js';
import type { Release } from '../release/store.js';
import { holdOn } from '../siblings.js';
import { assertWithinNamespace, copiesToRecord, furnishNamespace, leftoversOf, type Plan } from './plan.js';

/** How long someone else's helm gets to finish. Our own dies with its process, and only one runs on a release. */
const STRANGER_DEADLINE_MS = 10 * 60_000;

/** Helm refuses to touch a release that an interrupted run left pending. */
async function failIfInterrupted(job: Job, latest: Release): Promise<Release> {
  if (!/^(pending-|uninstalling)/.test(latest.status)) return latest;
  const age = Date.now() - Date.parse(latest.secret.creationTimestamp ?? '');
  if (ownerOf(job, latest) === 'stranger' && age < STRANGER_DEADLINE_MS) {
    throw new Blocked(`waiting for another helm to finish with release ${keyOf(latest)}`, { reason: 'Waiting' });
  }
  return (await job.site.releases.setStatus(job, latest, 'failed', 'Interrupted')) ?? latest;
}

/** Stands in for helm's own check of existing objects, which knows nothing of moves between bundles. */
async function inspect(job: Job, objects: readonly Manifest[]): Promise<void> {
  const { site, actor, signal } = job;
  const slots = await slotsOf(
    site.discovery,
    objects.filter((object) => !isHook(object)),
    job.release.namespace,
  );
  assertWithinNamespace(job, slots);
  await site.live.open(slots);
  await forEachPlace(slots, async (slot) => {
    const cached = site.live.cached(slot);
    const live = cached && !needsConversion(cached) ? cached : await site.live.read(slot, signal);
    if (!live) return;
    await assertMayTake(job, slot, live);
    if (needsConversion(live)) await convertFieldOwners(actor.client, slot.served!, live, signal);
  });
}

/** A run that finished just before its process died need not repeat its hooks. */
async function isFinished(job: Job, latest: Release): Promise<boolean> {
  if (latest.status !== 'deployed' || !isSameRequest(latest.marks, job)) return false;
  const slots = await slotsOf(job.site.discovery, latest.manifest.objects, latest.namespace);
  await job.site.live.open(slots);
  return slots.every((slot) => job.site.live.cached(slot));
}

export async function deployWithHelm(job: Job, plan: Plan, rendered: RenderedChart): Promise<Release> {
  const { site, release, options, signal } = job;
  const latest = plan.active.at(-1);
  if (latest && (await isFinished(job, latest))) return latest;
  const active = latest ? [...plan.active.slice(0, -1), await failIfInterrupted(job, latest)] : [];
  const chart = { rendered, releaseName: release.name, namespace: release.namespace, values: plan.values, options };

  // Helm prunes, at once and by name, what the record it upgrades from has and the new one lacks.
  const base = active.findLast(({ status }) => status === 'deployed') ?? active.at(-1);
  const held = base && holdOn(job.hub, job.deployment);
  const preview =
    held && (await helmTemplate(chart, { ...(await capabilitiesOf(site, signal)), signal }).catch(() => undefined));
  const left = base ? await disown(job, base, preview) : [];
  const annotations = recordMarks(job, await leftoversOf(job, active, left), copiesToRecord(job, plan));

  await furnishNamespace(job, plan);
  const access = { kubeconfig: site.client.connection.kubeconfig(), impersonate: job.actor.user, signal };
  const deploying = helmDeploy({
    ...chart,
    ...access,
    annotations,
    labels: recordLabels(job),
    inspect: (objects) => inspect(job, objects),
  });
  await deploying.catch(() => undefined);
  const written = (await site.releases.history(release, { signal })).at(-1);
  await deploying;
  const deployed = written && (await site.releases.read(release, written.version, signal));
  if (!deployed) throw new Error(`helm left no record of release ${keyOf(release)}`);
  return deployed;
}
