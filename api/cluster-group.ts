import type { z } from 'zod';
import { conditions, integer, labelSelectorSchema, optionalFields, text, texts } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';
import { resourceCountsSchema, summarySchema } from './status.js';

export const clusterGroupSpecSchema = optionalFields({
  selector: labelSelectorSchema.describe('Labels of the member Clusters. Empty matches all, and absent matches none.'),
});

export const clusterGroupStatusSchema = optionalFields({
  conditions,
  display: optionalFields({ readyClusters: text, readyBundles: text, state: text }),
  clusterCount: integer,
  nonReadyClusterCount: integer,
  nonReadyClusters: texts.describe('Up to ten of the members that are not ready.'),
  summary: summarySchema,
  resourceCounts: resourceCountsSchema,
});
export type ClusterGroupStatus = z.infer<typeof clusterGroupStatusSchema>;

export interface ClusterGroup extends KubeObject {
  spec?: z.infer<typeof clusterGroupSpecSchema>;
  status?: ClusterGroupStatus;
}

export const CLUSTER_GROUP = defineKind<ClusterGroup>(FLEET_API_VERSION, 'ClusterGroup', 'clustergroups');
