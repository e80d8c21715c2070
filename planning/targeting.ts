import type { Bundle, BundleSpec, BundleTarget } from '../api/bundle.js';
import type { ClusterCriteria } from '../api/fields.js';
import { LABEL } from '../api/keys.js';
import type { NamespaceMapping } from '../api/namespace-mapping.js';
import { keyOf, type KubeObject } from '../api/object.js';
import { joinedTo, type ClusterFacts, type GroupFacts } from './cluster-facts.js';
import { compileSelector } from './selectors.js';

export { clusterFacts, type ClusterFacts } from './cluster-facts.js';

export type Selection =
  | {
      readonly selected: true;
      /** To be merged over the Bundle's own options, in this order. */
      readonly entries: readonly BundleTarget[];
    }
  | {
      readonly selected: false;
      readonly reason: string;
      /** The answer hangs on a ClusterGroup that is invalid. Whatever the cluster runs must stay as it is. */
      readonly undecided?: true;
    };

export interface TargetingOptions {
  /** Ignore display names, so that one cluster cannot attract the agent Bundle of another. */
  readonly realNamesOnly?: boolean;
}

/** Both group criteria must be met by one group, so criteria are tried against one group at a time. */
type Test = (facts: ClusterFacts, group: GroupFacts) => boolean;

interface Rule<T> {
  readonly entry: T;
  readonly index: number;
  readonly title: string;
  readonly test: Test;
}

/** A cluster in no group is tried against this one, so that purely negative group selectors reach it. */
const NO_GROUP: readonly GroupFacts[] = [{ name: '', labels: {} }];

const inSomeGroup = (test: Test, facts: ClusterFacts) =>
  (facts.groups.length > 0 ? facts.groups : NO_GROUP).some((group) => test(facts, group));

function compileTest(criteria: ClusterCriteria, field: string): Test {
  const { clusterName, clusterSelector, clusterGroup, clusterGroupSelector } = criteria;
  if (!clusterName && !clusterSelector && !clusterGroup && !clusterGroupSelector) return () => false;
  const clusterLabels = clusterSelector && compileSelector(clusterSelector, `${field}.clusterSelector`);
  const groupLabels = clusterGroupSelector && compileSelector(clusterGroupSelector, `${field}.clusterGroupSelector`);
  return (facts, group) =>
    (!clusterName || clusterName === facts.name || clusterName === facts.labels[LABEL.displayName]) &&
    (!clusterGroup || clusterGroup === group.name) &&
    (!clusterLabels || clusterLabels(facts.labels)) &&
    (!groupLabels || groupLabels(group.labels));
}

/** The one matcher behind targets, partitions, Schedules and policies. `field` names the criteria in errors. */
export function compileMatcher(criteria: ClusterCriteria, field = 'target'): (facts: ClusterFacts) => boolean {
  const test = compileTest(criteria, field);
  return (facts) => inSomeGroup(test, facts);
}

function compileRules<T extends ClusterCriteria>(entries: readonly T[], list: string): Rule<T>[] {
  return entries.map((entry, index) => {
    const field = `${list}[${index}]`;
    return { entry, index, title: entry.name ? `${field} (${entry.name})` : field, test: compileTest(entry, field) };
  });
}

/** The rules that could match a cluster, in order. A list that names each of many clusters then costs no scan. */
function indexByName<T extends ClusterCriteria>(rules: readonly Rule<T>[], { realNamesOnly }: TargetingOptions) {
  const general = rules.filter((rule) => !rule.entry.clusterName);
  const named = new Map<string | undefined, Rule<T>[]>();
  for (const rule of rules) {
    const { clusterName } = rule.entry;
    if (clusterName) named.set(clusterName, [...(named.get(clusterName) ?? []), rule]);
  }
  return ({ name, labels }: ClusterFacts): readonly Rule<T>[] => {
    if (named.size === 0) return general;
    const alias = realNamesOnly || labels[LABEL.displayName] === name ? undefined : labels[LABEL.displayName];
    return [...general, ...(named.get(name) ?? []), ...(named.get(alias) ?? [])].sort((a, b) => a.index - b.index);
  };
}

