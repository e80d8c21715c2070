import { join } from 'node:path';
import { createSourceActivities } from '../../activities/source.js';
import { admittedGitRepo, gitRepoAcceptor } from '../../activities/sources/git-repo.js';
import { admittedHelmOp, helmOpAcceptor } from '../../activities/sources/helm-op.js';
import { KNOWN_HOSTS_CONFIG_MAP } from '../../activities/sources/secrets.js';
import type { GitRepo } from '../../api/git-repo.js';
import { keyOf } from '../../api/object.js';
import { CheckoutCache } from '../../bundles/git/cache.js';
import type { Hub } from '../../hub/hub.js';
import { reportImageScans } from '../../hub/sources/image-scans.js';
import { SourcePass } from '../../hub/sources/pass.js';
import { routeToSources } from '../../hub/sources/router.js';
import { gitRepos, helmOps } from '../../hub/sources/sources.js';
import { startRollUps } from '../../hub/sources/status.js';
import { serveWebhooks } from '../../hub/sources/webhook.js';
import { tenantsOf } from '../../hub/tenants.js';
import { sameJson } from '../../kube/update.js';
import type { StartFeature } from '../feature.js';
import type { Settings } from '../settings.js';

function newApproval({ status: next }: GitRepo, { status: previous }: GitRepo): string | undefined {
  return next?.removalApproval && !sameJson(next.removalApproval, previous?.removalApproval) ? 'approved' : undefined;
}

/** A webhook only leaves a note in the hub, so a standby can take one as well as the Lease's holder. */
export async function listenForWebhooks(hub: Hub, { webhookPort, bindAddress }: Settings): Promise<void> {
  if (!webhookPort) return;
  const repos = gitRepos(hub);
  await hub.sync();
  await serveWebhooks(repos, webhookPort, bindAddress);
}

/** GitRepos and HelmOps: their workflows, polling and roll-ups. */
export const startSources: StartFeature = async ({ hub, runs, settings }) => {
  const [repos, ops] = [gitRepos(hub), helmOps(hub)];
  reportImageScans(hub);
  await hub.sync();

  const wakeRepo = runs.serve('GitRepo', repos.cache, newApproval);
  const checkouts = new CheckoutCache(join(settings.dataDir, 'git'));
  const repoPass = new SourcePass(repos, gitRepoAcceptor(hub, checkouts), wakeRepo, settings.removalLimits);
  routeToSources(repos, wakeRepo);
  tenantsOf(hub).onVerdictChange(repos.cache, admittedGitRepo, (repo) => wakeRepo(repo, 'tenant limits changed'));
  startRollUps(repos);
  hub.configMaps.onChange(({ namespace, name }) => {
    if (namespace !== hub.systemNamespace || name !== KNOWN_HOSTS_CONFIG_MAP) return;
    for (const repo of repos.cache.list()) wakeRepo(repo, 'the known hosts changed');
  });
  repos.cache.onChange((next, previous) => {
    if (next && next.status?.lastWebhookTime !== previous?.status?.lastWebhookTime)
      repoPass.poller.hurry(keyOf(next.metadata));
  });

  const wakeOp = runs.serve('HelmOp', ops.cache);
  const opPass = new SourcePass(ops, helmOpAcceptor(hub), wakeOp, settings.removalLimits);
  routeToSources(ops, wakeOp);
  tenantsOf(hub).onVerdictChange(ops.cache, admittedHelmOp, (op) => wakeOp(op, 'tenant limits changed'));
  startRollUps(ops);

  return {
    activities: createSourceActivities(repoPass, opPass),
    polledAt: (kind: string, key: string) => (kind === 'GitRepo' ? repoPass : opPass).poller.lookedAt(key),
  };
};
