import type { BundleDeployment } from '../api/bundle-deployment.js';
import { findCondition } from '../api/conditions.js';
import { CONDITION } from '../api/keys.js';
import { keyOf } from '../api/object.js';
import type { Applied } from './deploy/in-process.js';
import { isCorrectable } from './drift/correct.js';
import { healthOf, type Finding } from './health/report.js';
import type { Monitor } from './monitor.js';
import { Retry } from './retry.js';
import type { Completion, Report } from './status.js';

export type Task = 'remove' | 'load' | 'apply' | 'prune' | 'correct';

export interface Due {
  readonly task: Task;
  readonly at: number;
}

const requestOf = ({ spec }: BundleDeployment) =>
  JSON.stringify([spec?.deploymentID, spec?.downstreamResourcesGeneration, spec?.dependsOn]);

export const correctionOf = ({ spec }: BundleDeployment) => spec?.correctDrift ?? spec?.options?.correctDrift;

/** What this process knows about one BundleDeployment, and what follows from it. It does no work itself. */
export class Ledger {
  readonly retries: Record<Task, Retry> = {
    remove: new Retry(),
    load: new Retry(),
    apply: new Retry(),
    prune: new Retry(),
    correct: new Retry(),
  };
  readonly applied: Applied = new Map();
  completion: Completion;
  monitor: Monitor | undefined;
  findings: readonly Finding[] = [];
  /** The deployment ID that this process last finished an attempt at. */
  attempted: string | undefined;
  /** The cluster may differ from the completed deployment, because an attempt began since and did not succeed. */
  unsettled: boolean;
  /** The cluster has no record of the completed deployment. */
  recordMissing = false;
  removed = false;
  /** When the current wish to prune or uninstall arose. */
  deletingSince = Date.now();
  /** Corrections in quick succession. */
  corrections = { count: 0, until: 0 };

  constructor(public deployment: BundleDeployment) {
    const { status = {}, spec } = deployment;
    const { appliedDeploymentID, release, syncGeneration, downstreamResourcesGeneration } = status;
    const said = (type: string) => findCondition(status.conditions, type)?.status;
    this.completion = { appliedDeploymentID, release, syncGeneration, downstreamResourcesGeneration };
    this.unsettled = Boolean(status.attemptedDeploymentID) && said(CONDITION.deployed) !== 'True';
    const givenUp =
      this.unsettled && status.attemptedDeploymentID === spec?.deploymentID && said(CONDITION.installed) === 'False';
    if (givenUp) this.retries.apply.tryAt(Infinity);
  }

  update(next: BundleDeployment): void {
    const old = this.deployment;
    this.deployment = next;
    if (next.metadata.generation === old.metadata.generation && !next.metadata.deletionTimestamp) return;
    if (next.metadata.deletionTimestamp && !old.metadata.deletionTimestamp) this.deletingSince = Date.now();
    if (!this.isStill(old)) this.retries.apply.reset();
  }

  /** Whether the BundleDeployment still asks for what `earlier` did. */
  isStill(earlier: BundleDeployment): boolean {
    return earlier === this.deployment || requestOf(earlier) === requestOf(this.deployment);
  }

  follow(monitor: Monitor | undefined): void {
    this.monitor?.close();
    this.monitor = monitor;
    this.findings = [];
  }

  /** The most pressing task, which may not be due yet. `windowOpen` is asked only if it would change the cluster. */
  next(windowOpen: (deployment: BundleDeployment) => boolean): Due | undefined {
    const { deployment, monitor } = this;
    const due = (task: Task) => ({ task, at: this.retries[task].dueAt() });
    if (deployment.metadata.deletionTimestamp) return this.removed ? undefined : due('remove');
    const unwatched = this.completion.release && !this.recordMissing && (!monitor || monitor.lost);
    const { paused, offSchedule, waitingForValues } = deployment.spec ?? {};
    const changes = paused || offSchedule || waitingForValues ? [] : this.changes();
    const tasks = [
      ...(unwatched ? (['load'] as const) : []),
      ...(changes.length > 0 && windowOpen(deployment) ? changes : []),
    ];
    const now = Date.now();
    const timed = tasks.map(due).filter(({ at }) => at < Infinity);
    return timed.find(({ at }) => at <= now) ?? timed.sort((a, b) => a.at - b.at)[0];
  }

  report(): Report {
    const { deployment, monitor, retries, attempted } = this;
    const { problem } = retries.apply;
    const extras = monitor?.extras() ?? [];
    const stuck = retries.prune.problem?.reason === 'Error' ? extras : [];
    const findings = [...this.findings, ...stuck.map((place) => ({ place, modified: { delete: true } }))];
    const missing = `the record of Helm release ${this.completion.release} is gone from the cluster`;
    const pruning = extras.length > 0 ? retries.prune.problem : undefined;
    const telling = attempted === deployment.spec?.deploymentID && (problem ?? !this.unsettled);
    return {
      completion: this.completion,
      attempt: attempted && telling ? { id: attempted, problem } : undefined,
      health: monitor && this.findings.length === monitor.slots.length ? healthOf(findings) : undefined,
      monitoring: this.recordMissing ? missing : retries.load.problem?.message,
      pruning: deployment.metadata.deletionTimestamp ? retries.remove.problem : pruning,
      correcting: retries.correct.problem && `it could not be corrected: ${retries.correct.problem.message}`,
    };
  }

  get key(): string {
    return keyOf(this.deployment.metadata);
  }

  private changes(): Task[] {
    const { deploymentID, downstreamResourcesGeneration: copies = 0 } = this.deployment.spec ?? {};
    if (!deploymentID) return [];
    const { appliedDeploymentID, release, downstreamResourcesGeneration = 0 } = this.completion;
    const done = appliedDeploymentID === deploymentID && downstreamResourcesGeneration === copies;
    if (!done || !release || this.unsettled || this.recordMissing) return ['apply'];
    const drifted = correctionOf(this.deployment)?.enabled && this.findings.some(isCorrectable);
    return [...(this.monitor?.extras().length ? (['prune'] as const) : []), ...(drifted ? (['correct'] as const) : [])];
  }
}
