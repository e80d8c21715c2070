import type { Manifest } from '../../api/object.js';
import { hasCode } from '../../kube/errors.js';
import { onceServed } from '../deploy/in-process.js';
import type { Finding } from '../health/report.js';
import type { Job } from '../job.js';
import type { Monitor } from '../monitor.js';
import { applyObject } from '../objects/apply.js';
import { FIELD_MANAGER } from '../objects/field-owners.js';
import { belongsTo } from '../objects/identity.js';
import { intentOf } from '../objects/intent.js';
import type { Slot } from '../objects/slots.js';
import { forEachPlace, stagesOf } from '../objects/stages.js';
import { driftDespite, yielding } from './ignores.js';

/** An object that someone else has taken is reported, never fought over. */
export const isCorrectable = ({ modified }: Finding): boolean => Boolean(modified && !modified.exist);

async function correctObject(job: Job, monitor: Monitor, slot: Slot, force: boolean): Promise<void> {
  const { site, actor, release, signal } = job;
  const kind = slot.served!;
  const ignoresOf = (live: Manifest) => monitor.ignoresOf(slot, live, job.options);
  const sparing = (intent: Manifest, live: Manifest) => yielding(intent, live, ignoresOf(live));
  let refusal: unknown;
  const live = await applyObject(job, slot, sparing).catch((error: unknown) => {
    if (!hasCode(error, 422)) throw error;
    refusal = error;
    return site.live.read(slot, signal);
  });
  if (!live || !belongsTo(release, live, slot.object)) throw refusal;

  // An apply cannot take away what others added to a list, such as a renumbered port.
  const intent = sparing(intentOf(slot.object, slot, release), live);
  const drift = driftDespite({ all: false, pointers: [], operations: [] }, intent, live);
  const { resourceVersion, finalizers, ownerReferences } = live.metadata;
  const options = { fieldManager: FIELD_MANAGER, signal };
  if (force) {
    const metadata = { finalizers, ownerReferences, ...intent.metadata, resourceVersion };
    site.live.record(slot, await actor.client.replace(kind, { ...intent, metadata }, options));
  } else if (drift) {
    const patch = { ...drift, metadata: { ...(drift.metadata as object), resourceVersion } };
    site.live.record(slot, await actor.client.patch(kind, slot, patch, options));
  }
}

/** Puts back, from the recorded revision, only the objects that drifted. It writes no new revision. */
export async function correctDrift(
  job: Job,
  monitor: Monitor,
  findings: readonly Finding[],
  force: boolean,
): Promise<void> {
  const drifted = new Set(findings.filter(isCorrectable).map(({ place }) => place.key));
  // Taking ownership is for installs: here it would set two bundles fighting.
  const careful = { ...job, options: { ...job.options, helm: { ...job.options.helm, takeOwnership: false } } };
  for (const stage of stagesOf(monitor.slots.filter(({ key }) => drifted.has(key)))) {
    const served = stage[0]?.served ? stage : await onceServed(job, stage);
    await forEachPlace(served, (slot) => correctObject(careful, monitor, slot, force));
  }
}
