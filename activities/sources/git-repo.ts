import { parseDuration } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import { GIT_REPO, type GitRepo, type GitRepoSpec } from '../../api/git-repo.js';
import { LABEL } from '../../api/keys.js';
import { trustIn } from '../../bundles/charts/access.js';
import type { CheckoutCache } from '../../bundles/git/cache.js';
import { remoteOf } from '../../bundles/git/command.js';
import { asGitHubApp } from '../../bundles/git/github-app.js';
import { listRefs, type Refs } from '../../bundles/git/refs.js';
import type { Draft } from '../../bundles/scan/draft.js';
import { DEFAULT_TARGET, type Overrides } from '../../bundles/scan/overrides.js';
import { draftBundles } from '../../bundles/scan/scan.js';
import type { Hub } from '../../hub/hub.js';
import { digestOf } from '../../hub/sources/fingerprints.js';
import type { Question } from '../../hub/sources/poller.js';
import type { Accept } from '../../hub/sources/source.js';
import { tenantsOf } from '../../hub/tenants.js';
import { commitOf, pinnedCommit, refNameOf } from '../../planning/git-refs.js';
import { compileTargets } from '../../planning/targeting.js';
import { admitGitRepo, type TenantLimits } from '../../planning/tenants.js';
import { produce } from './produce.js';
import { accessOf, DEFAULT_GIT_SECRET } from './secrets.js';

const DEFAULT_INTERVAL_MS = 15_000;

export function admittedGitRepo(limits: TenantLimits, { spec }: GitRepo): GitRepoSpec {
  if (!spec) throw new InputError('spec.repo is not set');
  return admitGitRepo(limits, spec);
}

export function gitRepoAcceptor(hub: Hub, checkouts: CheckoutCache): Accept<GitRepo> {
  return async (repo, readSecret) => {
    const { name, namespace = '' } = repo.metadata;
    const spec = tenantsOf(hub).enforce(GIT_REPO, repo, (limits) => admittedGitRepo(limits, repo));
    const pinned = pinnedCommit(spec);
    const overrides = gitRepoOverrides(repo, spec);
    compileTargets({ targets: overrides.targets });
    trustIn({ urlPattern: spec.helmRepoURLRegex });
    const { git, app, charts } = await accessOf(hub, spec, readSecret);
    const remote = remoteOf(spec.repo, git);
    const loggedIn = async (signal: AbortSignal) => (app ? asGitHubApp(remote, app, signal) : remote);
    const key = digestOf([remote.url, remote.credentials, app]);
    const question: Question<Refs> = {
      key,
      look: async (signal) => listRefs(await loggedIn(signal), signal),
      pick: (refs) => commitOf(refs, spec),
      intervalMs: spec.disablePolling
        ? undefined
        : parseDuration(spec.pollingInterval || '0', 'spec.pollingInterval') || DEFAULT_INTERVAL_MS,
    };
    const request = { name, namespace, paths: spec.paths, driven: spec.bundles, overrides };
    const unsupported = unsupportedIn(spec);

    return {
      head: pinned ?? question,
      settings: [request, unsupported],
      access: digestOf([key, charts]),
      async build(commit, context) {
        const { signal } = context;
        const scan = (root: string) => draftBundles({ ...request, root, signal });
        const { drafts, misses, warnings } = await checkouts.with(
          `${key} ${refNameOf(spec)}`,
          await loggedIn(signal),
          commit,
          scan,
          signal,
        );
        for (const draft of drafts) refuseOwnSecrets(draft, spec);
        return {
          names: drafts.map(({ metadata }) => metadata.name),
          changed: await produce(drafts, { ...context, credentials: charts, labels: { [LABEL.commit]: commit } }),
          misses,
          warnings: [...unsupported, ...warnings],
          fields: { commit, updateGeneration: spec.forceSyncGeneration },
        };
      },
    };
  };
}

export function gitRepoOverrides({ metadata }: GitRepo, spec: GitRepoSpec): Overrides {
  const { targetNamespace, serviceAccount, paused, keepResources, deleteNamespace, correctDrift, forceSyncGeneration } =
    spec;
  const targets = spec.targets?.length ? spec.targets : [DEFAULT_TARGET];
  const { [LABEL.helmOpName]: other, ...labels } = metadata.labels ?? {};
  return {
    ...{ targetNamespace, serviceAccount, paused, keepResources, deleteNamespace, correctDrift, forceSyncGeneration },
    targets,
    targetRestrictions: targets,
    labels: { ...labels, [LABEL.repoName]: metadata.name },
  };
}

function unsupportedIn(spec: GitRepoSpec): string[] {
  const features = {
    imageScanInterval: 'ImageScan is not supported, so no image tag is updated',
    imageScanCommit: 'ImageScan is not supported, so nothing is pushed',
    ociRegistrySecret: 'OCI bundle storage is not supported, so the files are stored in the Bundles',
  };
  return Object.entries(features).flatMap(([field, text]) =>
    spec[field as keyof GitRepoSpec] ? `spec.${field}: ${text}` : [],
  );
}

/** Whoever can push must not be able to copy the GitRepo's credentials to a cluster. */
function refuseOwnSecrets({ origin, spec }: Draft, repo: GitRepoSpec): void {
  const own = [
    DEFAULT_GIT_SECRET,
    repo.clientSecretName,
    repo.helmSecretName,
    repo.helmSecretNameForPaths,
    repo.webhookSecret,
  ];
  const copies = [spec, ...(spec.targets ?? [])].flatMap(({ downstreamResources = [] }) => downstreamResources);
  const taken = copies.find(({ kind, name }) => kind?.toLowerCase() === 'secret' && name && own.includes(name));
  if (taken)
    throw new InputError(
      `${origin}: downstreamResources names ${taken.name}, a credential of the GitRepo. Copy another Secret`,
    );
}
