import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { SECRET } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { ANNOTATION, FINALIZER } from '../../api/keys.js';
import type { ObjectRef } from '../../api/object.js';
import { sameJson, setFinalizer } from '../../kube/update.js';
import { memoryOf, revisionsInUse } from '../../planning/rollout/lifecycle.js';
import type { Hub } from '../hub.js';
import { irreversibleSteps, LiveReads, refreshDeployments } from './live-reads.js';
import type { Deleting, Outlook, Planned } from './outlook.js';
import { pruneRevisions, saveRevision } from './revisions.js';
import { storeStatus } from './status-writer.js';
import { project } from './status.js';
import type { Surveyor } from './surveyor.js';
import { Turns } from './turns.js';
import { bulkWrites, DeploymentWriter } from './writer.js';

/** How often one pass starts over because the Bundle changed under it. */
const MAX_ROUNDS = 8;
/** Well inside the activity's timeout. The router asks for another pass while writes remain. */
const TURN_WAIT_MS = 60_000;

type Subject = ObjectRef & { readonly uid: string };

export const remembersOtherwise = ({ bundle, memory }: Planned): boolean =>
  !sameJson(memoryOf(memory), memoryOf(bundle.status));

/** One pass over a Bundle: plan, confirm, remember, then write. It may stop at any line and run again. */
export class BundlePass {
  private readonly writer: DeploymentWriter;
  private readonly live: LiveReads;
  private readonly turns = new Turns();

  constructor(
    private readonly hub: Hub,
    private readonly surveyor: Surveyor,
  ) {
    this.writer = new DeploymentWriter(hub, surveyor);
    this.live = new LiveReads(hub);
  }

  /** Returns the outlook afterwards, or undefined if the Bundle is gone or no longer ours. */
  async run(subject: Subject, signal: AbortSignal): Promise<Outlook | undefined> {
    const turn = { held: false };
    try {
      const outlook = await this.converge(subject, turn, signal);
      if (outlook) this.surveyor.siblings.passed(outlook);
      return outlook;
    } finally {
      if (turn.held) this.turns.release();
    }
  }

  private async converge(subject: Subject, turn: { held: boolean }, signal: AbortSignal): Promise<Outlook | undefined> {
    const { hub, surveyor, turns } = this;
    const confirmed = new Set<string>();
    let remembered: Planned | undefined;

    for (let round = 0; round < MAX_ROUNDS; round++) {
      const stale = hub.staleCaches();
      if (stale.length > 0)
        throw new Error(`not following the hub's ${stale.join(', ')} just now, so nothing is changed`);
      const found = hub.subject(hub.bundles, subject);
      if (found && !found.metadata.deletionTimestamp) await this.prepare(found, signal);
      const bundle = hub.subject(hub.bundles, subject);
      if (!bundle) return undefined;
      const outlook = surveyor.survey(bundle);
      if (!outlook) continue;

      if (outlook.kind === 'planned') {
        const steps = irreversibleSteps(outlook);
        if (steps.some((step) => !confirmed.has(step))) {
          await this.live.confirm(outlook, steps, signal);
          for (const step of steps) confirmed.add(step);
          continue;
        }
        if (!(await this.remember(outlook, signal))) continue;
        if (remembersOtherwise(outlook)) remembered ??= outlook;
      }
      if (bulkWrites(outlook) && !(turn.held ||= turns.takeFree())) {
        if (!(turn.held = await turns.waitFor(bulkWrites(outlook), TURN_WAIT_MS))) return outlook;
        // What was planned and confirmed before the wait is old by now.
        confirmed.clear();
        continue;
      }
      const wrote = await this.writer.carryOut(outlook, signal);
      if (remembered) await this.tidy(remembered, signal);
      const latest = hub.subject(hub.bundles, subject);
      const after = (latest && (wrote || latest !== bundle) && surveyor.survey(latest)) || outlook;
      if (after.kind !== 'deleting') return after;
      if (after.remove.length + after.release.length > 0 && wrote && round < 2) continue;
      return (await this.finish(after, signal)) ? undefined : after;
    }
    throw new Error('the Bundle keeps changing; trying again');
  }

  private async prepare(bundle: Bundle, signal: AbortSignal): Promise<void> {
    const { hub, surveyor } = this;
    // A Schedule applied together with the Bundle comes by another watch, and must not lose the race.
    const edited = bundle.status?.observedGeneration !== bundle.metadata.generation;
    const [held] = await Promise.all([
      setFinalizer(hub.client, BUNDLE, bundle, FINALIZER.bundle, true, signal),
      surveyor.prepare(bundle),
      edited && this.live.schedulesIn(bundle.metadata.namespace ?? ''),
    ]);
    if (!held) await hub.bundles.refresh(bundle.metadata, signal);
  }

  /** Stores the revision and the rollout's memory. False means that the plan is out of date. */
  private async remember(outlook: Planned, signal: AbortSignal): Promise<boolean> {
    const { hub, surveyor } = this;
    const { bundle, inputs, targets, memory } = outlook;
    try {
      if (targets.length > 0) await saveRevision(hub, bundle, inputs.revision, signal);
    } catch (failure) {
      if (!(failure instanceof InputError)) throw failure;
      surveyor.dossierOf(bundle).refusal = { revision: inputs.revision.id, failure };
      return false;
    }
    return !remembersOtherwise(outlook) || storeStatus(hub, bundle, project(hub, outlook), memory, signal);
  }

  private async tidy({ bundle, memory }: Planned, signal: AbortSignal): Promise<void> {
    if (memory.rollout.number === bundle.status?.rollout?.number || memory.rollout.number === 1) return;
    const named = this.hub
      .deploymentsOf(bundle.metadata)
      .map(({ metadata }) => metadata.annotations?.[ANNOTATION.revision]);
    await pruneRevisions(this.hub, bundle, new Set([...revisionsInUse(memory), ...named]), signal);
  }

  /** Lets a deleted Bundle go, once a live read shows that it has left every cluster. */
  private async finish({ bundle, leaving }: Deleting, signal: AbortSignal): Promise<boolean> {
    const { hub } = this;
    if (leaving.some(({ metadata }) => metadata.finalizers?.length)) return false;
    await refreshDeployments(hub, bundle, signal);
    if (hub.deploymentsOf(bundle.metadata).length > 0) return false;
    await pruneRevisions(hub, bundle, new Set(), signal);
    const { namespace = '', uid } = bundle.metadata;
    const values = (await hub.secrets.watch(namespace)).get(bundle.metadata)?.metadata;
    if (values?.ownerReferences?.some((owner) => owner.uid === uid)) {
      await hub.client.delete(SECRET, values, { uid: values.uid, resourceVersion: values.resourceVersion, signal });
    }
    await setFinalizer(hub.client, BUNDLE, bundle, FINALIZER.bundle, false, signal);
    return true;
  }
}
