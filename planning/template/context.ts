import { FLEET_PREFIX, RANCHER_PREFIX, withoutSystemKeys } from '../../api/keys.js';
import type { Labels } from '../../api/object.js';
import type { ClusterFacts } from '../cluster-facts.js';
import { fromJson, type Value } from './value.js';

/** The labels that values may refer to. */
export function visibleLabels({ labels }: ClusterFacts): Labels {
  const kept = Object.entries(labels).filter(([key]) => key.startsWith(FLEET_PREFIX) || key.startsWith(RANCHER_PREFIX));
  return { ...withoutSystemKeys(labels), ...Object.fromEntries(kept) };
}

/** What `.` is in a template. It is a copy, since `set` and `merge` change maps in place. */
export function contextOf(facts: ClusterFacts, labels: Labels): Value {
  return fromJson({
    ClusterName: facts.name,
    ClusterNamespace: facts.namespace,
    ClusterLabels: labels,
    ClusterAnnotations: withoutSystemKeys(facts.annotations),
    ClusterValues: facts.templateValues,
  });
}
