import { setMaxListeners } from 'node:events';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../api/bundle-deployment.js';
import { messageOf } from '../api/errors.js';
import type { Log } from '../api/log.js';
import { UnreachableError } from '../kube/errors.js';
import { updateStatus } from '../kube/update.js';
import type { Hub } from './hub.js';
import { Ledger, type Due, type Task } from './ledger.js';
import { admitted } from './pacing.js';
import { backoffMs } from './retry.js';
import type { Site } from './site.js';
import { statusFor } from './status.js';
import { paceCorrections, TASKS, verify, type Errand } from './tasks.js';

export type Outcome = 'applied' | 'removed' | 'failed' | 'waiting' | 'unchanged';

export interface Surroundings {
  readonly site: Site;
  readonly hub: Hub;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** How long the host gets to notice work that it already knows of, before it is told. */
  readonly slackMs: number;
  readonly onDue: (deployment: BundleDeployment, task: Task) => void;
  readonly onRemoved: (deployment: BundleDeployment, signal: AbortSignal) => Promise<unknown>;
  /** A request went unanswered. */
  readonly onSilence: () => void;
  /** Whether any watch has been refused for long enough to say so. */
  readonly watchesFailing: () => boolean;
}

/** A run follows changes that arrive meanwhile, but not for ever. */
const MAX_TASKS_PER_RUN = 8;
const STATUS_GAP_MS = 200;
/** A run this long gets a status write of its own, so that the display stops showing the state before it. */
const LONG_RUN_MS = 10_000;

