import { findCondition, type Condition } from '../api/conditions.js';
import type { GitRepo } from '../api/git-repo.js';
import type { HelmOp } from '../api/helm-op.js';
import { keyOf } from '../api/object.js';
import { SOURCE_CONDITION } from '../api/source-sync.js';
import type { SourcePass } from '../hub/sources/pass.js';
import type { Source } from '../hub/sources/source.js';
import { attempt } from './attempt.js';
import type { Pass, PassRequest } from './contract.js';

const RESYNC_MS = 30 * 60_000;

function stateOf(raised: Condition | undefined): string {
  if (!raised) return 'Synced';
  if (raised.type === SOURCE_CONDITION.reconciling) return 'Progressing';
  return raised.reason === 'RemovalsHeld' ? 'RemovalsHeld' : 'Stalled';
}

function activityOf<T extends Source>(pass: SourcePass<T>) {
  return attempt(async (request: PassRequest, signal): Promise<Pass> => {
    const outcome = await pass.run(request, request.full, signal);
    if (!outcome) return { gone: true };
    const { conditions, commit, version, sync, warnings } = outcome.source.status ?? {};
    const raised = [SOURCE_CONDITION.stalled, SOURCE_CONDITION.reconciling]
      .map((type) => findCondition(conditions, type))
      .find((condition) => condition?.status === 'True');
    const lookedAt = pass.poller.lookedAt(keyOf(request));
    const lines = [
      sync ? `${sync.bundles.length} Bundles from ${commit ?? version ?? 'the chart URL'}` : 'No Bundles yet',
      raised?.message?.replaceAll('\n', ' ').slice(0, 500),
      warnings && `${warnings.length} warnings, in status.warnings`,
      lookedAt && `Last poll before this pass ended: ${new Date(lookedAt).toISOString()}`,
    ];
    return {
      state: stateOf(raised),
      // Indented as code, because the text comes from a repository.
      details: lines.flatMap((line) => (line ? `    ${line}` : [])).join('\n'),
      resyncMs: RESYNC_MS,
      wakeAt: outcome.retryAt,
    };
  });
}

export function createSourceActivities(gitRepos: SourcePass<GitRepo>, helmOps: SourcePass<HelmOp>) {
  return { syncGitRepo: activityOf(gitRepos), syncHelmOp: activityOf(helmOps) };
}

export type SourceActivities = ReturnType<typeof createSourceActivities>;
