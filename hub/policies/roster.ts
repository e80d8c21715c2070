import type { ClusterPolicy, ClusterReport } from '../../api/cluster-policy.js';
import type { ObjectRef } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import type { Informer } from '../../kube/informer.js';
import { sameJson } from '../../kube/update.js';
import type { Capacity } from '../../planning/policy/capacity.js';
import { Progress, type Phase } from '../../planning/policy/progress.js';
import type { Outcome } from '../../planning/policy/report.js';
import type { Hub } from '../hub.js';
import type { Filed } from './archive.js';
import { dutyOf, rulesOf, type Duty } from './duty.js';
import { Ledger } from './ledger.js';

/** One phase of a pass on one cluster. Whoever claims it must end it. */
export interface Visit {
  readonly duty: Duty;
  readonly capacity?: Capacity;
  /** Its last pass got no answer. */
  readonly wasUnreachable: boolean;
  /** Throws if the policy now asks something else of the cluster. */
  assertCurrent(): void;
  /** Also enters the cluster in the ledger. */
  beforeWrite(): Promise<void>;
  /** Brings the ledger into line with what was found. */
  record(outcome: Outcome): Promise<void>;
  /** Without an outcome, it is due again. True if the policy should be reviewed soon. */
  end(outcome: Outcome | undefined): boolean;
}

/** The clusters that concern one policy, and what is due on each. All but the ledger can be lost and worked out again. */
export class Roster {
  readonly ledger: Ledger;
  private readonly progress = new Map<string, Progress>();
  private readonly visiting = new Set<string>();
  /** The ledger as it is about to be. It also makes good a ledger that someone deletes. */
  private readonly occupied = new Set<string>();

  constructor(
    private readonly hub: Hub,
    private readonly policies: Informer<ClusterPolicy>,
    readonly subject: Required<ObjectRef> & { readonly uid: string },
    private readonly archived: Map<string, Filed>,
  ) {
    this.ledger = new Ledger(hub.client, subject);
  }

  get isEmpty(): boolean {
    return this.progress.size + this.ledger.clusters.size === 0;
  }

  /** Drops the Clusters that have been deleted from the ledger, once a live read confirms it. */
  async forgetDeleted(policy: ClusterPolicy, signal: AbortSignal): Promise<void> {
    const { hub, ledger, subject } = this;
    const missing = [...ledger.clusters].filter((name) => !this.visiting.has(name) && !dutyOf(hub, policy, name));
    const confirm = async (name: string) => {
      const live = await hub.clusters.refresh({ namespace: subject.namespace, name }, signal);
      if (live && !live.metadata.deletionTimestamp) return;
      this.occupied.delete(name);
      await ledger.set(name, false);
    };
    await Promise.all(missing.map(confirm));
  }

  /** Makes work due on each cluster whose assignment has changed, or with `full`, on all. */
  survey(policy: ClusterPolicy, full: boolean): void {
    const valid = !rulesOf(this.hub, policy).problem;
    const concerned = new Set<string>();
    for (const { facts } of this.hub.members.in(this.subject.namespace)) {
      const { name } = facts;
      const duty = dutyOf(this.hub, policy, name);
      const touched = this.ledger.clusters.has(name) || this.occupied.has(name);
      if (!duty || !(duty.targeted || touched || (duty.mode === 'leave' && valid))) continue;
      concerned.add(name);
      const known = this.progress.get(name);
      if (known?.basis === duty.basis) {
        if (full) known.resync();
        continue;
      }
      const fresh = new Progress(name, duty.basis);
      const filed = this.archived.get(name);
      if (filed?.basis === duty.basis) fresh.report = filed.report;
      this.progress.set(name, fresh);
    }
    this.archived.clear();
    for (const name of this.progress.keys()) if (!concerned.has(name)) this.progress.delete(name);
  }

  /** When a phase is next due on some cluster that is free. */
  dueAt(phase: Phase): number {
    let soonest = Infinity;
    for (const [name, { due }] of this.progress) {
      if (due?.phase === phase && !this.visiting.has(name)) soonest = Math.min(soonest, due.at);
    }
    return soonest;
  }

  reports(): ClusterReport[] {
    return [...this.progress].map(([name, { report }]) => report ?? { name, state: 'Pending' });
  }

  filed(): Filed[] {
    return [...this.progress.values()]
      .flatMap(({ basis, report }) => (report ? { basis, report } : []))
      .sort((a, b) => compareBytes(a.report.name, b.report.name));
  }

  /** Takes every cluster on which the phase is due. A cluster is never in two visits at once. */
  claim(phase: Phase, now: number): Visit[] {
    return [...this.progress].flatMap(([name, progress]) => {
      const { due } = progress;
      if (due?.phase !== phase || due.at > now || this.visiting.has(name)) return [];
      const duty = this.currentDuty(name);
      return duty?.basis === progress.basis ? this.visit(name, phase, duty, progress) : [];
    });
  }

  private currentDuty(name: string): Duty | undefined {
    const policy = this.hub.subject(this.policies, this.subject);
    return policy && dutyOf(this.hub, policy, name);
  }

  private visit(name: string, phase: Phase, duty: Duty, progress: Progress): Visit {
    const { capacity, report: before } = progress;
    const isCurrent = () => this.currentDuty(name)?.basis === duty.basis;
    // Once overtaken it stays so, even if the Cluster changes back: the visit has been cut short.
    let overtaken = false;
    const assertCurrent = () => {
      if ((overtaken ||= !isCurrent())) throw new Error('the policy or the Cluster has changed');
    };
    const setPresent = async (present: boolean) => {
      this.occupied[present ? 'add' : 'delete'](name);
      await this.ledger.set(name, present);
    };
    this.visiting.add(name);
    progress.begin();
    return {
      duty,
      capacity,
      wasUnreachable: before?.state === 'Unreachable',
      assertCurrent,
      async beforeWrite() {
        assertCurrent();
        await setPresent(true);
      },
      record: async ({ present }) => (present === undefined ? undefined : setPresent(present)),
      end: (outcome) => {
        this.visiting.delete(name);
        if (outcome && !overtaken) progress.finish(phase, outcome, Date.now());
        else progress.abandon();
        return !!progress.due || !duty.targeted || !isCurrent() || !sameJson(before, progress.report);
      },
    };
  }
}
