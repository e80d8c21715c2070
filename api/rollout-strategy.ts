import * as z from 'zod';
import { clusterCriteriaSchema, duration, flag, integer, intOrString, optionalFields } from './fields.js';

export const partitionSchema = optionalFields({
  ...clusterCriteriaSchema.shape,
  maxUnavailable: intOrString.describe("Overrides the strategy's maxUnavailable for this partition."),
  soak: duration.describe('How long the partition must stay ready before the next one starts.'),
  requireApproval: flag.describe('Wait for an approval before this partition starts.'),
});
export type Partition = z.infer<typeof partitionSchema>;

export const rolloutStrategySchema = optionalFields({
  maxUnavailable: intOrString.describe('How many clusters, or what percentage, may be unavailable at once.'),
  maxUnavailablePartitions: intOrString.describe('How many partitions may be unavailable before the rollout stops.'),
  maxNew: integer.describe('How many BundleDeployments to create in one step.'),
  autoPartitionSize: intOrString.describe('The size of automatic partitions. Defaults to 25%.'),
  autoPartitionThreshold: integer.describe('The number of clusters at which automatic partitions begin.'),
  partitions: z.array(partitionSchema).describe('The stages of the rollout, in order.'),
  progressDeadline: duration.describe('How long a cluster has to become ready before the rollout counts as failed.'),
  onFailure: z
    .enum(['Halt', 'Rollback'])
    .describe('Whether a failed rollout stops or returns to the last good revision.'),
});
export type RolloutStrategy = z.infer<typeof rolloutStrategySchema>;
