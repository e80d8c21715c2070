import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { standsFor } from '../../api/adoption.js';
import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { findCondition } from '../../api/conditions.js';
import { CONDITION } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { isOffline } from '../../planning/delivery-mode.js';
import type { Desired, Placement, Revision } from '../../planning/revision.js';
import { bundleOf, type Hub } from '../hub.js';
import { byClusterName, type Member } from '../members.js';
import { copyProblem } from './copies.js';
import type { Dossier } from './dossier.js';
import { scopeOf } from './losses.js';
import type { Target } from './outlook.js';
import type { WindowState } from '../../planning/windows.js';

export interface TargetingContext {
  readonly hub: Hub;
  readonly bundle: Bundle;
  readonly dossier: Dossier;
  /** The Bundle's own revision always decides which clusters get it, even while `revision` is an earlier one. */
  readonly own: Revision;
  readonly revision: Revision;
  windowOf(member: Member): WindowState;
  /** What an update of an agent's cluster must wait for. */
  awaited(): string | undefined;
  readonly now: number;
}

const SLICE_MS = 10;

/** A survey cannot yield, and costly templates on many clusters would stall the worker. Revisions remember these results. */
export async function placeAhead(hub: Hub, bundle: Bundle, revisions: readonly Revision[]): Promise<void> {
  let began = performance.now();
  for (const { facts } of scopeOf(hub, bundle).flatMap((workspace) => hub.members.in(workspace))) {
    for (const revision of revisions) revision.place(facts);
    if (performance.now() - began < SLICE_MS) continue;
    await yieldToOthers();
    began = performance.now();
  }
}

/** A workspace's members are the same array until one changes, and most surveys follow changes of another kind. */
const chosenFrom = new WeakMap<readonly Member[], WeakMap<Revision, Member[]>>();

function chosenBy(revision: Revision, members: readonly Member[]): Member[] {
  const known = chosenFrom.get(members) ?? new WeakMap<Revision, Member[]>();
  const chosen =
    known.get(revision) ??
    members.filter(({ terminating, facts }) => !terminating && revision.place(facts).kind !== 'skipped');
  chosenFrom.set(members, known.set(revision, chosen));
  return chosen;
}

/** The clusters that a Bundle targets, in rollout order, each with where it stands. */
export function findTargets(context: TargetingContext): Target[] {
  const { hub, bundle, own, revision } = context;
  const scope = scopeOf(hub, bundle);
  const members = scope.flatMap((workspace) => chosenBy(own, hub.members.in(workspace)));
  if (scope.length > 1) members.sort(byClusterName);
  return members.map((member) => {
    const chosen = own.place(member.facts);
    // A rollback mends clusters that the Bundle's own revision fails on, but does not bring in new ones.
    const stranger = chosen.kind === 'failed' && !hub.deployments.get(`${member.namespace}/${bundle.metadata.name}`);
    return describe(context, member, stranger ? chosen : revision.place(member.facts));
  });
}

function describe(
  { hub, bundle, dossier, windowOf, awaited, now }: TargetingContext,
  member: Member,
  placement: Placement,
): Target {
  const { facts, namespace = '' } = member;
  const found = hub.deployments.get(`${namespace}/${bundle.metadata.name}`);
  const rival = found && bundleOf(found);
  const clash = rival && rival.namespace !== bundle.metadata.namespace;
  const deployment = clash ? undefined : found;
  const desired = placement.kind === 'selected' ? underLiveID(placement, deployment) : undefined;
  const cluster = hub.clusters.get(facts.key);
  const offline = !!cluster && isOffline(cluster, deployment, now, hub.config.checkinIntervalMs);
  const window = windowOf(member);

  const settling = !member.hasNamespace
    ? "waiting for the cluster's namespace on the hub"
    : deployment?.metadata.deletionTimestamp && 'waiting for an earlier removal to finish';
  const blocked =
    settling ||
    (clash && `Bundle ${keyOf(rival)} has the same name and is on this cluster already; rename one`) ||
    (placement.kind === 'failed' && placement.message) ||
    (placement.kind === 'skipped' && 'the revision to roll back to does not target this cluster') ||
    (desired && copyProblem(desired.options, dossier.sources)) ||
    undefined;

  const failure = dossier.writeFailures.get(namespace);
  const waiting = failure && now < failure.retryAt ? failure : undefined;
  // A promotion whose write failed may yet have landed, so it keeps its place in the budget.
  const unsure = !!waiting?.promotion;
  const live = settling ? undefined : deployment?.spec?.deploymentID;
  const available =
    !!live && !unsure && !offline && deployment?.status?.appliedDeploymentID === live && !!deployment.status.ready;
  return {
    member,
    facts,
    deployment,
    desired,
    window,
    deployed: !!live || unsure,
    current: unsure || (!!live && live === desired?.id),
    available,
    readySince: available && deployment ? readySince(deployment) : undefined,
    paused: !!bundle.spec?.paused || facts.paused,
    offline,
    windowOpen: window.open,
    blocked,
    awaits: live && live !== desired?.id && member.mode !== 'Direct' ? awaited() : undefined,
    settling: !!settling,
    writeError: waiting?.message,
  };
}

/** What Fleet deployed under an ID of its own keeps that ID, since a new one would deploy it again. */
function underLiveID(desired: Desired, deployment: BundleDeployment | undefined): Desired {
  const id = deployment?.spec?.deploymentID;
  return id && id !== desired.id && standsFor(deployment, desired.id) ? { ...desired, id } : desired;
}

function readySince({ status }: BundleDeployment): number | undefined {
  const ready = findCondition(status?.conditions, CONDITION.ready);
  const since = ready?.status === 'True' && (ready.lastTransitionTime ?? ready.lastUpdateTime);
  return since ? Date.parse(since) : undefined;
}

/** Whether whoever delivers it has, or could at any moment have, something to write to the cluster. */
export function mayTouchCluster({ spec, status }: BundleDeployment): boolean {
  return (
    !!spec?.deploymentID &&
    (spec.deploymentID !== status?.appliedDeploymentID ||
      (spec.downstreamResourcesGeneration ?? 0) !== (status.downstreamResourcesGeneration ?? 0) ||
      !!spec.correctDrift?.enabled)
  );
}
