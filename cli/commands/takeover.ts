import type { Command } from 'commander';
import { connected, withConnectionFlags, type KubeFlags } from '../connect.js';
import { withOutputFlag } from '../print.js';
import type { TakeoverFlags } from '../takeover/takeover.js';

export default (command: Command): void => {
  withOutputFlag(withConnectionFlags(command))
    .description("Take over a hub from Fleet, once Fleet's controllers are stopped, without deploying anything again")
    .option('--dry-run', 'only report; Fleet may still be running')
    .option('--allow-removals', 'go ahead although a worker would uninstall something')
    .action(async (flags: KubeFlags & TakeoverFlags) => {
      const { takeOver } = await import('../takeover/takeover.js');
      await connected(flags, (client) => takeOver(client, flags));
    });
};
