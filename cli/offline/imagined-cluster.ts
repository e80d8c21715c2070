import type { Command } from 'commander';
import type { Labels } from '../../api/object.js';
import { clusterFacts, type ClusterFacts } from '../../planning/cluster-facts.js';
import { labelFlag } from '../label-flag.js';

export interface ClusterFlags {
  readonly name?: string;
  readonly label?: Labels;
  readonly group?: string;
  readonly groupLabel?: Labels;
}

/** The flags that describe a cluster which need not exist. */
export function withClusterFlags(command: Command): Command {
  return command
    .option('-N, --name <cluster>', "the cluster's name")
    .option('-l, --label <key=value>', 'a label of the cluster; may be repeated', labelFlag)
    .option('-g, --group <name>', 'a ClusterGroup that holds the cluster')
    .option('-L, --group-label <key=value>', 'a label of that group; may be repeated', labelFlag);
}

export function imaginedCluster(
  { name = 'cluster', label, group, groupLabel }: ClusterFlags,
  namespace: string,
): ClusterFacts {
  const groups = group || groupLabel ? [{ name: group ?? '', labels: groupLabel ?? {} }] : [];
  return { ...clusterFacts({ metadata: { name, namespace, labels: label } }), groups };
}
