import type { ClusterGroup } from '../api/cluster-group.js';
import type { Cluster } from '../api/cluster.js';
import { messageOf } from '../api/errors.js';
import { keyOf, type Labels } from '../api/object.js';
import { compareBytes } from '../api/order.js';
import { compileSelector, type LabelMatcher } from './selectors.js';

export interface GroupFacts {
  readonly name: string;
  readonly labels: Readonly<Labels>;
}

/** All that targeting, templates and windows may know of a cluster. Status plays no part. */
export interface ClusterFacts {
  /** `namespace/name`. */
  readonly key: string;
  readonly name: string;
  readonly namespace: string;
  readonly labels: Readonly<Labels>;
  readonly annotations: Readonly<Labels>;
  readonly templateValues: Readonly<Record<string, unknown>>;
  readonly timeZone?: string;
  readonly paused: boolean;
  /** The groups that hold the cluster, by name. */
  readonly groups: readonly GroupFacts[];
  /** Groups of its namespace whose selector is invalid, so that nobody can tell whether they hold it. */
  readonly brokenGroups?: readonly GroupFacts[];
}

export interface CompiledGroup {
  readonly facts: GroupFacts;
  readonly holds: LabelMatcher;
  /** What is wrong with the selector. */
  readonly problem?: string;
}

/** Cached objects are replaced, never edited, so a group's identity stands for its content. */
const compiledGroups = new WeakMap<ClusterGroup, CompiledGroup>();

export function compileGroup(group: ClusterGroup): CompiledGroup {
  let compiled = compiledGroups.get(group);
  if (compiled) return compiled;
  const selector = group.spec?.selector;
  compiled = { facts: { name: group.metadata.name, labels: group.metadata.labels ?? {} }, holds: () => false };
  try {
    if (selector) compiled = { ...compiled, holds: compileSelector(selector, 'spec.selector') };
  } catch (error) {
    compiled = { ...compiled, problem: messageOf(error) };
  }
  compiledGroups.set(group, compiled);
  return compiled;
}

const byGroupName = (a: GroupFacts, b: GroupFacts) => compareBytes(a.name, b.name);

export function clusterFacts(cluster: Cluster, groupsOfItsNamespace: Iterable<ClusterGroup> = []): ClusterFacts {
  const { name, namespace = '', labels = {}, annotations = {} } = cluster.metadata;
  const groups: GroupFacts[] = [];
  const brokenGroups: GroupFacts[] = [];
  for (const group of groupsOfItsNamespace) {
    const { facts, holds, problem } = compileGroup(group);
    if (problem) brokenGroups.push(facts);
    else if (holds(labels)) groups.push(facts);
  }
  return {
    key: keyOf(cluster.metadata),
    name,
    namespace,
    labels,
    annotations,
    templateValues: cluster.spec?.templateValues ?? {},
    timeZone: cluster.spec?.timeZone || undefined,
    paused: cluster.spec?.paused ?? false,
    groups: groups.sort(byGroupName),
    ...(brokenGroups.length > 0 && { brokenGroups: brokenGroups.sort(byGroupName) }),
  };
}

/** The facts as they would be if `group` held the cluster too. */
export function joinedTo(facts: ClusterFacts, group: GroupFacts): ClusterFacts {
  return { ...facts, groups: [...facts.groups, group] };
}
