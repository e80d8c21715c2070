import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import { bundleOf, type Hub } from '../hub.js';
import type { Dossier } from './dossier.js';

const repoOf = (namespace: string | undefined, { metadata: { labels } }: Bundle | BundleDeployment) =>
  labels?.[LABEL.repoName] && `${namespace}/${labels[LABEL.repoName]}`;

/** One commit can move an object from one Bundle to another. Its old owner must then wait, not delete it. */
export class Siblings {
  private readonly inRepo: (repo: string) => Bundle[];

  constructor(
    private readonly hub: Hub,
    private readonly dossierOf: (bundle: Bundle) => Dossier,
  ) {
    this.inRepo = hub.bundles.index((bundle) => repoOf(bundle.metadata.namespace, bundle));
  }

  /** Whether its commit also changed or removed another Bundle. If so, agents need to see what is staged for them. */
  changedTogether(bundle: Bundle): boolean {
    const { namespace, name, labels } = bundle.metadata;
    return this.inRepo(repoOf(namespace, bundle) ?? '').some(
      ({ metadata }) =>
        metadata.name !== name &&
        (metadata.deletionTimestamp || metadata.labels?.[LABEL.commit] === labels?.[LABEL.commit]),
    );
  }

  /** A Bundle of the same repository with a change for this cluster that its BundleDeployment does not show yet. */
  incoming(deployment: BundleDeployment): string | undefined {
    const { namespace = '', name } = deployment.metadata;
    const member = this.hub.members.living(namespace);
    const siblings = this.inRepo(repoOf(bundleOf(deployment)?.namespace, deployment) ?? '');
    return siblings.find((bundle) => {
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
}
