import type { Command } from 'commander';
import { InputError } from '../../api/errors.js';
import { revisionRef } from '../../planning/rollout/lifecycle.js';
import { grant, rolloutOf } from '../approvals.js';
import { onBundle } from '../bundle-command.js';
import { wholeNumber } from '../flags.js';

export default (command: Command): void => {
  command
    .description('Return the clusters to the last good revision, until the Bundle changes or is resumed')
    .option('--to <rollout>', 'return to this rollout instead; see `fairlead history`', wholeNumber(1));
  onBundle<{ to?: number }>(command, async (client, bundle, { to }) => {
    const rollout = rolloutOf(bundle);
    const { lastGood, history = [] } = bundle.status ?? {};
    const good = [...(lastGood ? [lastGood] : []), ...history.filter(({ phase }) => phase === 'Complete')];
    const target = to
      ? [...history, ...good].find(({ number }) => number === to && number !== rollout.number)
      : good.find(({ revision }) => revision !== rollout.revision);
    if (!target) {
      throw new InputError(
        to
          ? `rollout ${to} is not an earlier one that is kept; see \`fairlead history\``
          : 'no earlier revision completed its rollout; choose one with --to',
      );
    }
    await grant(
      client,
      bundle,
      { kind: 'Rollback', to: revisionRef(target) },
      `asked to roll back to rollout ${target.number}`,
    );
  });
};
