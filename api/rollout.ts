import * as z from 'zod';

const phase = z.enum(['Progressing', 'Complete', 'Halted', 'RollingBack', 'RolledBack']);

const revision = z.object({
  number: z.int().describe('The rollout number, which only rises.'),
  revision: z.string().describe('A hash of the content, options and values.'),
  content: z.string().optional(),
  commit: z.string().optional(),
});

const historyEntry = revision.extend({
  phase,
  startedAt: z.string(),
  approvedBy: z.array(z.string()).optional(),
});

const gate = z.object({
  partition: z.string(),
  soakStartedAt: z.string().optional(),
  passedAt: z.string().optional(),
});

const rollout = historyEntry.extend({
  bundleUID: z.string(),
  gates: z.array(gate).optional(),
  progress: z
    .object({ at: z.string(), ready: z.int() })
    .optional()
    .describe('When the progress deadline last started, and how many clusters were ready then.'),
  failure: z.string().optional().describe('Why the rollout halted or rolled back.'),
  rollbackTo: revision.optional(),
});

const approval = z.object({
  kind: z.enum(['Partition', 'Skip', 'Now', 'Removals', 'Rollback', 'Retry']),
  bundleUID: z.string(),
  rollout: z.int(),
  partition: z.string().optional(),
  clusters: z.array(z.string()).optional(),
  to: revision.optional(),
  by: z.string(),
  at: z.string(),
});

const removals = z.object({
  held: z.array(z.string()).optional().describe('Clusters that keep the Bundle until someone approves its removal.'),
  reason: z.string().optional(),
  recent: z.array(z.object({ at: z.string(), clusters: z.array(z.string()) })).optional(),
});

/** What a Bundle's status remembers beyond Fleet's fields. Gates live here so that they outlast Temporal's database. */
export const rolloutStatusFields = {
  rollout: rollout.optional(),
  lastGood: revision.optional().describe('The newest revision whose rollout completed.'),
  history: z.array(historyEntry).optional().describe('Earlier rollouts, newest first.'),
  approvals: z.array(approval).optional(),
  removals: removals.optional(),
};

export type RevisionRef = z.infer<typeof revision>;
export type HistoryEntry = z.infer<typeof historyEntry>;
export type Gate = z.infer<typeof gate>;
export type Rollout = z.infer<typeof rollout>;
export type Approval = z.infer<typeof approval>;
export type Removals = z.infer<typeof removals>;
export type RolloutStatus = z.infer<z.ZodObject<typeof rolloutStatusFields>>;
