import { ANNOTATION, LABEL } from '../../api/keys.js';
import type { Labels } from '../../api/object.js';
import type { Job } from '../job.js';
import type { ObjectId } from '../objects/identity.js';

/** On a release's Secret, so that the sweep finds a Cluster's releases without opening every record. */
export const CLUSTER_LABEL = 'fairlead.dev/cluster';

/** What we keep among a record's chart annotations, beside Fleet's own. Removal works from these alone. */
export const MARK = {
  deploymentID: 'fairlead.dev/deployment-id',
  deploymentNamespace: 'fairlead.dev/deployment-namespace',
  /** By the hub's clock. */
  deploymentCreated: 'fairlead.dev/deployment-created',
  bundleNamespace: 'fairlead.dev/bundle-namespace',
  repo: 'fairlead.dev/repo',
  deleteNamespace: 'fairlead.dev/delete-namespace',
  labelsNamespace: 'fairlead.dev/labels-namespace',
  copies: 'fairlead.dev/copies',
  copiesGeneration: 'fairlead.dev/copies-generation',
  /** Objects of earlier revisions that may still have to be pruned, as JSON. */
  leftovers: 'fairlead.dev/leftovers',
} as const;

export function recordLabels({ deployment, placement }: Job): Labels {
  return { [CLUSTER_LABEL]: placement.identity, [LABEL.bundleName]: deployment.metadata.name };
}

export function recordMarks(job: Job, leftovers: readonly ObjectId[], copies: readonly ObjectId[]): Labels {
  const { deployment, options, placement } = job;
  const { name, namespace, creationTimestamp, labels = {}, annotations = {} } = deployment.metadata;
  const optional = {
    [ANNOTATION.commit]: labels[LABEL.commit],
    [ANNOTATION.rolloutStarted]: annotations[ANNOTATION.rolloutStarted],
    [MARK.deploymentID]: deployment.spec?.deploymentID,
    [MARK.deploymentNamespace]: namespace,
    [MARK.deploymentCreated]: creationTimestamp,
    [MARK.bundleNamespace]: labels[LABEL.bundleNamespace],
    [MARK.repo]: labels[LABEL.repoName],
    [MARK.deleteNamespace]: options.deleteNamespace,
    [MARK.labelsNamespace]: Boolean(options.namespaceLabels ?? options.namespaceAnnotations),
    [MARK.copies]: copies.length > 0 && JSON.stringify(copies),
    [MARK.copiesGeneration]: deployment.spec?.downstreamResourcesGeneration,
    [MARK.leftovers]: leftovers.length > 0 && JSON.stringify(leftovers),
  };
  return {
    [ANNOTATION.bundleId]: name,
    [ANNOTATION.agentNamespace]: placement.agentNamespace,
    [ANNOTATION.serviceAccount]: options.serviceAccount ?? '',
    [ANNOTATION.keepResources]: String(Boolean(options.keepResources)),
    ...Object.fromEntries(Object.entries(optional).flatMap(([key, value]) => (value ? [[key, String(value)]] : []))),
  };
}

/** Whether a record was written for what the BundleDeployment asks for now. */
export function isSameRequest(marks: Labels, { deployment: { spec, metadata } }: Job): boolean {
  return (
    marks[ANNOTATION.bundleId] === metadata.name &&
    marks[MARK.deploymentID] === spec?.deploymentID &&
    Number(marks[MARK.copiesGeneration] ?? 0) === (spec?.downstreamResourcesGeneration ?? 0)
  );
}
