import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { InputError, messageOf } from '../../api/errors.js';
import { FINALIZER, LABEL } from '../../api/keys.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import type { Approval } from '../../api/rollout.js';
import { planRemovals, type RemovalLimits } from '../../planning/removals.js';
import { isUrgent, memoryOf, openRollout, type Memory } from '../../planning/rollout/lifecycle.js';
import { planRollout } from '../../planning/rollout/plan.js';
import type { WindowState } from '../../planning/windows.js';
import type { Hub } from '../hub.js';
import type { Member } from '../members.js';
import { findChanges } from './changes.js';
import { readSources } from './copies.js';
import { Dossier, versionOf } from './dossier.js';
import { readInputs, type Admit, type Inputs } from './inputs.js';
import { approvedRemovals, clusterLosses } from './losses.js';
import { earliest, type Deleting, type Outlook, type Planned, type Troubled } from './outlook.js';
import { Siblings } from './siblings.js';
import { findTargets, mayTouchCluster, placeAhead } from './targets.js';
import { ValuesSecrets } from './values-secrets.js';
import { watchWindows } from './windows.js';

const ALWAYS_OPEN: WindowState = { scheduled: false, open: true };

/** Works out a Bundle's outlook from the caches. It writes nothing. Make it before `hub.sync()`, since it adds a cache. */
export class Surveyor {
  readonly values: ValuesSecrets;
  readonly siblings: Siblings;
  private readonly windowAt: ReturnType<typeof watchWindows>;
  private readonly dossiers = new Map<string, Dossier>();

  constructor(
    private readonly hub: Hub,
    private readonly limits: RemovalLimits,
    private readonly admit?: Admit,
  ) {
    this.values = new ValuesSecrets(hub);
    this.siblings = new Siblings(hub, (bundle) => this.dossierOf(bundle));
    this.windowAt = watchWindows(hub);
  }

  dossierOf({ metadata }: Bundle): Dossier {
    let dossier = this.dossiers.get(keyOf(metadata));
    if (!dossier || dossier.uid !== metadata.uid)
      this.dossiers.set(keyOf(metadata), (dossier = new Dossier(metadata.uid)));
    return dossier;
  }

  forget(bundle: ObjectRef): void {
    this.dossiers.delete(keyOf(bundle));
  }

  windowOf(bundle: Bundle | undefined, member: Member, now: number): WindowState {
    const window = this.windowAt(member.facts, now);
    return !window.open && isUrgent(bundle?.status ?? {}, now) ? ALWAYS_OPEN : window;
  }

  /** Does the reading that `survey` cannot. A failure is kept, and shows in the outlook. */
  async prepare(bundle: Bundle): Promise<void> {
    const dossier = this.dossierOf(bundle);
    try {
      const inputs = (dossier.isCurrent(bundle) && dossier.inputs) || (await readInputs(this.hub, bundle, this.admit));
      const wanted = this.open(bundle, inputs, Date.now()).rollout.rollbackTo;
      const kept =
        inputs === dossier.inputs && dossier.rollback?.id === wanted?.revision ? dossier.rollback : undefined;
      const rollback = wanted && (kept ?? (await inputs.restore(wanted.revision)));
      if (wanted && !(rollback && this.hub.contents.get(rollback.data.content))) {
        throw new Error(
          `cannot roll back: the revision of rollout ${wanted.number} is no longer saved; apply the Bundle as it should be`,
        );
      }
      const sources = await readSources(this.hub, bundle, [bundle.spec ?? {}, rollback?.data.spec ?? {}]);
      await placeAhead(this.hub, bundle, rollback ? [inputs.revision, rollback] : [inputs.revision]);
      Object.assign(dossier, { inputs, rollback, sources, failure: undefined });
    } catch (failure) {
      Object.assign(dossier, { inputs: undefined, failure });
    }
    dossier.version = versionOf(bundle);
  }

  /** Undefined until `prepare` has seen the Bundle as it now is. */
  survey(bundle: Bundle, now = Date.now()): Outlook | undefined {
    const dossier = this.dossierOf(bundle);
    const outlook = this.look(bundle, dossier, now);
    const backingOff = new Map([...dossier.writeFailures].filter(([, { retryAt }]) => retryAt > now));
    if (!outlook || backingOff.size === 0) return outlook;
    const due = ({ metadata }: BundleDeployment) => !backingOff.has(metadata.namespace ?? '');
    const wakeAt = [...backingOff.values()].reduce(
      (soonest, { retryAt }) => earliest(soonest, retryAt),
      outlook.wakeAt,
    );
    return {
      ...outlook,
      remove: outlook.remove.filter(due),
      release: outlook.release.filter(due),
      adopt: outlook.adopt.filter(due),
      wakeAt,
    };
  }

