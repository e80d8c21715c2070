import type { Command } from 'commander';
import { grant } from '../approvals.js';
import { onBundle } from '../bundle-command.js';
import { setPaused } from '../pausing.js';

export default (command: Command): void => {
  command.description('Unpause a Bundle, or try its revision again after a halt or a rollback');
  onBundle(command, async (client, bundle) => {
    const { failure, number, phase } = bundle.status?.rollout ?? {};
    if (bundle.spec?.paused) {
      await setPaused(client, bundle, false);
      if (failure) console.error(`note: rollout ${number} is ${phase}; resume again to retry its revision`);
    } else if (failure) {
      await grant(client, bundle, { kind: 'Retry' }, `asked to try the revision of rollout ${number} again`);
    } else {
      console.log(`bundle/${bundle.metadata.name} is neither paused nor halted`);
    }
  });
};
