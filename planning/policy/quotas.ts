import type { ClusterReport } from '../../api/cluster-policy.js';
import type { QueueObject } from '../../api/kueue.js';
import { formatMillis } from '../../api/quantity.js';
import { someOf } from '../rollout/wording.js';
import type { Capacity } from './capacity.js';
import { unitOf } from './flavors.js';
import type { Intent } from './intent.js';
import { divide } from './shares.js';

export interface Division extends Required<Pick<ClusterReport, 'capacity' | 'quotas' | 'warnings'>> {
  /** Flavors, then ClusterQueues, then LocalQueues. Each spec holds only the fields that the policy sets. */
  readonly objects: readonly QueueObject[];
}

const quantity = (resource: string, millis: bigint) =>
  formatMillis(millis, /memory|storage|^hugepages-/.test(resource));

/** Shares a cluster's capacity out among the queues. */
export function divideCapacity(intent: Intent, capacity: Capacity): Division {
  const { queues, flavors, resources, cohortName } = intent;
  const weights = queues.map(({ weight }) => weight);
  const warnings: string[] = [];

  const splits = capacity.map(({ flavor, totals }) => {
    const shares = [...totals].map(([resource, total]) => {
      const unit = unitOf(resource);
      const amounts = divide(total / unit, weights);
      const starved = queues.filter(({ weight }, index) => weight > 0 && amounts[index] === 0n).map(({ name }) => name);
      if (total > 0n && starved.length > 0)
        warnings.push(`flavor ${flavor.name} has too little ${resource} to give any to ${someOf(starved)}`);
      return { resource, quotas: amounts.map((amount) => quantity(resource, amount * unit)) };
    });
    if (flavor.devices.every((device) => !totals.get(device)))
      warnings.push(`flavor ${flavor.name} has no ${flavor.devices.join(' or ')} on any node that counts`);
    return { flavor: flavor.name, shares };
  });

  const rowsByQueue = queues.map(({ name: queue }, index) =>
    splits.map(({ flavor, shares }) => ({
      queue,
      flavor,
      resources: Object.fromEntries(shares.map(({ resource, quotas }) => [resource, quotas[index] ?? '0'])),
    })),
  );

  const flavorObjects = flavors.map(({ name, nodeLabels, tolerations }): QueueObject => {
    const spec = {
      ...(Object.keys(nodeLabels).length > 0 && { nodeLabels }),
      ...(tolerations.length > 0 && { tolerations: [...tolerations] }),
    };
    return { kind: 'ResourceFlavor', metadata: { name }, spec };
  });
  // Kueue allows `cpu` and `memory` in one group only, and wants every flavor to list the group's resources in order.
  const clusterQueues = queues.map(({ name }, index): QueueObject => {
    const quotas = (rowsByQueue[index] ?? []).map((row) => ({
      name: row.flavor,
      resources: resources.map((resource) => ({ name: resource, nominalQuota: row.resources[resource] ?? '0' })),
    }));
    const resourceGroups = [{ coveredResources: [...resources], flavors: quotas }];
    return { kind: 'ClusterQueue', metadata: { name }, spec: { resourceGroups, ...(cohortName && { cohortName }) } };
  });
  const localQueues = queues.flatMap(({ name: clusterQueue, localQueues }) =>
    localQueues.map((metadata): QueueObject => ({ kind: 'LocalQueue', metadata, spec: { clusterQueue } })),
  );

  return {
    objects: [...flavorObjects, ...clusterQueues, ...localQueues],
    capacity: capacity.map(({ flavor, nodes, totals }) => ({
      flavor: flavor.name,
      nodes,
      resources: Object.fromEntries([...totals].map(([resource, total]) => [resource, quantity(resource, total)])),
    })),
    quotas: rowsByQueue.flat(),
    warnings,
  };
}
