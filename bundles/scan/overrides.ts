import type { BundleSpec, BundleTarget } from '../../api/bundle.js';
import type { ClusterCriteria } from '../../api/fields.js';
import type { Labels } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import type { FleetYaml } from './fleet-yaml.js';
import type { Warn } from './read-folder.js';

/** What a GitRepo or the command line imposes. No `fleet.yaml` can outrank it. */
export interface Overrides extends Pick<
  BundleSpec,
  | 'targets'
  | 'targetRestrictions'
  | 'serviceAccount'
  | 'paused'
  | 'keepResources'
  | 'deleteNamespace'
  | 'correctDrift'
  | 'forceSyncGeneration'
  | 'createNamespace'
  | 'allowedTargetNamespaceSelector'
> {
  readonly targetNamespace?: string;
  readonly labels?: Labels;
}

export const DEFAULT_TARGET = { name: 'default', clusterGroup: 'default' };

type Written = Omit<FleetYaml, 'name' | 'labels' | 'annotations'>;

/** The spec that a `fleet.yaml` stands for under the overrides, without its files. */
export function specOf(written: Written, overrides: Overrides, warn: Warn): BundleSpec {
  const { targets = [], targetCustomizations = [], targetRestrictions, overrideTargets, ...options } = written;
  const own = [...targets, ...targetCustomizations].map((target, index) => ({
    ...inheritChart(target, options),
    name: target.name || `target${String(index).padStart(3, '0')}`,
  }));
  const { choosers, restrictions } = reachOf(written, overrides, warn);
  const all = [...own, ...choosers];
  const { targetNamespace: namespace, serviceAccount, correctDrift, allowedTargetNamespaceSelector } = overrides;

  const imposed = defined({
    namespace,
    serviceAccount,
    allowedTargetNamespaceSelector,
    ...(overrides.createNamespace === false && { createNamespace: false }),
  });
  const confine = (target: BundleTarget): BundleTarget => {
    if (serviceAccount && target.serviceAccount && target.serviceAccount !== serviceAccount) {
      warn(`the serviceAccount of target "${target.name}" is ignored, because "${serviceAccount}" is imposed`);
    }
    const free = Object.entries(target).filter(([key]) => !(key in imposed));
    return { ...Object.fromEntries(free), ...defined({ namespace }) };
  };
  return defined({
    ...options,
    ...imposed,
    ...defined({
      paused: overrides.paused || undefined,
      keepResources: overrides.keepResources || undefined,
      deleteNamespace: overrides.deleteNamespace || undefined,
      correctDrift: correctDrift?.enabled ? correctDrift : undefined,
    }),
    forceSyncGeneration: overrides.forceSyncGeneration || undefined,
    targets: (all.length > 0 ? all : [DEFAULT_TARGET]).map(confine),
    targetRestrictions: restrictions.length > 0 ? restrictions : undefined,
  });
}

function defined<T extends object>(object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined && value !== '')) as T;
}

/** A target with Helm options of its own names its chart in full, as Fleet writes it. */
export function inheritChart(target: BundleTarget, { helm: base }: DeploymentOptions): BundleTarget {
  if (!target.helm || !base) return target;
  const inherited = defined({ repo: base.repo, chart: base.chart, version: base.version });
  return { ...target, helm: { ...inherited, ...defined(target.helm) } };
}

/** The entries that choose clusters, and the restrictions that every chosen cluster must also meet. */
function reachOf({ overrideTargets, targetRestrictions = [] }: Written, overrides: Overrides, warn: Warn) {
  const { targets: given = [], targetRestrictions: ceiling = [] } = overrides;
  if (ceiling.length === 0) {
    return { choosers: overrideTargets ?? given, restrictions: [...targetRestrictions, ...(overrideTargets ?? [])] };
  }
  if (targetRestrictions.length > 0) warn("targetRestrictions is ignored, because the GitRepo's targets are the limit");
  if (!overrideTargets) return { choosers: given, restrictions: ceiling };

  const unlimited = ceiling.some(({ name, ...criteria }) => JSON.stringify(criteria) === '{"clusterSelector":{}}');
  if (unlimited && overrideTargets.length > 0) return { choosers: overrideTargets, restrictions: overrideTargets };
  warn("overrideTargets reaches only clusters that the GitRepo's targets also match. To reach more, widen those");
  // Position tells a choosing entry from a customization, so both lists are padded with entries that match nothing.
  const length = Math.max(ceiling.length, overrideTargets.length);
  const padded = (list: ClusterCriteria[]) => Array.from({ length }, (_, index) => list[index] ?? { name: 'unused' });
  return { choosers: padded(overrideTargets), restrictions: padded(ceiling) };
}
