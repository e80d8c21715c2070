import * as z from 'zod';
import { optionalFields, text, texts } from './fields.js';
import { rolloutStatusFields } from './rollout.js';

export const SOURCE_CONDITION = {
  accepted: 'Accepted',
  gitPolling: 'GitPolling',
  polled: 'Polled',
  reconciling: 'Reconciling',
  stalled: 'Stalled',
} as const;

export const SOURCE_ANNOTATION = {
  /** On a Bundle: a hash of what it was built from and of the spec that came out. */
  hash: 'fairlead.dev/source-hash',
  /** On a Bundle: what its last trial render had to say, one warning a line. */
  warnings: 'fairlead.dev/warnings',
} as const;

/** What a GitRepo or HelmOp remembers beyond Fleet's fields, so that a restarted worker need fetch nothing. */
export const syncStatusSchema = optionalFields({
  sync: z
    .object({
      inputs: text.describe('A hash of the commit or version, and of the settings.'),
      outputs: text.describe('A hash of the Bundles that were written.'),
      bundles: texts.describe('Their names.'),
      misses: texts.optional().describe('Paths that gave no bundle. Nothing is pruned while there are any.'),
    })
    .describe('The last sync that succeeded.'),
  warnings: texts,
  removals: rolloutStatusFields.removals
    .unwrap()
    .describe('Bundles that went lately, and those kept until someone approves.'),
  removalApproval: z.object({ uid: text, bundles: texts, by: text, at: text }),
});
export type SyncStatus = z.infer<typeof syncStatusSchema>;
