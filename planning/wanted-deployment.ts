import type { BundleDeployment, BundleDeploymentSpec } from '../api/bundle-deployment.js';
import type { Bundle } from '../api/bundle.js';
import { contentNameOf } from '../api/hashes.js';
import { ANNOTATION, FINALIZER, FLEET_PREFIX, LABEL, withoutSystemKeys } from '../api/keys.js';
import type { Labels } from '../api/object.js';
import type { ClusterFacts } from './cluster-facts.js';
import type { Desired, Revision } from './revision.js';

export interface Decision {
  readonly bundle: Bundle;
  readonly revision: Revision;
  /** The commit that the revision came from. */
  readonly commit: string | undefined;
  readonly rolloutStarted?: string;
  readonly facts: ClusterFacts;
  readonly namespace: string;
  /** Undefined when it could not be worked out for this cluster. */
  readonly desired: Desired | undefined;
  readonly promote: boolean;
  /** Show the revision as staged while it waits. A cluster that has nothing yet gets an empty BundleDeployment. */
  readonly stage?: boolean;
  readonly paused: boolean;
  readonly offSchedule: boolean;
}

/** The labels that every BundleDeployment of a Bundle has. */
export function inheritedLabels({ metadata: { name, namespace = '', labels = {} } }: Bundle): Labels {
  const fleets = Object.entries(labels).filter(([key]) => key.startsWith(FLEET_PREFIX) && key !== LABEL.commit);
  return {
    ...withoutSystemKeys(labels),
    ...Object.fromEntries(fleets),
    [LABEL.bundleName]: name,
    [LABEL.bundleNamespace]: namespace,
    [LABEL.managed]: 'true',
  };
}

/**
 * The BundleDeployment as it should be, without status. What it deploys changes only on promotion. Unlike Fleet, a
 * revision is staged only where that matters: staging every waiting cluster would double the writes of a rollout.
 */
export function wantedDeployment(existing: BundleDeployment | undefined, decision: Decision): BundleDeployment {
  const { bundle, revision, facts, desired, promote, paused } = decision;
  const spec: BundleDeploymentSpec = {
    ...existing?.spec,
    paused: paused || undefined,
    offSchedule: decision.offSchedule || undefined,
    waitingForValues: undefined,
    dependsOn: revision.data.spec.dependsOn?.length ? revision.data.spec.dependsOn : undefined,
  };
  const current = desired?.id === spec.deploymentID;
  if (desired) {
    const { id, options, valuesHash } = desired;
    spec.correctDrift = options.correctDrift;
    if (promote)
      Object.assign(spec, {
        deploymentID: id,
        options,
        valuesHash: valuesHash || undefined,
        ociContents: undefined,
        helmChartOptions: undefined,
      });
    // These two are outside the ID, so they need no rollout.
    else if (current) spec.options = { ...spec.options, diff: options.diff, correctDrift: options.correctDrift };
    if (promote || ((current || decision.stage) && spec.stagedDeploymentID !== id))
      Object.assign(spec, { stagedDeploymentID: id, stagedOptions: options });
  }

  const content = contentNameOf(spec.deploymentID || spec.stagedDeploymentID);
  const commit = promote ? decision.commit : existing?.metadata.labels?.[LABEL.commit];
  const labels = {
    ...inheritedLabels(bundle),
    [LABEL.cluster]: facts.name,
    [LABEL.clusterNamespace]: facts.namespace,
    ...(content && { [LABEL.contentName]: content }),
    ...(commit && { [LABEL.commit]: commit }),
  };
  const metadata = existing?.metadata ?? {
    name: bundle.metadata.name,
    namespace: decision.namespace,
    finalizers: [FINALIZER.bundleDeployment],
  };
  const annotations = promote ? afterPromotion(metadata.annotations, decision) : metadata.annotations;
  return { metadata: { ...metadata, labels, annotations }, spec };
}

function afterPromotion(annotations: Labels | undefined, { revision, rolloutStarted = '' }: Decision): Labels {
  const before = annotations?.[ANNOTATION.rolloutStarted] ?? '';
  // The later of the two, since the worker that began the last rollout may have had a faster clock.
  const started = before > rolloutStarted ? before : rolloutStarted;
  return {
    ...annotations,
    [ANNOTATION.revision]: revision.id,
    ...(started && { [ANNOTATION.rolloutStarted]: started }),
  };
}
