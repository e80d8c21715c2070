import { InputError, messageOf } from '../api/errors.js';
import { UnreachableError } from '../kube/errors.js';
import { Blocked } from './blocked.js';
import type { Problem } from './status.js';

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 120_000;
/** A request that goes unanswered is the connection's trouble, unless it keeps happening. */
const QUIET_FAILURES = 2;

export const backoffMs = (failures: number, maxMs = MAX_DELAY_MS): number =>
  Math.min(FIRST_DELAY_MS * 2 ** (failures - 1), maxMs) * (1 + Math.random() / 5);

/** When one kind of work on a BundleDeployment may next be tried, and what went wrong the last time. */
export class Retry {
  problem: Problem | undefined;
  private failures = 0;
  private notBefore = 0;
  private stillSo: (() => boolean) | undefined;

  /** A change to another BundleDeployment could bring the next try forward. */
  get listens(): boolean {
    return this.stillSo !== undefined;
  }

  dueAt(): number {
    try {
      return this.stillSo?.() === false ? 0 : this.notBefore;
    } catch {
      // The work itself will report what has become unanswerable.
      return 0;
    }
  }

  reset(): void {
    this.problem = this.stillSo = undefined;
    this.failures = this.notBefore = 0;
  }

  tryAt(time: number): void {
    this.notBefore = time;
  }

  fail(error: unknown): void {
    const blockage = error instanceof Blocked ? error.blockage : undefined;
    const final = error instanceof InputError;
    this.failures++;
    this.stillSo = blockage?.stillSo;
    this.notBefore = final || blockage?.patient ? Infinity : Date.now() + backoffMs(this.failures);
    if (error instanceof UnreachableError && this.failures <= QUIET_FAILURES) return;
    this.problem = { message: messageOf(error), reason: blockage?.reason ?? 'Error', final };
  }
}
