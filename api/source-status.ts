import * as z from 'zod';
import { conditions, flag, integer, optionalFields, text, texts, time } from './fields.js';
import { resourceCountsSchema, resourceKeySchema, summarySchema } from './status.js';

const sourceResourceSchema = optionalFields({
  ...resourceKeySchema.shape,
  id: text,
  type: text,
  state: text,
  message: text,
  error: flag,
  transitioning: flag,
  incompleteState: flag,
  perClusterState: optionalFields({
    ready: texts,
    notReady: texts,
    waitApplied: texts,
    pending: texts,
    modified: texts,
    missing: texts,
    orphaned: texts,
    unknown: texts,
  }).describe('Clusters by the state that this object has on them.'),
});
export type SourceResource = z.infer<typeof sourceResourceSchema>;

/** The status that GitRepos and HelmOps share: a roll-up of the Bundles that they make. */
export const sourceStatusSchema = optionalFields({
  conditions,
  observedGeneration: integer,
  display: optionalFields({ readyBundleDeployments: text, state: text, message: text, error: flag }),
  readyClusters: integer,
  desiredReadyClusters: integer,
  summary: summarySchema,
  resourceCounts: resourceCountsSchema,
  perClusterResourceCounts: z.record(text, resourceCountsSchema),
  resources: z.array(sourceResourceSchema),
  lastPollingTriggered: time,
});
export type SourceStatus = z.infer<typeof sourceStatusSchema>;
