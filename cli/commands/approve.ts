import type { Command } from 'commander';
import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { keyOf } from '../../api/object.js';
import { approveRemovals as approveRepoRemovals } from '../../hub/sources/approve.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { someOf } from '../../planning/rollout/wording.js';
import { grant, rolloutOf, whoAmI } from '../approvals.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { wholeNumber } from '../flags.js';
import { mustGet } from '../lookup.js';
import { bundleName, parseSubject } from '../subject.js';

interface Flags extends KubeFlags {
  readonly skip?: boolean;
  readonly now?: boolean;
  readonly removals?: boolean;
  readonly cluster?: string;
  readonly rollout?: number;
}

function approvePartition(client: KubeClient, bundle: Bundle, partition: string, skip: boolean): Promise<void> {
  const partitions = (bundle.spec?.rolloutStrategy?.partitions ?? []).map((entry, index) => ({
    ...entry,
    name: entry.name || `partitions[${index}]`,
  }));
  const found = partitions.find(({ name }) => name === partition);
  if (!found)
    throw new InputError(
      `Bundle ${keyOf(bundle.metadata)} has no partition "${partition}"; it has: ${partitions.map(({ name }) => name).join(', ') || 'none'}`,
    );
  if (!skip && !found.requireApproval)
    throw new InputError(
      `partition ${partition} needs no approval; to pass its gate without waiting for health or soak, add --skip`,
    );
  const { number, phase } = rolloutOf(bundle);
  if (phase !== 'Progressing' && phase !== 'Complete')
    throw new InputError(`rollout ${number} is ${phase}; start it again with \`fairlead resume\` first`);
  const what = `${skip ? 'skipped the gate of' : 'approved'} partition ${partition} in rollout ${number}`;
  return grant(client, bundle, { kind: skip ? 'Skip' : 'Partition', partition }, what);
}

async function approveRemovals(
  client: KubeClient,
  bundles: readonly Bundle[],
  cluster: string | undefined,
): Promise<void> {
  const held = bundles
    .map((bundle) => ({
      bundle,
      clusters: bundle.status?.removals?.held?.filter((key) => !cluster || key === cluster) ?? [],
    }))
    .filter(({ clusters }) => clusters.length > 0);
  if (held.length === 0) throw new InputError(`no removals are held${cluster ? ` on cluster ${cluster}` : ''}`);
  for (const { bundle, clusters } of held)
    await grant(client, bundle, { kind: 'Removals', clusters }, `approved its removal from ${someOf(clusters)}`);
}

async function approve(
  client: KubeClient,
  namespace: string,
  subject: string | undefined,
  partition: string | undefined,
  flags: Flags,
): Promise<void> {
  const cluster = flags.cluster && (flags.cluster.includes('/') ? flags.cluster : `${namespace}/${flags.cluster}`);
  if (!subject) {
    // Mappings let Bundles of any namespace reach a cluster.
    const bundles = await client
      .list(BUNDLE)
      .catch((error: unknown) => (hasCode(error, 403) ? client.list(BUNDLE, { namespace }) : Promise.reject(error)));
    return approveRemovals(client, bundles, cluster);
  }
  const { kind, name } = parseSubject(subject);
  if (kind === 'GitRepo' && flags.removals && !cluster) {
    const removed = await approveRepoRemovals(
      client,
      await mustGet(client, GIT_REPO, { namespace, name }),
      await whoAmI(client),
    );
    return console.log(`gitrepo/${name}: approved the removal of ${someOf(removed)}`);
  }
  const bundle = await mustGet(client, BUNDLE, { namespace, name: bundleName(subject) });
  const { number } = rolloutOf(bundle);
  if (flags.rollout && flags.rollout !== number)
    throw new InputError(`the Bundle is on rollout ${number}, not ${flags.rollout}`);
  if (partition) return approvePartition(client, bundle, partition, !!flags.skip);
  if (flags.removals) return approveRemovals(client, [bundle], cluster);
  return grant(client, bundle, { kind: 'Now' }, `let rollout ${number} ignore deployment windows`);
}

export default (command: Command): void => {
  withKubeFlags(command)
    .description('Open a gate: a partition, held removals, or a closed deployment window')
    .argument('[bundle]', 'a Bundle, or gitrepo/NAME with --removals')
    .argument('[partition]')
    .option('--skip', "pass the partition's gate whatever its health or soak")
    .option('--now', 'let this rollout ignore deployment windows and freezes')
    .option('--removals', 'release the removals that are held now')
    .option('--cluster <name>', "with --removals: only this cluster's, for every Bundle unless one is named")
    .option('--rollout <number>', 'refuse unless this is the current rollout', wholeNumber(1))
    .action((subject: string | undefined, partition: string | undefined, flags: Flags) => {
      const choices = [partition, flags.now, flags.removals].filter(Boolean).length;
      if (
        choices !== 1 ||
        (flags.skip && !partition) ||
        (flags.cluster && !flags.removals) ||
        !(subject ?? flags.cluster)
      ) {
        throw new InputError(
          'give one of: BUNDLE PARTITION [--skip], BUNDLE --now, BUNDLE --removals, --cluster NAME --removals',
        );
      }
      return connected(flags, (client, namespace) => approve(client, namespace, subject, partition, flags));
    });
};
