import { Option, type Command } from 'commander';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { withConnectionFlags } from '../connect.js';
import { wholeNumber } from '../flags.js';
import type { AgentFlags } from '../run-agent.js';

export default (command: Command): void => {
  withConnectionFlags(command)
    .description("deploy one cluster's share of a hub's Bundles, connecting only outwards")
    .addOption(
      new Option('-n, --namespace <name>', 'where its credential and Lease live')
        .env('NAMESPACE')
        .default(DEFAULT_SYSTEM_NAMESPACE),
    )
    .addOption(
      new Option('--checkin-interval <duration>', 'how often it tells the hub that it is alive (default: 15m)').env(
        'CHECKIN_INTERVAL',
      ),
    )
    .option('--lease-seconds <n>', 'how long a dead agent keeps its successor waiting', wholeNumber(2, 600), 30)
    .addOption(new Option('--log-level <level>').choices(['debug', 'info', 'warn', 'error']).default('info'))
    .action(async (flags: AgentFlags) => (await import('../run-agent.js')).runAgentCommand(flags));
};