  private look(bundle: Bundle, dossier: Dossier, now: number): Outlook | undefined {
    if (bundle.metadata.deletionTimestamp) return this.deleting(bundle, now);
    if (!dossier.isCurrent(bundle)) return undefined;
    try {
      if (!dossier.inputs) throw dossier.failure;
      if (dossier.refusal?.revision === dossier.inputs.revision.id) throw dossier.refusal.failure;
      return this.planned(bundle, dossier, dossier.inputs, now);
    } catch (error) {
      return this.troubled(bundle, error);
    }
  }

  private troubled(bundle: Bundle, error: unknown): Troubled {
    const leaving = this.hub.deploymentsOf(bundle.metadata).filter(({ metadata }) => metadata.deletionTimestamp);
    const release = leaving.filter((deployment) => this.isReleasable(deployment));
    return {
      kind: 'troubled',
      bundle,
      problem: messageOf(error),
      invalid: error instanceof InputError,
      remove: [],
      release,
      leaving,
      adopt: onAnotherShard(bundle, this.hub.deploymentsOf(bundle.metadata)),
      shutOut: 0,
    };
  }

  private open(bundle: Bundle, { revision }: Inputs, now: number): Memory {
    const { uid = '', labels } = bundle.metadata;
    const wanted = { revision: revision.id, content: revision.data.content, commit: labels?.[LABEL.commit] };
    return openRollout(memoryOf(bundle.status), uid, wanted, now);
  }

  private planned(bundle: Bundle, dossier: Dossier, inputs: Inputs, now: number): Planned | undefined {
    const { hub, limits } = this;
    const opened = this.open(bundle, inputs, now);
    const { rollbackTo } = opened.rollout;
    const revision = rollbackTo ? dossier.rollback : inputs.revision;
    if (!revision || (rollbackTo && rollbackTo.revision !== revision.id)) return undefined;

    const windowOf = (member: Member) => this.windowOf({ ...bundle, status: opened }, member, now);
    let asked: [string | undefined] | undefined;
    const awaited = () => (rollbackTo ? undefined : (asked ??= [this.siblings.awaitedBy(bundle)])[0]);
    const targets = findTargets({ hub, bundle, dossier, own: inputs.revision, revision, windowOf, awaited, now });
    const layout = inputs.layOut(targets);
    const plan = planRollout(targets, layout, opened, !!bundle.spec?.paused, now);
    const { sources } = dossier;
    const changes = findChanges(
      { bundle, revision, targets, plan, sources },
      dossier,
      this.values,
      this.siblings.changedTogether(bundle),
    );

    const stays = new Set(targets.map(({ deployment }) => deployment));
    const leaving = hub
      .deploymentsOf(bundle.metadata)
      .filter((deployment) => !stays.has(deployment) || deployment.metadata.deletionTimestamp);
    const unwanted = this.onLiveClusters(leaving);
    const approved = approvedRemovals(bundle);
    const removals = planRemovals({
      unwanted: [...unwanted.keys()],
      kept: new Set(unwanted.size > 0 ? targets.flatMap(({ deployment, facts }) => (deployment ? facts.key : [])) : []),
      approved,
      remembered: opened.removals,
      lossOf: clusterLosses(hub, limits, now),
      mayChange: (cluster) => {
        const member = unwanted.get(cluster)?.member;
        return (
          !!member &&
          !bundle.spec?.paused &&
          !member.facts.paused &&
          windowOf(member).open &&
          (member.mode === 'Direct' || !awaited())
        );
      },
      limits,
      now,
    });

    const watched = [
      ...targets.flatMap(({ window, current, deployment }) =>
        window.scheduled && (!current || (deployment && mayTouchCluster(deployment))) ? window : [],
      ),
      ...[...unwanted.values()].map(({ member }) => windowOf(member)),
    ];
    return {
      kind: 'planned',
      ...{ bundle, inputs, revision, sources, targets, layout, plan, changes, leaving },
      memory: { ...plan.memory, removals: removals.remember, approvals: stillNeeded(plan.memory.approvals, unwanted) },
      remove: [
        ...removals.remove.flatMap((cluster) => unwanted.get(cluster)?.deployment ?? []),
        ...leaving.filter((deployment) => this.isStranded(deployment)),
      ],
      release: leaving.filter((deployment) => this.isReleasable(deployment)),
      adopt: onAnotherShard(bundle, leaving),
      wakeAt: earliest(plan.wakeAt, ...new Set(watched.map(({ changesAt }) => changesAt))),
      shutOut: watched.filter(({ open }) => !open).length,
    };
  }

