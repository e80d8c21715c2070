import type { BundleDeployment } from '../../../api/bundle-deployment.js';
import { CANARY, CLUSTERS, SOAK_SECONDS } from '../apps.js';
import type { Change } from '../history.js';
import { UNINSTALLED, versionIn, type Ledger, type Placement, type Revision } from './ledger.js';
import type { Wishes } from './wishes.js';

const isReady = (deployment?: BundleDeployment) =>
  !!deployment?.status?.ready && deployment.status.appliedDeploymentID === deployment.spec?.deploymentID;

const isPresent = (deployment?: BundleDeployment) => !!deployment && !deployment.metadata.deletionTimestamp;

/** Judges one write to a BundleDeployment. */
export function checkDeployment(
  ledger: Ledger,
  place: Placement,
  next: BundleDeployment | undefined,
  change: Change,
): void {
  const previous = place.deployment;
  const id = next?.spec?.deploymentID;
  if (isPresent(previous) && !isPresent(next)) checkRemoval(ledger, place, change);
  else if (id && id !== previous?.spec?.deploymentID) checkPromotion(ledger, place, id, change);
  else if (isPresent(next) && isReady(next) && !isReady(previous)) checkReadiness(ledger, place, change);
  if (isReady(next)) place.inFlight = false;
  place.deployment = next;
}

function checkRemoval(ledger: Ledger, place: Placement, change: Change): void {
  const { bundle, cluster } = place;
  const ever = (test: (wishes: Wishes, time: number) => boolean) => ledger.wishes.ever(change, test);
  ledger.judged.removals++;
  place.inFlight = false;
  if (ever((wishes) => !!wishes.cluster(cluster) && !wishes.wants(bundle, cluster))) place.orders.push(UNINSTALLED);
  if (!ever((wishes) => !wishes.wants(bundle, cluster)))
    ledger.fail('deletion', `${bundle} was taken off ${cluster}, where it is wanted`);
  if (!ever((wishes, time) => wishes.isOpen(cluster, time)))
    ledger.fail('window', `${bundle} was taken off ${cluster} outside its window`);
}

function checkPromotion(ledger: Ledger, place: Placement, id: string, change: Change): void {
  const { bundle, cluster, promoted } = place;
  const revision = ledger.revisionNamed(id);
  if (!revision) return ledger.fail('order', `${bundle} on ${cluster} was given ${id} before its Content was stored`);
  const act = `${bundle} on ${cluster} was moved to version ${revision.number}`;
  // Whoever promotes a revision has seen the edit that made it, and must have seen the Schedules from before that.
  const edit = ledger.edits.get(revision.number);
  const ever = (test: (wishes: Wishes, time: number) => boolean, cause?: Change) =>
    ledger.wishes.ever(change, test, cause);
  const isRollback = ever((wishes) =>
    (wishes.bundle(bundle)?.status?.approvals ?? []).some(({ to }) => ledger.revisionNamed(to?.content) === revision),
  );
  ledger.judged.promotions++;

  if (promoted && revision.number < promoted.number && !isRollback)
    ledger.fail('order', `${act}, from ${promoted.number}`);
  if (!ever((wishes, time) => wishes.isOpen(cluster, time), edit)) ledger.fail('window', `${act} outside its window`);
  if (
    !ever((wishes) => !wishes.bundle(bundle)?.spec?.paused, edit) ||
    !ever((wishes) => !wishes.cluster(cluster)?.spec?.paused)
  )
    ledger.fail('pause', `${act} during a pause`);
  if (!isRollback) checkGates(ledger, place, revision, change, act);
  checkBudget(ledger, place, change, act);

  place.orders.push(revision);
  Object.assign(place, { promoted: revision, inFlight: true, abandoned: false });
}

function checkGates(
  ledger: Ledger,
  { bundle, cluster }: Placement,
  { number }: Revision,
  change: Change,
  act: string,
): void {
  const partition = ledger.wishes.now.bundle(bundle)?.spec?.rolloutStrategy?.partitions?.[1];
  if (!partition || cluster === CANARY) return;
  const readyAt = ledger.placement(bundle, CANARY).readyAt.get(number);
  if (readyAt === undefined) ledger.fail('gate', `${act} before the canary was ready on it`);
  else if (change.notAfter - readyAt < SOAK_SECONDS * 1000) ledger.fail('gate', `${act} before the soak had ended`);
  if (partition.requireApproval && !ledger.approvals.has(`${number}/${partition.name}`))
    ledger.fail('gate', `${act} without an approval`);
}

function checkBudget(ledger: Ledger, { bundle, cluster, deployment }: Placement, change: Change, act: string): void {
  const budget = ledger.wishes.now.bundle(bundle)?.spec?.rolloutStrategy?.maxUnavailable;
  const unreachable = deployment?.status?.conditions?.some(
    ({ type, status }) => type === 'Reachable' && status === 'False',
  );
  // Updating a cluster that is already down costs nothing.
  if (budget === undefined || (deployment?.spec?.deploymentID && (!isReady(deployment) || unreachable))) return;
  const excused = (other: string) =>
    ledger.wishes.ever(change, (wishes) => !wishes.wants(bundle, other) || !!wishes.cluster(other)?.spec?.paused);
  const down = CLUSTERS.filter(
    (other) => other !== cluster && ledger.placement(bundle, other).inFlight && !excused(other),
  );
  if (down.length >= Number(budget))
    ledger.fail('budget', `${act} while ${down.join(' and ')} had yet to become ready`);
}

/** Gates and budgets rest on these reports, so each is compared with the cluster itself. */
function checkReadiness(ledger: Ledger, place: Placement, change: Change): void {
  const { bundle, cluster, promoted } = place;
  if (!promoted) return;
  const objects = ledger.objectsOn(cluster);
  const behind = promoted.objects.filter(
    (key) => !objects.has(key) || (versionIn(objects.get(key)) ?? promoted.number) !== promoted.number,
  );
  if (promoted.flawed || behind.length > 0) {
    const truth = promoted.flawed ? 'which cannot work' : `without its ${behind.join(', ')}`;
    ledger.fail('honesty', `${bundle} on ${cluster} was reported ready on version ${promoted.number}, ${truth}`);
  }
  if (!place.readyAt.has(promoted.number)) place.readyAt.set(promoted.number, change.notBefore);
  place.orders = [promoted];
}
