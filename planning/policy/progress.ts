import type { ClusterReport } from '../../api/cluster-policy.js';
import type { Capacity } from './capacity.js';
import { reportOf, type Outcome } from './report.js';

export type Phase = 'apply' | 'cleanUp';

const FIRST_RETRY_MS = 400;
const LONGEST_RETRY_MS = 60_000;

/** Where one cluster stands with one assignment: what is due next, and the last whole result. */
export class Progress {
  due?: { readonly phase: Phase; readonly at: number } = { phase: 'apply', at: 0 };
  /** Changes only when a pass has ended, so that a resync shows nothing in between. */
  report?: ClusterReport;
  /** The hardware as last counted. Retries reuse it, and a resync does not. */
  capacity?: Capacity;
  private applied?: Outcome;
  private midPass = false;
  private resyncWanted = false;
  private retries = 0;

  constructor(
    private readonly name: string,
    readonly basis: string,
  ) {}

  /** A pass that is under way finishes first, or frequent resyncs would starve its cleanup. */
  resync(): void {
    this.resyncWanted = this.midPass;
    if (this.midPass) return;
    this.capacity = undefined;
    this.due = { phase: 'apply', at: 0 };
  }

  begin(): void {
    this.midPass = true;
    this.due = undefined;
  }

  /** The attempt was cut short, and says nothing about the cluster. */
  abandon(): void {
    this.due = { phase: 'apply', at: 0 };
  }

  finish(phase: Phase, outcome: Outcome, now: number): void {
    if (phase === 'apply') {
      this.capacity = outcome.capacity;
      this.applied = outcome.leftovers ? outcome : undefined;
      if (outcome.leftovers) return void (this.due = { phase: 'cleanUp', at: 0 });
    }
    const earlier = this.applied?.findings;
    const problems = [...(earlier?.problems ?? []), ...(outcome.findings.problems ?? [])];
    this.report = reportOf(this.name, { ...earlier, ...outcome.findings, problems });
    this.midPass = false;
    if (this.resyncWanted) return this.resync();

    // Only a change to the Cluster cures Unsupported, and that is a new assignment.
    const troubled = problems.some(({ state }) => state !== 'Unsupported');
    if (!troubled && !outcome.leftovers) return void (this.retries = 0);
    // Rounded up to a common grid, so that the retries of many clusters share an activity.
    const delay = Math.min(FIRST_RETRY_MS * 2 ** this.retries++, LONGEST_RETRY_MS);
    const grid = delay / 2;
    this.due = { phase: troubled ? 'apply' : 'cleanUp', at: Math.ceil((now + grid) / grid) * grid };
  }
}
