import { setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../../api/digest.js';
import type { Manifest } from '../../api/object.js';
import type { RenderedObjects } from '../../bundles/render/rendered.js';
import { Blocked } from '../blocked.js';
import { driftDespite, ignoresFor } from '../drift/ignores.js';
import { isExpiring } from '../health/expiry.js';
import type { Job } from '../job.js';
import { applyObject } from '../objects/apply.js';
import { needsConversion } from '../objects/field-owners.js';
import { belongsTo, describeObject, groupKindOf } from '../objects/identity.js';
import { intentOf } from '../objects/intent.js';
import { kindsDefinedBy, slotsOf, type Slot } from '../objects/slots.js';
import { forEachPlace, stagesOf } from '../objects/stages.js';
import { tidyHistory } from '../release/history.js';
import { manifestOf } from '../release/manifest.js';
import { isSameRequest, recordLabels, recordMarks } from '../release/marks.js';
import type { Release } from '../release/store.js';
import { assertWithinNamespace, copiesToRecord, furnishNamespace, leftoversOf, type Plan } from './plan.js';

/** By object key, the manifest that was last applied in full. Only this can show that no field has to be dropped. */
export type Applied = Map<string, Manifest>;

/**
 * Up to this many objects take moments to apply, so their record is written as deployed from the start, which saves a
 * write. The BundleDeployment's status, not the record's, says whether a revision was applied to the end.
 */
const MAX_QUICK_OBJECTS = 20;
const CRD_WAIT_MS = 30_000;

const digests = new WeakMap<Manifest, string>();

function digestOf(object: Manifest): string {
  if (!digests.has(object)) digests.set(object, sha256(JSON.stringify(object)));
  return digests.get(object)!;
}

const isServed = ({ served, apiVersion }: Slot) => served?.apiVersion === apiVersion;

function notServed(slot: Slot): Error {
  const remedy = slot.served
    ? `use ${slot.served.apiVersion}`
    : 'install its CRD first, for instance through dependsOn';
  return new Error(`${describeObject(slot)}: the cluster does not serve ${slot.kind} in ${slot.apiVersion}; ${remedy}`);
}

/** Waits for the kind of a stage whose CRD an earlier stage applied. */
export async function onceServed({ site, signal }: Job, stage: readonly Slot[]): Promise<readonly Slot[]> {
  const [first] = stage;
  if (!first || isServed(first)) return stage;
  const deadline = Date.now() + CRD_WAIT_MS;
  for (let pause = 20; Date.now() < deadline; pause = Math.min(pause * 2, 500)) {
    const served = await site.discovery.find(first.apiVersion, first.kind);
    if (served) {
      const slots = stage.map((slot) => ({ ...slot, served }));
      await site.live.open(slots);
      return slots;
    }
    await sleep(pause, undefined, { signal });
  }
  throw notServed(first);
}

function isCurrent({ site, release, options }: Job, slot: Slot, before: Manifest | undefined): boolean {
  if (!before || (before !== slot.object && digestOf(before) !== digestOf(slot.object))) return false;
  const live = site.live.cached(slot);
  if (!live) return isExpiring(slot.object);
  const ignores = ignoresFor(slot, options.diff?.comparePatches);
  return (
    belongsTo(release, live) &&
    !needsConversion(live) &&
    !driftDespite(ignores, intentOf(slot.object, slot, release), live)
  );
}

async function applyAll(job: Job, slots: readonly Slot[], applied: Applied): Promise<void> {
  for (const stage of stagesOf(slots)) {
    const changed = (await onceServed(job, stage)).filter((slot) => !isCurrent(job, slot, applied.get(slot.key)));
    await forEachPlace(changed, async (slot) => {
      const known = applied.delete(slot.key);
      const { deletionTimestamp } = (await applyObject(job, slot)).metadata;
      if (deletionTimestamp && !known) {
        throw new Blocked(`waiting for the deletion of the old ${describeObject(slot)} to finish`, {
          reason: 'Waiting',
        });
      }
      applied.set(slot.key, slot.object);
    });
  }
}

/** An attempt that is repeated or resumed keeps its record, so retries add no history. */
async function recordFor(job: Job, plan: Plan, rendered: RenderedObjects, slots: readonly Slot[]): Promise<Release> {
  const manifest = manifestOf(rendered.objects);
  const latest = plan.active.at(-1);
  if (latest?.version === plan.nextVersion - 1 && isSameRequest(latest.marks, job) && latest.manifest === manifest)
    return latest;

  const marks = recordMarks(job, await leftoversOf(job, plan.active, slots), copiesToRecord(job, plan));
  const metadata = { ...rendered.metadata, annotations: { ...rendered.metadata.annotations, ...marks } };
  const now = new Date().toISOString();
  const state =
    slots.length <= MAX_QUICK_OBJECTS
      ? { status: 'deployed', description: completed(plan.nextVersion) }
      : { status: latest ? 'pending-upgrade' : 'pending-install', description: 'Applying' };
  const record = {
    ...job.release,
    version: plan.nextVersion,
    info: { first_deployed: latest?.firstDeployed ?? now, last_deployed: now, ...state },
    chart: { ...rendered.chart, metadata },
    config: plan.values,
    manifest: manifest.text,
    hooks: rendered.hooks,
    apply_method: 'ssa',
  };
  return job.site.releases.create(job, record, manifest, recordLabels(job));
}

const completed = (version: number) => (version > 1 ? 'Upgrade complete' : 'Install complete');

/** Writes the record, and then the objects that it names. `applied` is kept true along the way. */
export async function deployInProcess(
  job: Job,
  plan: Plan,
  rendered: RenderedObjects,
  applied: Applied,
): Promise<Release> {
  const { site } = job;
  const slots = await slotsOf(site.discovery, rendered.objects, job.release.namespace);
  const defined = kindsDefinedBy(rendered.objects);
  const unknown = slots.find((slot) => !isServed(slot) && !defined.has(groupKindOf(slot)));
  if (unknown) throw notServed(unknown);
  assertWithinNamespace(job, slots);
  await site.live.open(slots);

  let release: Release | undefined = await recordFor(job, plan, rendered, slots);
  try {
    await furnishNamespace(job, plan);
    await applyAll({ ...job, version: release.version }, slots, applied);
  } catch (error) {
    // The failure that stopped the apply matters more than one in recording it.
    await recordFailure(job, release).catch(() => undefined);
    throw error;
  }
  if (release.status !== 'deployed')
    release = await site.releases.setStatus(job, release, 'deployed', completed(release.version));
  if (!release) throw new Error('the release record was deleted while its objects were being applied');
  await tidyHistory(job, release);
  return release;
}

async function recordFailure(job: Job, release: Release): Promise<void> {
  const description = "Failed; the BundleDeployment's status says why";
  const failed =
    release.status === 'failed' ? release : await job.site.releases.setStatus(job, release, 'failed', description);
  if (failed) await tidyHistory(job, failed);
}
