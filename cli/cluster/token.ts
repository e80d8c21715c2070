import type { Command } from 'commander';
import { formatDuration, parseDuration } from '../../api/duration.js';
import { connected, withKubeFlags } from '../connect.js';
import { labelFlag } from '../label-flag.js';
import { clusterName } from './add.js';
import type { TokenFlags } from './issue-token.js';

export default (command: Command): void => {
  withKubeFlags(command)
    .description('Print what to apply on a cluster so that its agent registers with the hub')
    .argument('[name]', 'create or reuse this Cluster, and make a token that works once, for it alone', clusterName)
    .option('-l, --label <key=value>', 'a label for the Cluster; repeat it, or separate several with commas', labelFlag)
    .option('--ttl <duration>', 'how long the token lasts; 0s is for ever (default: 24h)', (text) =>
      formatDuration(Math.ceil(parseDuration(text, '--ttl'))),
    )
    .option(
      '--hub-url <url>',
      "the hub as the cluster reaches it (default: apiServerURL in the hub's settings, else your kubeconfig's)",
    )
    .action(async (name: string | undefined, flags: TokenFlags) => {
      const { issueToken } = await import('./issue-token.js');
      await connected(flags, (client, namespace) => issueToken(client, namespace, name, flags));
    });
};
