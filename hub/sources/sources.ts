import type { Bundle } from '../../api/bundle.js';
import { GIT_REPO, type GitRepo } from '../../api/git-repo.js';
import { HELM_OP, type HelmOp } from '../../api/helm-op.js';
import { FINALIZER, LABEL } from '../../api/keys.js';
import { keyOf, type Kind, type KubeObject, type ObjectRef } from '../../api/object.js';
import { byName } from '../../api/order.js';
import { SOURCE_CONDITION } from '../../api/source-sync.js';
import type { Informer } from '../../kube/informer.js';
import type { Hub } from '../hub.js';
import type { Source } from './source.js';

/** The names by which the two kinds of source differ. */
interface Names {
  /** On its Bundles. */
  readonly label: string;
  readonly finalizer: string;
  readonly pollCondition: string;
}

/** The cached sources of one kind, and the Bundles of each. */
export class Sources<T extends Source = Source> {
  readonly cache: Informer<T>;
  readonly in: (namespace: string) => T[];
  readonly isGit: boolean;
  private readonly byMaker: (key: string) => Bundle[];

  constructor(
    readonly hub: Hub,
    readonly kind: Kind<T>,
    readonly names: Names,
  ) {
    this.isGit = kind.kind === GIT_REPO.kind;
    this.cache = hub.watch(kind, { pageSize: 100 });
    this.in = this.cache.index(({ metadata }) => metadata.namespace);
    this.byMaker = hub.bundles.index((bundle) => this.keyOfMaker(bundle));
  }

  /** The key of the source that a Bundle, or one of its BundleDeployments, comes from. */
  keyOfMaker({ metadata }: KubeObject, namespace = metadata.namespace): string | undefined {
    const name = metadata.labels?.[this.names.label];
    return name ? keyOf({ namespace, name }) : undefined;
  }

  /** In name order, with those that are being deleted. */
  bundlesOf(source: ObjectRef): Bundle[] {
    return this.byMaker(keyOf(source)).sort(byName);
  }
}

const gitReposByHub = new WeakMap<Hub, Sources<GitRepo>>();

/** One for each hub, because a standby's webhook listener needs it before the workflows do. */
export function gitRepos(hub: Hub): Sources<GitRepo> {
  const repos =
    gitReposByHub.get(hub) ??
    new Sources(hub, GIT_REPO, {
      label: LABEL.repoName,
      finalizer: FINALIZER.gitRepo,
      pollCondition: SOURCE_CONDITION.gitPolling,
    });
  gitReposByHub.set(hub, repos);
  return repos;
}

export function helmOps(hub: Hub): Sources<HelmOp> {
  return new Sources(hub, HELM_OP, {
    label: LABEL.helmOpName,
    finalizer: FINALIZER.helmOp,
    pollCondition: SOURCE_CONDITION.polled,
  });
}
