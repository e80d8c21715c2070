import * as z from 'zod';
import { conditions, flag, integer, optionalFields, text, time } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';
import { correctDriftSchema, dependencySchema, deploymentOptionsSchema, helmOpOptionsSchema } from './options.js';
import { modifiedStatusSchema, nonReadyStatusSchema, resourceCountsSchema, resourceKeySchema } from './status.js';

export const bundleDeploymentSpecSchema = optionalFields({
  deploymentID: text.describe('What the cluster should run now: a Content name and a hash of the options.'),
  options: deploymentOptionsSchema,
  stagedDeploymentID: text.describe('What the cluster gets once the rollout lets it.'),
  stagedOptions: deploymentOptionsSchema,
  valuesHash: text.describe('The hash of the Secret, named like this object, that holds its Helm values.'),
  paused: flag,
  offSchedule: flag.describe('The cluster is outside its deployment windows.'),
  waitingForValues: flag,
  dependsOn: z.array(dependencySchema),
  correctDrift: correctDriftSchema,
  ociContents: flag,
  helmChartOptions: helmOpOptionsSchema,
  downstreamResourcesGeneration: integer,
});
export type BundleDeploymentSpec = z.infer<typeof bundleDeploymentSpecSchema>;

export const bundleDeploymentStatusSchema = optionalFields({
  conditions,
  appliedDeploymentID: text,
  attemptedDeploymentID: text.describe('The ID of the last attempt that finished, whether or not it worked.'),
  release: text.describe('The Helm release, as namespace/name:version.'),
  ready: flag,
  nonModified: flag,
  nonReadyStatus: z.array(nonReadyStatusSchema),
  modifiedStatus: z.array(modifiedStatusSchema),
  incompleteState: flag.describe('The two lists were cut short.'),
  display: optionalFields({ deployed: text, monitored: text, state: text }),
  resources: z.array(optionalFields({ ...resourceKeySchema.shape, createdAt: time })),
  resourceCounts: resourceCountsSchema,
  syncGeneration: integer,
  downstreamResourcesGeneration: integer,
});
export type BundleDeploymentStatus = z.infer<typeof bundleDeploymentStatusSchema>;

export interface BundleDeployment extends KubeObject {
  spec?: BundleDeploymentSpec;
  status?: BundleDeploymentStatus;
}

export const BUNDLE_DEPLOYMENT = defineKind<BundleDeployment>(
  FLEET_API_VERSION,
  'BundleDeployment',
  'bundledeployments',
);
