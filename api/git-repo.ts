import * as z from 'zod';
import { bytes, clusterCriteriaSchema, duration, flag, integer, optionalFields, text, texts, time } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';
import { correctDriftSchema } from './options.js';
import { sourceStatusSchema } from './source-status.js';
import { syncStatusSchema } from './source-sync.js';

export const gitRepoSpecSchema = optionalFields({
  branch: text.describe('The branch to follow. Defaults to the default branch of the remote.'),
  revision: text.describe('A tag or commit to stay on, in place of a branch.'),
  paths: texts.describe('Folders, or globs of folders, to search for bundles.'),
  bundles: z
    .array(optionalFields({ base: text, options: text }))
    .describe('Exact folders, each with an optional file that stands in for fleet.yaml. Overrides paths.'),
  targets: z.array(clusterCriteriaSchema).describe('The clusters to deploy to. Defaults to the group "default".'),
  targetNamespace: text.describe('Puts every object in this namespace, and forbids cluster-scoped ones.'),
  serviceAccount: text.describe('The account on the target clusters that deploys.'),
  paused: flag.describe('Stage changes without deploying them.'),
  keepResources: flag.describe('Leave the objects in place when a bundle is removed.'),
  deleteNamespace: flag.describe('Delete the target namespace along with a bundle.'),
  correctDrift: correctDriftSchema,
  forceSyncGeneration: integer.describe('Raise it to fetch and deploy again.'),
  pollingInterval: duration.describe('How often to look for a new commit.'),
  disablePolling: flag.describe('Rely on webhooks alone.'),
  webhookSecret: text.describe('A Secret that verifies webhooks for this repository.'),
  clientSecretName: text.describe('A basic-auth or ssh-auth Secret for the repository.'),
  caBundle: bytes.describe("PEM certificates that verify the repository's server."),
  insecureSkipTLSVerify: flag,
  helmSecretName: text.describe('A Secret with credentials for chart repositories.'),
  helmSecretNameForPaths: text.describe('A Secret with chart credentials per path.'),
  helmRepoURLRegex: text.describe('The chart repositories that may be sent those credentials.'),
  ociRegistrySecret: text,
  imageScanInterval: duration,
  imageScanCommit: optionalFields({ authorName: text, authorEmail: text, messageTemplate: text }),
}).extend({ repo: text.min(1).describe('The URL of the git repository.') });
export type GitRepoSpec = z.infer<typeof gitRepoSpecSchema>;

export const gitRepoStatusSchema = optionalFields({
  ...sourceStatusSchema.shape,
  ...syncStatusSchema.shape,
  commit: text.describe('The commit that the Bundles are built from.'),
  pollingCommit: text,
  webhookCommit: text,
  gitJobStatus: text,
  updateGeneration: integer,
  lastWebhookTime: time,
  lastSyncedImageScanTime: time,
});
export type GitRepoStatus = z.infer<typeof gitRepoStatusSchema>;

export interface GitRepo extends KubeObject {
  spec?: GitRepoSpec;
  status?: GitRepoStatus;
}

export const GIT_REPO = defineKind<GitRepo>(FLEET_API_VERSION, 'GitRepo', 'gitrepos');
