import type { z } from 'zod';
import { bundleSpecSchema } from './bundle.js';
import { duration, flag, optionalFields, text, textMap } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';
import { sourceStatusSchema } from './source-status.js';
import { syncStatusSchema } from './source-sync.js';

export const helmOpSpecSchema = optionalFields({
  ...bundleSpecSchema.shape,
  labels: textMap.describe('Labels for the Bundle.'),
  helmSecretName: text.describe('A Secret with credentials for the chart repository.'),
  insecureSkipTLSVerify: flag,
  pollingInterval: duration.describe('How often to look for a newer version within the range.'),
});
export type HelmOpSpec = z.infer<typeof helmOpSpecSchema>;

export const helmOpStatusSchema = optionalFields({
  ...sourceStatusSchema.shape,
  ...syncStatusSchema.shape,
  version: text.describe('The chart version that the range resolved to.'),
});
export type HelmOpStatus = z.infer<typeof helmOpStatusSchema>;

export interface HelmOp extends KubeObject {
  spec?: HelmOpSpec;
  status?: HelmOpStatus;
}

export const HELM_OP = defineKind<HelmOp>(FLEET_API_VERSION, 'HelmOp', 'helmops');
