import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { bundleOf, type Hub } from '../hub.js';
import { versionOf, type Dossier } from './dossier.js';
import type { Outlook } from './outlook.js';

/** About half a minute of backoff. After that, one cluster's failing write must not hold up the others. */
const AWAITED_RETRIES = 7;

const repoOf = (namespace: string | undefined, { metadata: { labels } }: Bundle | BundleDeployment) =>
  labels?.[LABEL.repoName] && `${namespace}/${labels[LABEL.repoName]}`;

const writtenWith = ({ metadata }: Bundle) =>
  metadata.deletionTimestamp ? undefined : metadata.annotations?.[ANNOTATION.writtenWith];

/** A Bundle that is itself marked waits for the one that its mark names. */
const nameToAwait = (awaited: Bundle, waiter: string) =>
  awaited.metadata.name === waiter ? writtenWith(awaited) : awaited.metadata.name;

/** One commit can move an object from one Bundle to another. Its old owner must then wait, not delete it. */
export class Siblings {
  /** Told of a Bundle whose `awaitedBy` may have changed. */
  onRelease?: (bundle: ObjectRef) => void;
  private readonly inRepo: (repo: string) => Bundle[];
  private readonly markedIn: (repo: string) => Bundle[];
  /** By the key of a Bundle, those that wait for it. */
  private readonly waiters = new Map<string, Map<string, ObjectRef>>();

  constructor(
    private readonly hub: Hub,
    private readonly dossierOf: (bundle: Bundle) => Dossier,
  ) {
    this.inRepo = hub.bundles.index((bundle) => repoOf(bundle.metadata.namespace, bundle));
    this.markedIn = hub.bundles.index((bundle) => writtenWith(bundle) && repoOf(bundle.metadata.namespace, bundle));
    hub.bundles.onChange((next, previous) => {
      const goesOn = next && hub.owns(next) && !next.metadata.deletionTimestamp;
      if (previous && !(goesOn && writtenWith(next) === writtenWith(previous))) this.release(previous);
    });
  }

  /**
   * A Bundle of the same repository with a change that agents cannot see yet. An agent knows only its BundleDeployments,
   * so until then it must be given nothing that makes it delete.
   */
  awaitedBy({ metadata: { namespace, name, labels } }: Bundle): string | undefined {
    const repo = repoOf(namespace, { metadata: { name, labels } }) ?? '';
    const [marked] = this.markedIn(repo);
    const awaited =
      marked ?? this.inRepo(repo).findLast((other) => other.metadata.name !== name && this.isUnannounced(other));
    if (!awaited) return undefined;
    const key = keyOf(awaited.metadata);
    this.waiters.set(key, (this.waiters.get(key) ?? new Map<string, ObjectRef>()).set(name, { namespace, name }));
    return nameToAwait(awaited, name);
  }

  /** Takes in the outlook at the end of a pass. */
  passed(outlook: Outlook): void {
    const unseen =
      outlook.kind === 'planned' &&
      outlook.changes.some(
        ({ target: { member, deployment }, wanted }) =>
          member.mode !== 'Direct' && deployment?.spec?.stagedDeploymentID !== wanted.spec?.stagedDeploymentID,
      );
    const dossier = this.dossierOf(outlook.bundle);
    const retrying = [...dossier.writeFailures.values()].some(({ count }) => count < AWAITED_RETRIES);
    if (unseen || retrying || dossier.announced === versionOf(outlook.bundle)) return;
    dossier.announced = versionOf(outlook.bundle);
    this.release(outlook.bundle);
  }

  /** Whether its commit also changed or removed another Bundle. If so, agents need to see what is staged for them. */
  changedTogether(bundle: Bundle): boolean {
    const { namespace, name, labels } = bundle.metadata;
    const repo = repoOf(namespace, bundle) ?? '';
    return (
      this.markedIn(repo).length > 0 ||
      this.inRepo(repo).some(
        ({ metadata }) =>
          metadata.name !== name &&
          (metadata.deletionTimestamp || metadata.labels?.[LABEL.commit] === labels?.[LABEL.commit]),
      )
    );
  }

  /** A Bundle of the same repository with a change for this cluster that its BundleDeployment does not show yet. */
  incoming(deployment: BundleDeployment): string | undefined {
    const { namespace = '', name } = deployment.metadata;
    const member = this.hub.members.living(namespace);
    const repo = repoOf(bundleOf(deployment)?.namespace, deployment) ?? '';
    const [marked] = this.markedIn(repo);
    if (marked) return nameToAwait(marked, name);
    return this.inRepo(repo).find((bundle) => {
      if (!member || bundle.metadata.name === name || bundle.metadata.deletionTimestamp || !this.hub.owns(bundle))
        return false;
      const dossier = this.dossierOf(bundle);
      if (!dossier.isCurrent(bundle)) return true;
      const own = dossier.inputs?.revision.place(member.facts);
      const placement = own?.kind === 'selected' ? (dossier.rollback?.place(member.facts) ?? own) : undefined;
      const live = this.hub.deployments.get({ namespace, name: bundle.metadata.name })?.spec?.deploymentID;
      return placement?.kind === 'selected' && placement.id !== live;
    })?.metadata.name;
  }

  private isUnannounced(bundle: Bundle): boolean {
    const { hub } = this;
    if (hub.inspecting || !hub.owns(bundle) || bundle.metadata.deletionTimestamp) return false;
    return this.dossierOf(bundle).announced !== versionOf(bundle);
  }

  private release({ metadata }: Bundle): void {
    const waiters = this.waiters.get(keyOf(metadata));
    this.waiters.delete(keyOf(metadata));
    for (const waiter of waiters?.values() ?? []) this.onRelease?.(waiter);
  }
}
