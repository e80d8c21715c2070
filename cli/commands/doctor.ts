import type { Command } from 'commander';
import { withConnectionFlags, type KubeFlags } from '../connect.js';
import { print, table, withOutputFlag, type OutputFlags } from '../print.js';

export default (command: Command): void => {
  withOutputFlag(withConnectionFlags(command))
    .description('Check the hub, CRDs, shards, clusters, Temporal and tools, and say what to do; exits 1 on a problem')
    .action(async (flags: KubeFlags & OutputFlags) => {
      const results = await (await import('../doctor/examine.js')).examine(flags);
      await print(flags, results, () =>
        table(
          results.flatMap(({ level, check, message, remedy }) => [
            [level, check, message],
            ...(remedy ? [['', '', `-> ${remedy}`]] : []),
          ]),
        ),
      );
      if (results.some(({ level }) => level === 'problem')) process.exitCode = 1;
    });
};
