import { ADOPTED, sourceMark } from '../../api/adoption.js';
import type { Bundle } from '../../api/bundle.js';
import { messageOf } from '../../api/errors.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { HELM_OP } from '../../api/helm-op.js';
import { LABEL } from '../../api/keys.js';
import { keyOf, type Kind, type KubeObject } from '../../api/object.js';
import { isPublished } from '../../bundles/charts/sources.js';
import { isExactVersion, pickVersion } from '../../bundles/charts/versions.js';
import type { Hub } from '../../hub/hub.js';
import { tenantsOf } from '../../hub/tenants.js';
import { admitGitRepo, admitHelmOp } from '../../planning/tenants.js';
import type { Plan } from './plan.js';

/** Marks each GitRepo and HelmOp with what Fleet last built from it, so that nothing newer or different is built unasked. */
export async function surveySources(hub: Hub, plan: Plan): Promise<void> {
  const madeBy = (label: string) =>
    hub.bundles.index(({ metadata }) => metadata.labels?.[label] && `${metadata.namespace}/${metadata.labels[label]}`);
  const [ofRepo, ofHelmOp] = [madeBy(LABEL.repoName), madeBy(LABEL.helmOpName)];
  const mark = (kind: Kind, object: KubeObject, bundles: readonly Bundle[], head: string) => {
    const value = sourceMark(object, bundles, head);
    if (object.metadata.annotations?.[ADOPTED] !== value)
      plan.edits.push({ kind, object, annotations: { [ADOPTED]: value } });
  };
  const admit = (kind: Kind, object: KubeObject, check: () => unknown) => {
    plan.note('adopted', `${kind.kind}s`, object);
    try {
      check();
    } catch (error) {
      plan.note('different', `${kind.kind}s that will not be followed: ${messageOf(error)}`, object);
    }
  };
  const limitsOf = ({ metadata }: KubeObject) => tenantsOf(hub).limitsIn(metadata.namespace);

  for (const repo of await hub.client.list(GIT_REPO)) {
    const { metadata, spec = { repo: '' }, status = {} } = repo;
    admit(GIT_REPO, repo, () => admitGitRepo(limitsOf(repo), spec));
    if ('sync' in status) continue;
    const bundles = ofRepo(keyOf(metadata));
    const { commit = '' } = status;
    const built =
      status.gitJobStatus === 'Current' && status.observedGeneration === metadata.generation && bundles.length > 0;
    if (bundles.some((bundle) => bundle.spec?.contentsId)) {
      plan.note(
        'unsupported',
        'GitRepos with OCI bundle storage, whose files will be stored in their Bundles instead',
        repo,
      );
    } else if (built && bundles.every((bundle) => bundle.metadata.labels?.[LABEL.commit] === commit)) {
      mark(GIT_REPO, repo, bundles, commit);
    } else {
      plan.note('changes', 'GitRepos that will be built at once, since Fleet has not finished with them', repo);
    }
  }

  for (const op of await hub.client.list(HELM_OP)) {
    admit(HELM_OP, op, () => {
      const { helm: asked = {} } = admitHelmOp(limitsOf(op), op.spec ?? {});
      const bundles = ofHelmOp(keyOf(op.metadata));
      const [{ spec = {} } = {}] = bundles;
      if (!spec.helmOpOptions) return;
      plan.note('different', 'HelmOps whose chart the hub will download, where each agent did', op);
      if (!isPublished(asked) || isExactVersion(asked.version)) return;
      // Fleet records no generation for a HelmOp, so only the version shows that it has caught up.
      const version = pickVersion([spec.helm?.version ?? ''].filter(isExactVersion), asked.version);
      if (version) mark(HELM_OP, op, bundles, version);
      else plan.note('changes', 'HelmOps that will get the newest chart in their range', op);
    });
  }
}
