import type { KubeClient } from '../../kube/client.js';
import { planApply } from '../../planning/policy/apply.js';
import type { Assignment } from '../../planning/policy/assignment.js';
import type { Capacity } from '../../planning/policy/capacity.js';
import { hasLeftovers, planCleanup, type Usage } from '../../planning/policy/cleanup.js';
import type { Intent } from '../../planning/policy/intent.js';
import { preview } from '../../planning/policy/preview.js';
import { divideCapacity } from '../../planning/policy/quotas.js';
import type { Outcome } from '../../planning/policy/report.js';
import { ownerHashOf } from '../../planning/policy/revise.js';
import { planRescue, type Snapshot } from '../../planning/policy/snapshot.js';
import { checkKueue, readCapacity, readSnapshot, readUsage, type Reader } from './read.js';
import { Vault } from './vault.js';
import { Writer, type WriteAccess } from './writer.js';

export interface Access extends Reader, WriteAccess {
  /** Has the kubeconfig's own rights, so that the policy's account needs none in the vault's namespace. */
  readonly vaultClient: KubeClient;
}

/** Whether anything of the policy's is on the cluster. */
function isPresent({ owner }: Intent, { objects, saved }: Snapshot): boolean {
  return saved.size > 0 || [...objects.values()].some((object) => ownerHashOf(object) === owner.hash);
}

async function usageFor(access: Access, intent: Intent, snapshot: Snapshot): Promise<Usage> {
  return !intent.keep && hasLeftovers(intent, snapshot) ? readUsage(access) : new Map();
}

/**
 * Puts a policy's wanted objects in place on one cluster, and removes none that are unwanted. It may be killed at any
 * line and run again. `counted` spares reading the hardware when the pass is only a retry.
 */
export async function applyQueues(access: Access, assignment: Assignment, counted?: Capacity): Promise<Outcome> {
  const { intent, mode, reason = '' } = assignment;
  const unusable = await checkKueue(access);
  if (unusable?.empty && !assignment.targeted) return { findings: {}, present: false };
  if (unusable) return { findings: { problems: [unusable] } };

  const vault = new Vault(access.vaultClient, intent.owner, access.signal);
  const writer = new Writer(access, vault);
  const counting = counted ?? readCapacity(access, intent);
  const [read, count] = await Promise.allSettled([readSnapshot(access, intent, vault), counting]);
  if (read.status === 'rejected') throw read.reason;
  const snapshot = read.value;
  // Whatever else holds this pass back, a queue that an earlier one deleted does not stay missing.
  if (mode !== 'enforce' || count.status === 'rejected') {
    while (await writer.run(planRescue(snapshot), snapshot));
  }
  if (count.status === 'rejected') throw count.reason;
  if (mode === 'leave') return { findings: { problems: [{ state: 'Error', message: reason }, ...writer.problems] } };

  const capacity = count.value;
  const { objects: wanted, ...division } = divideCapacity(intent, capacity);
  if (mode === 'preview') {
    const { problems, ...plan } = preview(intent, wanted, snapshot, await usageFor(access, intent, snapshot));
    const findings = { ...division, ...plan, problems: [...problems, ...writer.problems] };
    return { findings, capacity, present: isPresent(intent, snapshot) };
  }

  let plan = planApply(intent, wanted, snapshot);
  while (await writer.run(plan.steps, snapshot)) plan = planApply(intent, wanted, snapshot);
  return {
    findings: { ...division, problems: [...plan.problems, ...writer.unfinished(plan.steps)] },
    capacity,
    present: isPresent(intent, snapshot),
    leftovers: hasLeftovers(intent, snapshot),
  };
}

/** Removes the unwanted objects that nothing needs. Each round reads afresh, which is how a late job is noticed. */
export async function cleanUpQueues(access: Access, intent: Intent): Promise<Outcome> {
  const vault = new Vault(access.vaultClient, intent.owner, access.signal);
  const writer = new Writer(access, vault);
  for (;;) {
    const snapshot = await readSnapshot(access, intent, vault);
    const { steps, retiring } = planCleanup(intent, snapshot, await usageFor(access, intent, snapshot));
    if (await writer.run(steps, snapshot)) continue;
    return {
      findings: { retiring, problems: writer.unfinished(steps) },
      present: isPresent(intent, snapshot),
      leftovers: hasLeftovers(intent, snapshot),
    };
  }
}
