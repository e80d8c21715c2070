import type { z } from 'zod';
import { BUNDLE_DEPLOYMENT, bundleDeploymentSpecSchema, bundleDeploymentStatusSchema } from './bundle-deployment.js';
import { BUNDLE, bundleSpecSchema, bundleStatusSchema } from './bundle.js';
import { CLUSTER_GROUP, clusterGroupSpecSchema, clusterGroupStatusSchema } from './cluster-group.js';
import { CLUSTER_POLICY, clusterPolicySpecSchema, clusterPolicyStatusSchema } from './cluster-policy.js';
import { CLUSTER, clusterSpecSchema, clusterStatusSchema } from './cluster.js';
import { CONTENT, contentSchema } from './content.js';
import { buildCrd, type CrdDefinition } from './crd-builder.js';
import { optionalFields } from './fields.js';
import { GIT_REPO, gitRepoSpecSchema, gitRepoStatusSchema } from './git-repo.js';
import { HELM_OP, helmOpSpecSchema, helmOpStatusSchema } from './helm-op.js';
import { IMAGE_SCAN, imageScanSchema } from './image-scan.js';
import { NAMESPACE_MAPPING, namespaceMappingSchema } from './namespace-mapping.js';
import type { Manifest } from './object.js';
import {
  CLUSTER_REGISTRATION,
  clusterRegistrationSchema,
  REGISTRATION_TOKEN,
  registrationTokenSchema,
} from './registration.js';
import { SCHEDULE, scheduleSpecSchema, scheduleStatusSchema } from './schedule.js';
import { GIT_REPO_RESTRICTION, gitRepoRestrictionSchema, POLICY, policySchema } from './tenant-policy.js';

const specAndStatus = (spec: z.ZodObject, status: z.ZodObject) => optionalFields({ spec, status });

const READY_MESSAGE = '.status.conditions[?(@.type=="Ready")].message';
const SOURCE_COLUMNS = { 'BundleDeployments-Ready': '.status.display.readyBundleDeployments', Status: READY_MESSAGE };

export const CRD_DEFINITIONS: readonly CrdDefinition[] = [
  {
    kind: BUNDLE,
    description: 'Files to deploy, with the clusters that get them and the way to roll them out.',
    schema: specAndStatus(bundleSpecSchema, bundleStatusSchema),
    columns: { 'BundleDeployments-Ready': '.status.display.readyClusters', Status: READY_MESSAGE },
  },
  {
    kind: BUNDLE_DEPLOYMENT,
    description: 'One Bundle on one cluster. Fairlead writes these; edit the Bundle instead.',
    schema: specAndStatus(bundleDeploymentSpecSchema, bundleDeploymentStatusSchema),
    columns: { Deployed: '.status.display.deployed', Monitored: '.status.display.monitored', Status: READY_MESSAGE },
  },
  {
    kind: NAMESPACE_MAPPING,
    description: 'Lets Bundles of this namespace reach the Clusters of others.',
    schema: namespaceMappingSchema,
  },
  {
    kind: CLUSTER,
    description: 'A cluster to deploy to.',
    schema: specAndStatus(clusterSpecSchema, clusterStatusSchema),
    columns: {
      'Bundles-Ready': '.status.display.readyBundles',
      'Last-Seen': '.status.agent.lastSeen',
      Status: READY_MESSAGE,
    },
  },
  {
    kind: CLUSTER_GROUP,
    description: 'A named set of the Clusters in this namespace.',
    schema: specAndStatus(clusterGroupSpecSchema, clusterGroupStatusSchema),
    columns: {
      'Clusters-Ready': '.status.display.readyClusters',
      'Bundles-Ready': '.status.display.readyBundles',
      Status: READY_MESSAGE,
    },
    categories: ['fleet'],
  },
  {
    kind: CLUSTER_POLICY,
    description: "Kueue queues that share out each targeted cluster's GPUs.",
    schema: specAndStatus(clusterPolicySpecSchema, clusterPolicyStatusSchema),
    columns: {
      'Clusters-Ready': '.status.display.readyClusters',
      State: '.status.display.state',
      Status: READY_MESSAGE,
    },
  },
  {
    kind: CLUSTER_REGISTRATION,
    description: "An agent's request for its credential.",
    schema: clusterRegistrationSchema,
    columns: { 'Cluster-Name': '.status.clusterName', Labels: '.spec.clusterLabels' },
  },
  {
    kind: REGISTRATION_TOKEN,
    description: 'Lets agents register their clusters in this namespace.',
    schema: registrationTokenSchema,
    columns: { 'Secret-Name': '.status.secretName', Expires: '.status.expires' },
  },
  {
    kind: CONTENT,
    description: 'The files of a Bundle, named by their hash and shared by all its deployments.',
    schema: contentSchema,
    columns: { References: '.status.referenceCount' },
  },
  {
    kind: GIT_REPO,
    description: 'A git repository whose folders become Bundles.',
    schema: specAndStatus(gitRepoSpecSchema, gitRepoStatusSchema),
    columns: { Repo: '.spec.repo', Commit: '.status.commit', ...SOURCE_COLUMNS },
    categories: ['fleet'],
  },
  {
    kind: GIT_REPO_RESTRICTION,
    description: 'Defaults and limits for the GitRepos of this namespace.',
    schema: gitRepoRestrictionSchema,
    columns: {
      'Default-ServiceAccount': '.defaultServiceAccount',
      'Allowed-ServiceAccounts': '.allowedServiceAccounts',
    },
  },
  {
    kind: HELM_OP,
    description: 'A chart from a Helm repository, deployed without git.',
    schema: specAndStatus(helmOpSpecSchema, helmOpStatusSchema),
    columns: { Repo: '.spec.helm.repo', Chart: '.spec.helm.chart', Version: '.status.version', ...SOURCE_COLUMNS },
    categories: ['fleet'],
  },
  {
    kind: IMAGE_SCAN,
    description: "A search for an image's newest tag, as Fleet defines it.",
    schema: imageScanSchema,
    columns: { Repository: '.spec.image', Latest: '.status.latestTag' },
  },
  {
    kind: POLICY,
    description: 'Defaults and limits for the GitRepos, HelmOps and Bundles of this namespace.',
    schema: policySchema,
  },
  {
    kind: SCHEDULE,
    description: 'A recurring window that allows or forbids changes to some Clusters.',
    schema: specAndStatus(scheduleSpecSchema, scheduleStatusSchema),
    columns: {
      Schedule: '.spec.schedule',
      Duration: '.spec.duration',
      Active: '.status.active',
      NextStart: '.status.nextStartTime',
    },
  },
];

export function crds(): Manifest[] {
  return CRD_DEFINITIONS.map(buildCrd);
}
