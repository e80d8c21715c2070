import type { z } from 'zod';
import { flag, labelSelectorSchema, optionalFields, text, texts } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

const gitRepoRules = optionalFields({
  defaultServiceAccount: text,
  defaultClientSecretName: text,
  allowedClientSecretNames: texts,
  allowedRepoPatterns: texts.describe('Regular expressions for repository URLs.'),
});

export const policySchema = optionalFields({
  requireServiceAccount: flag.describe('Every GitRepo, HelmOp and Bundle must name an account to deploy as.'),
  allowedServiceAccounts: texts,
  allowNamespaceCreation: flag.describe('Lets deployments create their namespace although an account is required.'),
  gitRepo: gitRepoRules,
  helmOp: optionalFields({
    defaultServiceAccount: text,
    defaultHelmSecretName: text,
    allowedHelmSecretNames: texts,
    allowedHelmRepoPatterns: texts,
    allowedChartPatterns: texts,
  }),
});
export type Policy = KubeObject & z.infer<typeof policySchema>;

export const POLICY = defineKind<Policy>(FLEET_API_VERSION, 'Policy', 'policies');

export const gitRepoRestrictionSchema = optionalFields({
  ...gitRepoRules.shape,
  allowedServiceAccounts: texts,
  allowedTargetNamespaces: texts,
  allowedTargetNamespaceSelector: labelSelectorSchema,
});
export type GitRepoRestriction = KubeObject & z.infer<typeof gitRepoRestrictionSchema>;

export const GIT_REPO_RESTRICTION = defineKind<GitRepoRestriction>(
  FLEET_API_VERSION,
  'GitRepoRestriction',
  'gitreporestrictions',
);
