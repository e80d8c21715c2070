import { setFlagsFromString } from 'node:v8';
import { Option, type Command } from 'commander';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { withConnectionFlags } from '../connect.js';
import { wholeNumber } from '../flags.js';
import type { AgentFlags } from '../run-agent.js';

/**
 * An agent mostly waits, often on a small machine, so V8 is told to spend time rather than memory: a small heap, and no
 * optimizing compiler for JavaScript or for the HTTP parser's WebAssembly. This must precede loading the agent.
 */
const SMALL_FOOTPRINT = [
  '--semi-space-growth-factor=1',
  '--optimize-for-size',
  '--no-opt',
  '--no-maglev',
  '--liftoff-only',
];

export default (command: Command): void => {
  withConnectionFlags(command)
    .description("Deploy one cluster's share of a hub's Bundles, connecting only outwards")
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
    .action(async (flags: AgentFlags) => {
      for (const flag of SMALL_FOOTPRINT) setFlagsFromString(flag);
      await (await import('../run-agent.js')).runAgentCommand(flags);
    });
};
