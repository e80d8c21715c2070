import { CLUSTER_POLICY, POLICY_KEY, type ClusterPolicy } from '../../api/cluster-policy.js';
import { messageOf } from '../../api/errors.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { recordEvent } from '../../kube/events.js';
import type { Informer } from '../../kube/informer.js';
import { setFinalizer, updateStatus } from '../../kube/update.js';
import { policyStatus, type Headline } from '../../planning/policy/status.js';
import type { Hub } from '../hub.js';
import { Archive } from './archive.js';
import { rulesOf } from './duty.js';
import { Roster } from './roster.js';

type Run = Required<ObjectRef> & { readonly uid: string };

export interface Review extends Headline {
  readonly states: Readonly<Record<string, number>>;
  readonly resyncMs: number;
  readonly roster: Roster;
}

interface Desk {
  readonly roster: Roster;
  readonly archive: Archive;
  archivedAt: number;
}

/** While results are still coming in, the archive is rewritten no more often than this. */
const ARCHIVE_EVERY_MS = 5000;
const CALM_STATES = ['Ready', 'Progressing', 'Waiting', 'Retiring', 'Paused', 'Deleting'];

/** The part of a policy's pass that touches only the hub: its finalizer, what is due where, and its status. */
export class Reviewer {
  private readonly desks = new Map<string, Desk>();

  constructor(
    private readonly hub: Hub,
    private readonly policies: Informer<ClusterPolicy>,
  ) {
    policies.onChange((next, previous) => {
      if (previous && !(next && hub.owns(next) && next.metadata.uid === previous.metadata.uid))
        this.desks.delete(keyOf(previous.metadata));
    });
  }

  /** Undefined until this worker has reviewed the policy. */
  rosterOf(run: Run): Roster | undefined {
    const roster = this.desks.get(keyOf(run))?.roster;
    return roster?.subject.uid === run.uid ? roster : undefined;
  }

  /** Undefined when the policy is gone, or is no longer this run's. Reviews of one policy must not overlap. */
  async review(run: Run, full: boolean, signal: AbortSignal): Promise<Review | undefined> {
    const { client } = this.hub;
    const cached = this.hub.subject(this.policies, run);
    const policy = cached && (await setFinalizer(client, CLUSTER_POLICY, cached, POLICY_KEY.finalizer, true, signal));
    if (!policy) return undefined;
    const deleting = Boolean(policy.metadata.deletionTimestamp);
    const desk = await this.deskOf(run, policy, full || deleting);
    const { roster } = desk;
    await roster.forgetDeleted(policy, signal);
    roster.survey(policy, full);

    const reports = roster.reports();
    const { problem, resyncMs } = rulesOf(this.hub, policy);
    const { headline, states, statusFrom } = policyStatus(policy, reports, problem);
    if (!states.Pending || Date.now() - desk.archivedAt > ARCHIVE_EVERY_MS) await this.file(desk, signal);
    if (deleting && roster.isEmpty) {
      await setFinalizer(client, CLUSTER_POLICY, policy, POLICY_KEY.finalizer, false, signal);
      return undefined;
    }
    await updateStatus(client, CLUSTER_POLICY, policy, ({ status }) => statusFrom(status), { signal });
    const { state, message = '' } = headline;
    if (state !== policy.status?.display?.state && !CALM_STATES.includes(state))
      await recordEvent(client, CLUSTER_POLICY, policy, { reason: state, message, warning: true });
    return { ...headline, states, resyncMs, roster };
  }

  private async deskOf(run: Run, policy: ClusterPolicy, reload: boolean): Promise<Desk> {
    let desk = this.desks.get(keyOf(run));
    if (desk?.roster.subject.uid !== run.uid) {
      const archive = new Archive(this.hub.client, policy);
      desk = { archive, roster: new Roster(this.hub, this.policies, run, await archive.load()), archivedAt: 0 };
    } else if (!reload) {
      return desk;
    }
    await desk.roster.ledger.load();
    this.desks.set(keyOf(run), desk);
    return desk;
  }

  /** The archive only informs, so trouble with it holds nothing up. The next review tries again. */
  private async file(desk: Desk, signal: AbortSignal): Promise<void> {
    const filed = desk.roster.filed();
    desk.archivedAt = Date.now();
    // Just after an edit nothing is known yet, and the old pages say so by their basis.
    if (filed.length === 0 && !desk.roster.isEmpty) return;
    await desk.archive.save(filed, signal).catch((error: unknown) => {
      const policy = keyOf(desk.roster.subject);
      this.hub.log.warn({ policy, error: messageOf(error) }, "cannot store a policy's reports");
    });
  }
}
