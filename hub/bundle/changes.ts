import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { sameJson } from '../../kube/update.js';
import { wantedDeployment } from '../../planning/wanted-deployment.js';
import { COPIES_ANNOTATION, copiesHash } from './copies.js';
import type { Dossier } from './dossier.js';
import type { Change, Planned } from './outlook.js';
import { mayTouchCluster } from './targets.js';
import type { ValuesSecrets } from './values-secrets.js';

const NEVER_REACHED = ['blocked', 'unassigned', 'noCreation'];

/** All that can make a BundleDeployment need a write while its Bundle and cluster stay the same. */
export function finding(deployment: BundleDeployment | undefined, offSchedule: boolean): string {
  return `${deployment?.metadata.resourceVersion} ${offSchedule}`;
}

/** The BundleDeployments that differ from what the plan wants. One that has not changed since it last matched is skipped. */
export function findChanges(
  { bundle, revision, targets, plan, sources }: Pick<Planned, 'bundle' | 'revision' | 'targets' | 'plan' | 'sources'>,
  dossier: Dossier,
  values: ValuesSecrets,
  stageHeld: boolean,
): Change[] {
  const { rollout } = plan.memory;
  const { commit } = rollout.rollbackTo ?? rollout;
  const basis = `${dossier.version} ${revision.id} ${stageHeld}`;
  if (dossier.settledFor !== basis) [dossier.settledFor, dossier.settled] = [basis, new WeakMap()];
  const promoted = new Set(plan.promote);
  const changes: Change[] = [];

  for (const target of targets) {
    const { member, facts, deployment, desired, paused } = target;
    const promote = promoted.has(target);
    if (target.settling || target.writeError !== undefined || !member.namespace) continue;
    const hold = plan.holds.get(target)?.kind;
    const stage =
      hold === 'paused' ||
      hold === 'sibling' ||
      (stageHeld && member.mode !== 'Direct' && !!hold && !NEVER_REACHED.includes(hold));
    if (!deployment && !promote && !stage) continue;

    const repairValues = !promote && !!deployment && !values.isSound(deployment);
    const hash = copiesHash(promote ? desired?.options : deployment?.spec?.options, sources);
    const copies = hash === deployment?.metadata.annotations?.[COPIES_ANNOTATION] || paused ? undefined : hash;
    // Direct delivery asks about the window itself, at the moment of applying.
    const offSchedule =
      member.mode !== 'Direct' && !target.windowOpen && !!deployment && (mayTouchCluster(deployment) || !!copies);
    const extra = promote || repairValues || !!copies;
    if (!extra && dossier.settled.get(facts) === finding(deployment, offSchedule)) continue;

    const wanted = wantedDeployment(deployment, {
      bundle,
      revision,
      commit,
      rolloutStarted: rollout.startedAt,
      facts,
      namespace: member.namespace,
      desired,
      promote,
      stage,
      paused,
      offSchedule,
    });
    if (
      extra ||
      !sameJson(wanted.spec, deployment?.spec) ||
      !sameJson(wanted.metadata.labels, deployment?.metadata.labels)
    ) {
      changes.push({ target, wanted, promote, repairValues, copies });
    } else {
      dossier.settled.set(facts, finding(deployment, offSchedule));
    }
  }
  return changes;
}
