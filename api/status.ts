import * as z from 'zod';
import { flag, integer, optionalFields, text, texts } from './fields.js';

/** The states of a BundleDeployment, from best to worst. */
export const BUNDLE_STATES = [
  'Ready',
  'NotReady',
  'Pending',
  'OutOfSync',
  'Modified',
  'WaitApplied',
  'ErrApplied',
] as const;
export type BundleState = (typeof BUNDLE_STATES)[number];

export const resourceKeySchema = optionalFields({ apiVersion: text, kind: text, namespace: text, name: text });
export type ResourceKey = z.infer<typeof resourceKeySchema>;

export const modifiedStatusSchema = optionalFields({
  ...resourceKeySchema.shape,
  missing: flag.describe('The object is absent or, along with exist, belongs to someone else.'),
  exist: flag,
  delete: flag.describe('The object should no longer be there.'),
  patch: text,
});
export type ModifiedStatus = z.infer<typeof modifiedStatusSchema>;

export const nonReadyStatusSchema = optionalFields({
  ...resourceKeySchema.shape,
  uid: text,
  summary: optionalFields({ state: text, error: flag, transitioning: flag, message: texts }),
});
export type NonReadyStatus = z.infer<typeof nonReadyStatusSchema>;

export const resourceCountsSchema = optionalFields({
  desiredReady: integer,
  ready: integer,
  notReady: integer,
  waitApplied: integer,
  modified: integer,
  missing: integer,
  orphaned: integer,
  unknown: integer,
});
export type ResourceCounts = z.infer<typeof resourceCountsSchema>;

const nonReadyResourceSchema = optionalFields({
  name: text,
  bundleState: text,
  message: text,
  modifiedStatus: z.array(modifiedStatusSchema),
  nonReadyStatus: z.array(nonReadyStatusSchema),
});
export type NonReadyResource = z.infer<typeof nonReadyResourceSchema>;

export const summarySchema = optionalFields({
  desiredReady: integer,
  ready: integer,
  notReady: integer,
  pending: integer,
  outOfSync: integer,
  modified: integer,
  waitApplied: integer,
  errApplied: integer,
  nonReadyResources: z.array(nonReadyResourceSchema).describe('Up to ten of the deployments that are not ready.'),
}).describe('BundleDeployments counted by state.');
export type Summary = z.infer<typeof summarySchema>;

/** The field of a summary that counts each state. */
export const STATE_COUNTER = {
  Ready: 'ready',
  NotReady: 'notReady',
  Pending: 'pending',
  OutOfSync: 'outOfSync',
  Modified: 'modified',
  WaitApplied: 'waitApplied',
  ErrApplied: 'errApplied',
} as const satisfies Record<BundleState, keyof Summary>;