/** Works on one BundleDeployment when told to, and keeps its status true in between. */
export class Tracker {
  readonly ledger: Ledger;
  /** Set during a run, and ends it. */
  private current: AbortController | undefined;
  private closed = false;
  /** An object changed during a run, after it was last looked at. */
  private missedChange = false;
  private writing: Promise<void> = Promise.resolve();
  private writes = 0;
  private failedWrites = 0;
  private lastWriteAt = 0;
  private statusTimer: NodeJS.Timeout | undefined;
  private dueTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly around: Surroundings,
    deployment: BundleDeployment,
  ) {
    this.ledger = new Ledger(deployment);
  }

  get running(): boolean {
    return this.current !== undefined;
  }

  /** Undefined while it runs, or has nothing to do however long we wait. */
  due(): Due | undefined {
    return this.running || this.closed ? undefined : this.next();
  }

  /** Takes in the BundleDeployment as the hub's cache now has it. */
  update(deployment: BundleDeployment): void {
    const specChanged = deployment.metadata.generation !== this.ledger.deployment.metadata.generation;
    this.ledger.update(deployment);
    if (this.writes > 0 && !specChanged) return;
    const due = this.due();
    if (due && due.at <= Date.now() && due.task !== 'correct') this.arm(this.around.slackMs);
    else this.publishSoon(specChanged ? this.around.slackMs : 0);
  }

  /** Tells the host when work falls due. */
  arm(slackMs = 0): void {
    clearTimeout(this.dueTimer);
    const due = this.due();
    if (!due) return;
    const tell = () => {
      const now = this.due();
      if (now && now.at <= Date.now()) this.around.onDue(this.ledger.deployment, now.task);
      else this.arm();
    };
    this.dueTimer = setTimeout(tell, Math.max(0, due.at - Date.now()) + slackMs).unref();
  }

  /** Does whatever is due and writes the status. Only an abort makes it throw. */
  async run(full: boolean, abort: AbortSignal): Promise<Outcome> {
    if (this.running || this.closed) return 'unchanged';
    this.current = new AbortController();
    const signal = AbortSignal.any([abort, this.around.signal, this.current.signal]);
    setMaxListeners(0, signal);
    const slow = setTimeout(() => void this.publish(false), LONG_RUN_MS).unref();
    try {
      await admitted();
      if (full) await this.reverify(signal);
      const outcome = await this.work(signal);
      clearTimeout(slow);
      if (!this.ledger.removed) await this.publish(true);
      return outcome;
    } catch (error) {
      if (!this.closed || abort.aborted || this.around.signal.aborted) throw error;
      return 'unchanged';
    } finally {
      clearTimeout(slow);
      this.current = undefined;
      if (this.closed) this.ledger.follow(undefined);
      if (this.missedChange) this.publishSoon();
      this.arm(this.around.slackMs);
    }
  }

  publishSoon(slackMs = 0, delayMs = this.lastWriteAt + STATUS_GAP_MS - Date.now()): void {
    this.missedChange = this.running;
    if (this.running || this.closed || this.statusTimer) return;
    const publish = async () => {
      this.statusTimer = undefined;
      if (this.running) return void (this.missedChange = true);
      await this.publish(true);
      this.arm(slackMs);
    };
    this.statusTimer = setTimeout(() => void publish(), Math.max(0, delayMs)).unref();
  }

  /** Also ends a run, since the BundleDeployment may now be someone else's to deliver. */
  close(): void {
    this.closed = true;
    this.current?.abort(new Error('the BundleDeployment is no longer delivered from here'));
    clearTimeout(this.statusTimer);
    clearTimeout(this.dueTimer);
    if (!this.running) this.ledger.follow(undefined);
  }

  private next(): Due | undefined {
    return this.ledger.next((deployment) => this.around.hub.windowOpen(deployment));
  }

  private errand(signal: AbortSignal): Errand | undefined {
    const { ledger, around } = this;
    const { site, hub } = around;
    const { deployment } = ledger;
    const placement = hub.placementOf(deployment);
    const onRemoved = () => around.onRemoved(deployment, around.signal);
    return (
      placement && { site, hub, deployment, placement, signal, ledger, onRemoved, onChange: () => this.publishSoon() }
    );
  }

  private async reverify(signal: AbortSignal): Promise<void> {
    const { retries, deployment } = this.ledger;
    // Each try of a failed atomic upgrade disturbs what is running, so only a new revision earns another.
    const atomic = deployment.spec?.options?.helm?.atomic && retries.apply.dueAt() === Infinity;
    for (const retry of Object.values(retries)) if (!(atomic && retry === retries.apply)) retry.tryAt(0);
    const errand = this.errand(signal);
    if (!errand || deployment.metadata.deletionTimestamp) return;
    await verify(errand).then(
      () => this.assess(),
      (error: unknown) => this.complain('verify', error, signal),
    );
  }

  private async work(signal: AbortSignal): Promise<Outcome> {
    let outcome: Outcome = 'unchanged';
    for (let count = 0; count < MAX_TASKS_PER_RUN && !this.closed; count++) {
      const due = this.next();
      const errand = this.errand(signal);
      if (!due || due.at > Date.now() || !errand) break;
      const { task } = due;
      const retry = this.ledger.retries[task];
      try {
        await TASKS[task](errand);
        retry.reset();
        if (task === 'correct') retry.tryAt(paceCorrections(this.ledger));
        if (task !== 'load') outcome = task === 'remove' ? 'removed' : 'applied';
      } catch (error) {
        signal.throwIfAborted();
        if (task === 'apply' && !this.ledger.isStill(errand.deployment)) continue;
        const before = retry.problem?.message;
        retry.fail(error);
        outcome = retry.problem && retry.problem.reason !== 'Waiting' ? 'failed' : 'waiting';
        if (error instanceof UnreachableError || (outcome === 'failed' && retry.problem?.message !== before)) {
          this.complain(task, error, signal);
        }
      }
      await this.assess();
    }
    return outcome;
  }

  private complain(task: string, error: unknown, signal: AbortSignal): void {
    signal.throwIfAborted();
    if (error instanceof UnreachableError) this.around.onSilence();
    this.around.log.warn({ deployment: this.ledger.key, task, error: messageOf(error) }, 'delivery failed');
  }

  private async assess(): Promise<void> {
    const { ledger, around } = this;
    const { monitor, retries } = ledger;
    if (!monitor) return;
    try {
      const findings = await monitor.assess(ledger.deployment, around.signal);
      if (ledger.monitor !== monitor) return;
      ledger.findings = findings;
      const refusal = around.watchesFailing() && monitor.refusal();
      if (refusal) throw refusal;
      if (!monitor.lost) retries.load.reset();
    } catch (error) {
      retries.load.fail(error);
      if (error instanceof UnreachableError) around.onSilence();
      setTimeout(() => this.publishSoon(), retries.load.dueAt() - Date.now()).unref();
    }
  }

  /** One write at a time, each of the state as it is when its turn comes. */
  private publish(assess: boolean): Promise<void> {
    const { ledger, around } = this;
    const write = async () => {
      this.missedChange &&= !assess;
      if (assess) await this.assess();
      const { deployment } = ledger;
      const report = ledger.report();
      if (this.closed || (!deployment.status && !report.attempt)) return;
      this.writes++;
      try {
        const statusOf = (current: BundleDeployment) =>
          around.hub.owns?.(current) === false ? current.status : statusFor(current, report);
        await updateStatus(around.hub.client, BUNDLE_DEPLOYMENT, deployment, statusOf, { signal: around.signal });
        this.failedWrites = 0;
      } catch (error) {
        if (this.closed) return;
        around.log.warn({ deployment: ledger.key, error: messageOf(error) }, 'status could not be written');
        setTimeout(() => this.publishSoon(), backoffMs(++this.failedWrites, 15_000)).unref();
      } finally {
        this.writes--;
        this.lastWriteAt = Date.now();
      }
    };
    return (this.writing = this.writing.then(write));
  }
}
