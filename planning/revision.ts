import type { BundleSpec, BundleTarget } from '../api/bundle.js';
import { sha256 } from '../api/digest.js';
import { goJson } from '../api/go-json.js';
import { deploymentValuesHash, valuesText } from '../api/hashes.js';
import type { DeploymentOptions } from '../api/options.js';
import type { ClusterFacts } from './cluster-facts.js';
import { compileBundle, type Failed, type Selected } from './resolve.js';
import type { TargetingOptions } from './targeting.js';

/** What one cluster should be given. Clusters with the same result share one. */
export interface Desired {
  readonly kind: 'selected';
  readonly id: string;
  /** Without Helm values, which go in a Secret. */
  readonly options: DeploymentOptions;
  readonly values: string;
  readonly valuesHash: string;
}

export type Placement = Desired | Failed | { readonly kind: 'skipped'; readonly reason: string };

/** One version of a Bundle's content, options and values, as it is saved. */
export interface RevisionData {
  readonly content: string;
  readonly spec: BundleSpec;
}

export interface Revision {
  readonly id: string;
  readonly data: RevisionData;
  /** Remembered for as long as the cluster's facts stay the same object. */
  place(facts: ClusterFacts): Placement;
}

const CRITERIA = ['name', 'clusterName', 'clusterSelector', 'clusterGroup', 'clusterGroupSelector', 'doNotDeploy'];
const carriesOptions = (target: BundleTarget) => Object.keys(target).some((field) => !CRITERIA.includes(field));

/**
 * The revision of a spec that holds its Helm values. Targets belong to it only if some carry options: otherwise they
 * say where it goes, not what it is, and adding a cluster must not ask for approvals again.
 */
export function revisionOf(
  spec: BundleSpec,
  content: string,
  forced?: DeploymentOptions,
  targeting?: TargetingOptions,
): Revision {
  const { resources, paused, rolloutStrategy, resyncPeriod, valuesHash, ...whole } = spec;
  const { targets, targetRestrictions, targetCustomizationMode, ...untargeted } = whole;
  const data = { content, spec: targets?.some(carriesOptions) ? whole : untargeted };
  return { id: sha256(goJson(data)).slice(0, 16), data, place: placer({ content, spec: whole }, forced, targeting) };
}

/** A saved revision. One that was saved without targets fits any cluster. */
export function restoredRevision(
  id: string,
  data: RevisionData,
  forced?: DeploymentOptions,
  targeting?: TargetingOptions,
): Revision {
  const spec = { targets: [{ clusterSelector: {} }], ...data.spec };
  return { id, data, place: placer({ ...data, spec }, forced, targeting) };
}

function placer(
  { content, spec }: RevisionData,
  forced?: DeploymentOptions,
  targeting?: TargetingOptions,
): Revision['place'] {
  const compiled = compileBundle(spec, forced, targeting);
  const placements = new WeakMap<ClusterFacts, Placement>();
  const shared = new WeakMap<Selected, Desired>();
  const desired = (selected: Selected): Desired => {
    const { values: given, ...helm } = selected.options.helm ?? {};
    const values = valuesText(given);
    const options = selected.options.helm ? { ...selected.options, helm } : selected.options;
    const id = `${content}:${selected.optionsHash}`;
    const result = { kind: 'selected' as const, id, options, values, valuesHash: deploymentValuesHash(values, values) };
    shared.set(selected, result);
    return result;
  };
  return (facts) => {
    let placement = placements.get(facts);
    if (!placement) {
      const resolution = compiled.resolve(facts);
      placement = resolution.kind === 'selected' ? (shared.get(resolution) ?? desired(resolution)) : resolution;
      placements.set(facts, placement);
    }
    return placement;
  };
}
