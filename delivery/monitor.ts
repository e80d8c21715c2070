import type { BundleDeployment } from '../api/bundle-deployment.js';
import type { Manifest } from '../api/object.js';
import type { DeploymentOptions } from '../api/options.js';
import { ApiError, hasCode } from '../kube/errors.js';

import { driftDespite, ignoresFor, scaledBy, withAutoscaling, type Ignores } from './drift/ignores.js';
import { patchText } from './drift/patch-text.js';
import { isExpiring, reportedState, stateOf, type JobState } from './health/expiry.js';
import { whyNotReady } from './health/readiness.js';
import type { Finding } from './health/report.js';
import { failing } from './health/verdict.js';
import { belongsTo, objectKey, setHashOf } from './objects/identity.js';
import { intentOf } from './objects/intent.js';
import { isRemovable } from './objects/remove.js';
import { placesOf, slotsOf, type Place, type Slot } from './objects/slots.js';
import { forEachPlace } from './objects/stages.js';
import type { Release } from './release/store.js';
import type { Site } from './site.js';

/** Follows the objects of one recorded revision. An object is judged again only when it or the options change. */
export class Monitor {
  readonly close: () => void;
  /** The release's record has been deleted. */
  lost = false;
  private readonly findings = new Map<string, Finding>();
  private readonly autoscalers = new Map<string, Manifest>();
  /** Jobs as they were last seen, which says how one ended once it is gone. */
  private readonly jobs = new Map<string, JobState>();
  /** Leftovers that we have deleted, until the watch says so too. */
  private readonly pruned = new Set<string>();
  private judgedBy = '';
  private changes = 0;

  private constructor(
    private readonly site: Site,
    readonly release: Release,
    readonly slots: readonly Slot[],
    readonly leftovers: readonly Place[],
    onChange: () => void,
  ) {
    for (const { object, namespace } of slots) {
      const scaled = scaledBy(object, namespace);
      if (scaled) this.autoscalers.set(objectKey(scaled), object);
    }
    const stopRecord = site.releases.onLoss(release, () => {
      this.lost = true;
      onChange();
    });
    const stopObjects = site.live.watch([...slots, ...leftovers], (key, previous) => {
      this.changes++;
      this.findings.delete(key);
      this.pruned.delete(key);
      if (previous?.kind === 'Job') this.jobs.set(key, stateOf(previous));
      onChange();
    });
    this.close = () => {
      stopRecord();
      stopObjects();
    };
  }

  static async open(site: Site, release: Release, onChange: () => void): Promise<Monitor> {
    const slots = await slotsOf(site.discovery, release.manifest.objects, release.namespace);
    const wanted = new Set(release.leftovers.length > 0 ? slots.map(({ key }) => key) : []);
    const leftovers = await placesOf(
      site.discovery,
      release.leftovers.filter((id) => !wanted.has(objectKey(id))),
    );
    await site.live.open([...slots, ...leftovers]);
    return new Monitor(site, release, slots, leftovers, onChange);
  }

  /** One finding for each object, in the manifest's order. Only a live read makes an object count as missing. */
  async assess(deployment: BundleDeployment, signal: AbortSignal): Promise<Finding[]> {
    const options = deployment.spec?.options ?? {};
    const rules = JSON.stringify([options.diff, options.ignore]);
    if (rules !== this.judgedBy) this.findings.clear();
    this.judgedBy = rules;

    const unseen = this.slots.filter((slot) => !this.findings.has(slot.key) && !this.site.live.cached(slot));
    const read = new Map<Slot, Manifest | undefined>();
    const before = this.changes;
    await forEachPlace(unseen, async (slot) => read.set(slot, await this.site.live.read(slot, signal)));

    const findings = this.slots.map((slot) => {
      const known = this.findings.get(slot.key);
      const cached = this.site.live.cached(slot);
      if (known || (!cached && !read.has(slot))) return known;

      const finding = this.judge(slot, cached ?? read.get(slot), deployment);
      // An event during the reads may have overtaken this one.
      if (cached || before === this.changes) this.findings.set(slot.key, finding);
      return finding;
    });
    return findings.every((finding) => finding !== undefined) ? findings : this.assess(deployment, signal);
  }

  /** Asks the server about every object, whatever the watches have said. */
  async refresh(signal: AbortSignal): Promise<void> {
    await this.site.live.refresh(this.slots, setHashOf(this.slots[0]?.object), signal);
    this.findings.clear();
  }

  /** The objects of earlier revisions that are still to be pruned. */
  extras(): Place[] {
    return this.leftovers.filter(
      (place) => !this.pruned.has(place.key) && isRemovable(this.release, this.site.live.cached(place)),
    );
  }

  notePruned(places: readonly Place[]): void {
    for (const { key } of places) this.pruned.add(key);
  }

  /** Why the server refuses one of the watches that this release depends on. A kind that is gone is merely missing. */
  refusal(): ApiError | undefined {
    const errors = this.slots.map((slot) => this.site.live.cacheOf(slot)?.error);
    return errors.find((error): error is ApiError => error instanceof ApiError && !hasCode(error, 404, 429));
  }

  ignoresOf(slot: Slot, live: Manifest | undefined, options: DeploymentOptions): Ignores {
    const ignores = ignoresFor(slot, options.diff?.comparePatches);
    return live ? withAutoscaling(ignores, live, this.autoscalers.get(slot.key)) : ignores;
  }

  private judge(slot: Slot, live: Manifest | undefined, { spec, status }: BundleDeployment): Finding {
    const options = spec?.options ?? {};
    const ignores = this.ignoresOf(slot, live, options);
    if (!live || !belongsTo(this.release, live, slot.object)) {
      const ended = !live && isExpiring(slot.object) && (this.jobs.get(slot.key) ?? reportedState(slot, status));
      if (ended === 'Failed') return { place: slot, unready: failing('It failed, and was then removed') };
      const expected = ignores.all || ended === 'Complete';
      return { place: slot, modified: expected ? undefined : { missing: true, exist: live && true } };
    }
    const drift = driftDespite(ignores, intentOf(slot.object, slot, this.release), live);
    // Values from a Secret may have been rendered into any field.
    const secret = slot.kind === 'Secret' || Boolean(options.helm?.valuesFrom?.some((source) => source.secretKeyRef));
    const expiring = isExpiring(slot.object) && stateOf(live) === 'Complete';
    const unready = expiring ? undefined : whyNotReady(live, options.ignore?.conditions);
    return { place: slot, live, unready, modified: drift && { patch: patchText(drift, secret) } };
  }
}