const excluded = (reason: string): Selection => ({ selected: false, reason });

function sameSelection(a: Selection, b: Selection): boolean {
  if (!a.selected || !b.selected) return a.selected === b.selected;
  return a.entries.length === b.entries.length && a.entries.every((entry, index) => entry === b.entries[index]);
}

/** Decides whether a Bundle goes to a cluster, and with which entries. An invalid selector throws an `InputError`. */
export function compileTargets(
  spec: Pick<BundleSpec, 'targets' | 'targetRestrictions' | 'targetCustomizationMode'> = {},
  options: TargetingOptions = {},
): (facts: ClusterFacts) => Selection {
  const entries = compileRules(spec.targets ?? [], 'targets');
  const restrictions = compileRules(spec.targetRestrictions ?? [], 'targetRestrictions');
  // Position alone tells the two apart: a GitRepo's own targets come last, and are repeated as restrictions.
  const firstTarget = restrictions.length > 0 ? Math.max(0, entries.length - restrictions.length) : 0;
  const customizationsFor = indexByName(entries.slice(0, firstTarget), options);
  const targetsFor = indexByName(entries.slice(firstTarget), options);
  const restrictionsFor = indexByName(restrictions, options);

  const allowed: Test = (facts, group) =>
    restrictions.length === 0 || restrictionsFor(facts).some(({ test }) => test(facts, group));

  function whyNoTarget(facts: ClusterFacts): string {
    if (entries.length === 0) return 'the Bundle has no targets';
    const restricted = targetsFor(facts).find(({ test }) => inSomeGroup(test, facts));
    return restricted ? `${restricted.title} matches, but no entry of targetRestrictions does` : 'no target matches';
  }

  function select(facts: ClusterFacts): Selection {
    const target = targetsFor(facts).find(({ test }) =>
      inSomeGroup((_, group) => test(facts, group) && allowed(facts, group), facts),
    );
    if (!target) return excluded(whyNoTarget(facts));
    const matches = ({ test }: Rule<BundleTarget>) => inSomeGroup(test, facts);
    const rules =
      spec.targetCustomizationMode === 'AllMatches'
        ? [target, ...customizationsFor(facts).filter(matches)]
        : [customizationsFor(facts).find(matches) ?? target];
    const veto = target.entry.doNotDeploy ? target : rules.find((rule) => rule.entry.doNotDeploy);
    return veto
      ? excluded(`${veto.title} sets doNotDeploy`)
      : { selected: true, entries: rules.map((rule) => rule.entry) };
  }

  return (facts) => {
    const selection = select(facts);
    const decisive = facts.brokenGroups?.find((group) => !sameSelection(selection, select(joinedTo(facts, group))));
    if (!decisive) return selection;
    const reason = `ClusterGroup ${facts.namespace}/${decisive.name} has an invalid selector; fix it as its status says`;
    return { selected: false, undecided: true, reason };
  };
}

/**
 * The namespaces whose Clusters a Bundle may reach, sorted: its own, and those that mappings beside it add. An invalid
 * mapping that could concern the Bundle throws an `InputError`, since ignoring it would uninstall what it had reached.
 */
export function namespacesInScope(
  bundle: Pick<Bundle, 'metadata'>,
  mappings: Iterable<NamespaceMapping>,
  namespaces: Iterable<KubeObject>,
): string[] {
  const { namespace: home = '', labels } = bundle.metadata;
  const matchers = [...mappings].flatMap(({ metadata, bundleSelector, namespaceSelector }) => {
    if (metadata.namespace !== home || !bundleSelector || !namespaceSelector) return [];
    const title = `BundleNamespaceMapping ${keyOf(metadata)}`;
    if (!compileSelector(bundleSelector, `${title}: bundleSelector`)(labels)) return [];
    return [compileSelector(namespaceSelector, `${title}: namespaceSelector`)];
  });
  const inScope = new Set([home]);
  for (const { metadata } of matchers.length > 0 ? namespaces : []) {
    if (matchers.some((matches) => matches(metadata.labels))) inScope.add(metadata.name);
  }
  return [...inScope].sort();
}
