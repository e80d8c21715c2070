import type { Command } from 'commander';
import { timestamp } from '../../api/conditions.js';
import { refOf } from '../../api/object.js';
import { approvalsFor, historyEntry } from '../../planning/rollout/lifecycle.js';
import { someOf } from '../../planning/rollout/wording.js';
import { rolloutOf } from '../approvals.js';
import { onBundle } from '../bundle-command.js';
import { print, shortCommit, table, withOutputFlag, type OutputFlags } from '../print.js';
import { readPlacements } from '../status/placements.js';

export default (command: Command): void => {
  withOutputFlag(command).description("List a Bundle's recent rollouts, and the clusters that are on each");
  onBundle<OutputFlags>(command, async (client, bundle, flags) => {
    const rollout = rolloutOf(bundle);
    const { history = [], lastGood, approvals } = bundle.status ?? {};
    const placements = await readPlacements(client, bundle);
    const entries = [historyEntry(rollout, approvalsFor({ rollout, approvals })), ...history];
    const rollouts = entries.map((entry) => {
      // Of the rollouts that share a revision, the clusters are shown on the newest.
      const newest = entries.find(({ revision }) => revision === entry.revision) === entry;
      const clusters = placements
        .filter(({ revision }) => newest && revision === entry.revision)
        .map(({ cluster }) => cluster);
      return { ...entry, lastGood: entry.number === lastGood?.number, clusters };
    });
    await print(flags, { rollouts }, () =>
      table([
        ['ROLLOUT', 'REVISION', 'COMMIT', 'STARTED', 'OUTCOME', 'CLUSTERS', 'DECISIONS'],
        ...rollouts.map(({ number, revision, commit, startedAt, phase, lastGood, clusters, approvedBy }) => [
          number,
          revision,
          shortCommit(commit),
          timestamp(Date.parse(startedAt)),
          (phase === 'Progressing' && number !== rollout.number ? 'Superseded' : phase) +
            (lastGood ? ' (last good)' : ''),
          someOf(
            clusters.map((key) => refOf(key).name),
            3,
          ),
          approvedBy?.join('; '),
        ]),
      ]),
    );
  });
};