  /** Deleting a Bundle is never held by the guard or by a pause, but it does wait for each cluster's window. */
  private deleting(bundle: Bundle, now: number): Deleting {
    const leaving = this.hub.deploymentsOf(bundle.metadata);
    const closed = new Map<BundleDeployment, WindowState>();
    for (const { deployment, member } of this.onLiveClusters(leaving).values()) {
      const window = this.windowOf(bundle, member, now);
      if (!window.open) closed.set(deployment, window);
    }
    const awaited = this.siblings.awaitedBy(bundle);
    const mustWait = ({ metadata }: BundleDeployment) => {
      const member = this.hub.members.living(metadata.namespace ?? '');
      return member && (member.terminating || (awaited && member.mode !== 'Direct'));
    };
    return {
      kind: 'deleting',
      bundle,
      leaving,
      remove: leaving.filter(
        (deployment) => !deployment.metadata.deletionTimestamp && !closed.has(deployment) && !mustWait(deployment),
      ),
      release: leaving.filter((deployment) => this.isReleasable(deployment)),
      adopt: onAnotherShard(bundle, leaving),
      wakeAt: earliest(...new Set([...closed.values()].map(({ changesAt }) => changesAt))),
      shutOut: closed.size,
    };
  }

  /** By cluster key: those whose deletion would uninstall something from a cluster that we still manage. */
  private onLiveClusters(
    deployments: readonly BundleDeployment[],
  ): Map<string, { deployment: BundleDeployment; member: Member }> {
    return new Map(
      deployments.flatMap((deployment) => {
        const member = this.hub.members.living(deployment.metadata.namespace ?? '');
        return member && !member.terminating && !deployment.metadata.deletionTimestamp
          ? [[member.facts.key, { deployment, member }] as const]
          : [];
      }),
    );
  }

  /**
   * Its Cluster was deleted, which takes the namespace too. A Cluster that is merely absent, as in the middle of a
   * restore, leaves its namespace standing, and deleting there would have its agent uninstall everything.
   */
  private isStranded({ metadata: { namespace = '', deletionTimestamp } }: BundleDeployment): boolean {
    return (
      !deletionTimestamp &&
      !this.hub.members.living(namespace) &&
      !!this.hub.namespaces.get(namespace)?.metadata.deletionTimestamp
    );
  }

  /** It is deleted, and nothing will be uninstalled from the hub's side. */
  isReleasable({ metadata }: BundleDeployment): boolean {
    if (!metadata.deletionTimestamp || !metadata.finalizers?.includes(FINALIZER.bundleDeployment)) return false;
    const member = this.hub.members.living(metadata.namespace ?? '');
    return !member || member.terminating || member.mode === 'Agent';
  }
}

/** A shard delivers only to the BundleDeployments that name it, and only from the workflows of its own Bundles. */
function onAnotherShard(bundle: Bundle, deployments: readonly BundleDeployment[]): BundleDeployment[] {
  const shardOf = ({ metadata }: Bundle | BundleDeployment) => metadata.labels?.[LABEL.shard] ?? '';
  return deployments.filter((deployment) => shardOf(deployment) !== shardOf(bundle));
}

/** A removal approval is spent once its clusters have lost the Bundle or are targeted again. */
function stillNeeded(
  approvals: readonly Approval[] | undefined,
  unwanted: ReadonlyMap<string, unknown>,
): Approval[] | undefined {
  const kept = (approvals ?? []).flatMap((approval) => {
    if (approval.kind !== 'Removals') return approval;
    const clusters = approval.clusters?.filter((cluster) => unwanted.has(cluster)) ?? [];
    return clusters.length > 0 ? { ...approval, clusters } : [];
  });
  return kept.length > 0 ? kept : undefined;
}
