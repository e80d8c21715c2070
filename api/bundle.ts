import * as z from 'zod';
import { clusterCriteriaSchema, conditions, duration, flag, integer, optionalFields, text } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';
import { dependencySchema, deploymentOptionsSchema, helmOpOptionsSchema } from './options.js';
import { rolloutStrategySchema } from './rollout-strategy.js';
import { rolloutStatusFields } from './rollout.js';
import { resourceKeySchema, summarySchema } from './status.js';

export const bundleResourceSchema = optionalFields({
  name: text.describe("The file's path."),
  content: text,
  encoding: text.describe('Empty for text, else base64 or base64+gz.'),
});
export type BundleResource = z.infer<typeof bundleResourceSchema>;

export const bundleTargetSchema = optionalFields({
  ...clusterCriteriaSchema.shape,
  doNotDeploy: flag.describe('Leave out the clusters that this entry matches.'),
  ...deploymentOptionsSchema.shape,
});
export type BundleTarget = z.infer<typeof bundleTargetSchema>;

export const bundleSpecSchema = optionalFields({
  ...deploymentOptionsSchema.shape,
  resources: z.array(bundleResourceSchema).describe('The files to deploy.'),
  targets: z.array(bundleTargetSchema).describe('Which clusters get the Bundle, and with what options.'),
  targetRestrictions: z
    .array(clusterCriteriaSchema)
    .describe('A cluster must match one of these. With N of them, all but the last N targets only customize.'),
  targetCustomizationMode: z
    .enum(['FirstMatch', 'AllMatches'])
    .meta({ default: 'FirstMatch', description: 'Whether the first matching customization applies, or all of them.' }),
  rolloutStrategy: rolloutStrategySchema,
  dependsOn: z.array(dependencySchema).describe('Bundles that must be ready on a cluster first.'),
  paused: flag.describe('Stage changes without deploying them.'),
  resyncPeriod: duration.describe('How often everything is checked again. Defaults to 30m; 0s turns it off.'),
  valuesHash: text.describe('The hash of the Secret, named like the Bundle, that holds its Helm values.'),
  contentsId: text.describe('Names the files in an OCI registry, in place of resources.'),
  helmOpOptions: helmOpOptionsSchema.describe('Set on Bundles that a HelmOp makes.'),
});
export type BundleSpec = z.infer<typeof bundleSpecSchema>;

const partitionStatusSchema = optionalFields({
  name: text,
  count: integer,
  maxUnavailable: integer,
  unavailable: integer,
  summary: summarySchema,
});
export type PartitionStatus = z.infer<typeof partitionStatusSchema>;

export const bundleStatusSchema = optionalFields({
  conditions,
  observedGeneration: integer,
  display: optionalFields({ readyClusters: text, state: text }),
  summary: summarySchema,
  partitions: z.array(partitionStatusSchema),
  unavailable: integer,
  maxUnavailable: integer,
  unavailablePartitions: integer,
  maxUnavailablePartitions: integer,
  newlyCreated: integer,
  resourcesSha256Sum: text,
  ociReference: text,
  resourceKey: z.array(resourceKeySchema),
  ...rolloutStatusFields,
});
export type BundleStatus = z.infer<typeof bundleStatusSchema>;

export interface Bundle extends KubeObject {
  spec?: BundleSpec;
  status?: BundleStatus;
}

export const BUNDLE = defineKind<Bundle>(FLEET_API_VERSION, 'Bundle', 'bundles');
