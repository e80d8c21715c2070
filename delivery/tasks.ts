import { passDeletionGate } from './deletion-gate.js';
import { deploy } from './deploy/deploy.js';
import { correctDrift } from './drift/correct.js';
import { recordedRelease, releaseText, type Pass } from './job.js';
import { correctionOf, type Ledger, type Task } from './ledger.js';
import { Monitor } from './monitor.js';
import { restoreNamespaceLabels } from './namespace.js';
import { removeObjects } from './objects/remove.js';
import { recall } from './release/recall.js';
import type { Release } from './release/store.js';
import { backoffMs } from './retry.js';
import { jobOn, uninstall } from './uninstall.js';

export interface Errand extends Pass {
  readonly ledger: Ledger;
  /** To be called when a watched object changes. */
  readonly onChange: () => void;
  /** To be called once nothing of the deployment is left to remove. */
  readonly onRemoved: () => Promise<unknown>;
}

const FREE_CORRECTIONS = 3;
const CALM_MS = 10_000;

async function watch({ site, ledger, onChange }: Errand, release: Release): Promise<Monitor> {
  const monitor = await Monitor.open(site, release, onChange);
  ledger.follow(monitor);
  ledger.retries.load.reset();
  return monitor;
}

function noteApplied({ applied }: Ledger, { slots }: Monitor): void {
  applied.clear();
  for (const { key, object } of slots) applied.set(key, object);
}

/** Picks up a deployment that an earlier process, or Fleet's agent, completed. It only reads. */
async function load(errand: Errand): Promise<void> {
  const { ledger } = errand;
  const recorded = recordedRelease({ ...errand.deployment, status: ledger.completion });
  const found = recorded && (await recall(errand, recorded, ledger.completion.appliedDeploymentID));
  ledger.recordMissing = !found?.release;
  if (!found?.release) return ledger.follow(undefined);
  const monitor = await watch(errand, found.release);
  ledger.completion = { ...ledger.completion, release: releaseText(found.release) };
  ledger.unsettled ||= found.interrupted;
  if (!ledger.unsettled && !found.overtaken) noteApplied(ledger, monitor);
}

async function apply(errand: Errand): Promise<void> {
  const { ledger, deployment, signal } = errand;
  const { deploymentID, options, downstreamResourcesGeneration } = deployment.spec ?? {};
  const syncGeneration = options?.forceSyncGeneration ?? 0;
  if (syncGeneration !== (ledger.completion.syncGeneration ?? 0)) ledger.applied.clear();
  // A Job that failed and expired gets another run.
  for (const { place, live, unready } of ledger.findings) if (unready && !live) ledger.applied.delete(place.key);
  ledger.unsettled = true;
  ledger.attempted = deploymentID;
  const { release, byHelm } = await deploy(errand, ledger.applied);
  const monitor = await watch(errand, release);
  if (byHelm) await monitor.refresh(signal);
  noteApplied(ledger, monitor);
  ledger.completion = {
    appliedDeploymentID: deploymentID,
    release: releaseText(release),
    syncGeneration,
    downstreamResourcesGeneration,
  };
  ledger.unsettled = ledger.recordMissing = false;
  ledger.deletingSince = Date.now();
  ledger.retries.prune.reset();
}

async function prune(errand: Errand): Promise<void> {
  const { site, ledger } = errand;
  const monitor = ledger.monitor!;
  await passDeletionGate(errand, ledger.deletingSince);
  const job = await jobOn(errand, monitor.release);
  const extras = monitor.extras();
  await site.inTurn(job.release, () => removeObjects(job, extras));
  monitor.notePruned(extras);
}

async function correct(errand: Errand): Promise<void> {
  const { ledger, deployment } = errand;
  const monitor = ledger.monitor!;
  const force = Boolean(correctionOf(deployment)?.force);
  await correctDrift(await jobOn(errand, monitor.release), monitor, ledger.findings, force);
  await reopenIfKindsArrived(errand, monitor);
}

/** Another controller may be undoing each correction, so repeated ones slow down. Returns when the next may be made. */
export function paceCorrections({ corrections }: Ledger): number {
  corrections.count = Date.now() < corrections.until ? corrections.count + 1 : 1;
  const next =
    Date.now() + (corrections.count > FREE_CORRECTIONS ? backoffMs(corrections.count - FREE_CORRECTIONS) : 0);
  corrections.until = next + CALM_MS;
  return next;
}

async function remove(errand: Errand): Promise<void> {
  const { hub, ledger, deployment, signal } = errand;
  await passDeletionGate(errand, ledger.deletingSince);
  if (await hub.clusterStands(deployment, signal)) {
    ledger.follow(undefined);
    await uninstall(errand);
  }
  await errand.onRemoved();
  ledger.removed = true;
}

async function reopenIfKindsArrived(errand: Errand, monitor: Monitor): Promise<Monitor> {
  return monitor.slots.every(({ served }) => served) ? monitor : watch(errand, monitor.release);
}

/** Checks the cluster itself, in case a watch has missed something. It writes only to put back a namespace's keys. */
export async function verify(errand: Errand): Promise<void> {
  const { site, hub, ledger, deployment, signal } = errand;
  if (!ledger.monitor) return;
  const monitor = await reopenIfKindsArrived(errand, ledger.monitor);
  await Promise.all([monitor.refresh(signal), site.releases.history(monitor.release, { signal })]);
  const { options, paused, offSchedule, deploymentID } = deployment.spec ?? {};
  const current = deploymentID === ledger.completion.appliedDeploymentID && !paused && !offSchedule;
  if (current && (options?.namespaceLabels ?? options?.namespaceAnnotations) && hub.windowOpen(deployment)) {
    await restoreNamespaceLabels(await jobOn(errand, monitor.release));
  }
}

export const TASKS: Record<Task, (errand: Errand) => Promise<void>> = { load, apply, prune, correct, remove };
