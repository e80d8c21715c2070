import { join, resolve } from 'node:path';
import { admittedGitRepo, gitRepoOverrides } from '../../activities/sources/git-repo.js';
import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import { GIT_REPO, type GitRepo } from '../../api/git-repo.js';
import { LABEL } from '../../api/keys.js';
import { GIT_REPO_RESTRICTION, POLICY } from '../../api/tenant-policy.js';
import { buildBundles, draftBundles, scanBundles, type ScannedBundle } from '../../bundles/scan/scan.js';
import { liesWithin } from '../../bundles/scan/source-folder.js';
import type { KubeClient } from '../../kube/client.js';
import { DEFAULT_REMOVAL_LIMITS } from '../../planning/removals.js';
import { commandFor } from '../../planning/rollout/wording.js';
import { planPrune } from '../../planning/source-removals.js';
import { tenantLimits } from '../../planning/tenants.js';
import { overridesOf, type OverrideFlags } from '../apply-overrides.js';
import { chartAccess } from '../chart-flags.js';
import { checkoutOf } from '../local-source.js';
import { scanRequest, type ScanFlags } from '../scan-flags.js';
import type { BundlePlan } from './report.js';

export type ProposalFlags = ScanFlags & OverrideFlags;

/** What `apply`, or a GitRepo's next commit, would write to the hub and delete from it. */
export interface Proposal {
  readonly scanned: readonly ScannedBundle[];
  readonly deleted: readonly Bundle[];
  /** Set when the removal guard would hold those deletions. */
  readonly held?: BundlePlan['held'];
  readonly warnings: readonly string[];
}

interface Named {
  readonly name: string;
  readonly namespace: string;
}

export async function propose(
  client: KubeClient,
  ref: Named,
  paths: readonly string[],
  flags: ProposalFlags,
): Promise<Proposal> {
  const repo = await client.get(GIT_REPO, ref);
  if (repo) return asGitRepo(client, repo, paths, flags);

  const notes: string[] = [];
  const request = scanRequest(ref.name, paths, flags);
  const overrides = overridesOf(flags, request.root, (message) => notes.push(message));
  const { bundles: scanned, warnings } = await scanBundles({ ...request, namespace: ref.namespace, overrides });
  const prunes = overrides.labels?.[LABEL.repoName] === ref.name;
  const { deleted } = prunes ? await leftBehind(client, ref, scanned) : { deleted: [] };
  return { scanned, deleted, warnings: [...notes, ...warnings] };
}

async function asGitRepo(
  client: KubeClient,
  repo: GitRepo,
  paths: readonly string[],
  flags: ProposalFlags,
): Promise<Proposal> {
  const { name, namespace = '', uid = '' } = repo.metadata;
  const limits = await Promise.all([
    client.list(POLICY, { namespace }),
    client.list(GIT_REPO_RESTRICTION, { namespace }),
  ]);
  const spec = admittedGitRepo(tenantLimits(...limits), repo);
  const root = checkoutOf(process.cwd()) ?? process.cwd();
  const overrides = gitRepoOverrides(repo, spec);
  const { drafts, misses, warnings } = await draftBundles({
    root,
    name,
    namespace,
    paths: spec.paths,
    driven: spec.bundles,
    overrides,
  });
  if (misses.length > 0)
    throw new InputError(`GitRepo ${name}: ${misses.join('; ')} in ${root}. Correct the GitRepo or the checkout`);

  const under = (path: string) => drafts.filter((draft) => liesWithin(resolve(path), join(root, draft.path)));
  const stray = paths.find((path) => under(path).length === 0);
  if (stray !== undefined) throw new InputError(`GitRepo ${name} has no bundle under ${stray}`);
  const chosen = paths.length > 0 ? [...new Set(paths.flatMap(under))] : drafts;
  const scanned = await buildBundles(chosen, { credentials: chartAccess(flags) });
  if (paths.length > 0) return { scanned, deleted: [], warnings };

  const { deleted, kept } = await leftBehind(client, { name, namespace }, scanned);
  const obsolete = deleted.map(({ metadata }) => metadata.name);
  const guard = { uid, limits: DEFAULT_REMOVAL_LIMITS, now: Date.now(), removals: repo.status?.removals };
  const held = planPrune({ obsolete, kept, mayRemove: true, ...guard }).removals?.held && {
    message: `the repository would lose ${obsolete.length} of its ${obsolete.length + kept.length} Bundles`,
    clusters: [],
    command: commandFor('approve', { namespace, name: `gitrepo/${name}` }, '--removals'),
  };
  return { scanned, deleted, held, warnings };
}

/** Sorts a repository's Bundles on the hub into those that the scan no longer has, and the names of the rest. */
async function leftBehind(client: KubeClient, { name, namespace }: Named, scanned: readonly ScannedBundle[]) {
  const all = await client.list(BUNDLE, { namespace, labelSelector: `${LABEL.repoName}=${name}` });
  const existing = all.filter(({ metadata }) => !metadata.deletionTimestamp);
  const wanted = new Set(scanned.map(({ bundle }) => bundle.metadata.name));
  return {
    deleted: existing.filter(({ metadata }) => !wanted.has(metadata.name)),
    kept: existing.map(({ metadata }) => metadata.name).filter((name) => wanted.has(name)),
  };
}
