import type { DeploymentOptions, HelmOptions, ValuesFrom } from '../api/options.js';
import { mergeValues } from './values.js';

/** Combines one field, and is called only when the overlay has it. */
type Rule<T> = (base: T | undefined, overlay: T) => T | undefined;
/** Every field needs a rule, so a new option cannot be forgotten here. */
type Rules<T> = { readonly [Field in keyof Required<T>]: Rule<NonNullable<T[Field]>> };

const UNSET = '-';

const replace = <T>(_base: T | undefined, overlay: T) => overlay;
/** Go cannot tell `false` and `''` from unset, so neither takes anything back. */
const unlessEmpty = <T>(base: T | undefined, overlay: T) => overlay || base;
const positive: Rule<number> = (base, overlay) => (overlay > 0 ? overlay : base);
const perKey: Rule<Record<string, string>> = (base, overlay) => ({ ...base, ...overlay });
const append = <T>(base: T[] = [], overlay: T[]) => [...base, ...overlay];

/** An overlay item takes the place of the base item with its key. Of two overlay items with one key, the first counts. */
function keyed<T>(partsOf: (item: T) => (string | undefined)[]): Rule<T[]> {
  const keyOf = (item: T) => partsOf(item).join('|');
  return (base = [], overlay) => {
    const merged = [...base];
    const places = new Map(base.map((item, place) => [keyOf(item), place]));
    const seen = new Set<string>();
    for (const item of overlay) {
      const key = keyOf(item);
      if (!key) merged.push(item);
      else if (!seen.has(key)) merged[places.get(key) ?? merged.length] = item;
      seen.add(key);
    }
    return merged;
  };
}

function fields<T extends object>(rules: Rules<T>): (base: T | undefined, overlay: T) => T {
  const names = Object.keys(rules) as (keyof T)[];
  return (base, overlay) => {
    const merged: Partial<T> = {};
    for (const name of names) {
      const [old, next] = [base?.[name] ?? undefined, overlay[name]];
      const value = next === undefined || next === null ? old : rules[name](old, next);
      if (value !== undefined) merged[name] = value;
    }
    return merged as T;
  };
}

const mergeHelm = fields<HelmOptions>({
  chart: unlessEmpty,
  repo: unlessEmpty,
  version: unlessEmpty,
  releaseName: unlessEmpty,
  timeoutSeconds: (base, overlay) => (overlay < 0 ? undefined : positive(base, overlay)),
  values: mergeValues,
  // A target's files became its values when the Bundle was built.
  valuesFiles: (base) => base,
  valuesFrom: keyed<ValuesFrom>(({ configMapKeyRef, secretKeyRef }) => {
    const ref = configMapKeyRef ?? secretKeyRef;
    return ref ? [configMapKeyRef ? 'ConfigMap' : 'Secret', ref.namespace, ref.name, ref.key] : [];
  }),
  templateValues: perKey,
  force: unlessEmpty,
  takeOwnership: unlessEmpty,
  maxHistory: positive,
  waitForJobs: unlessEmpty,
  atomic: unlessEmpty,
  disablePreProcess: unlessEmpty,
  disableDNS: unlessEmpty,
  skipSchemaValidation: unlessEmpty,
  disableDependencyUpdate: unlessEmpty,
});

const mergeIgnore = fields<NonNullable<DeploymentOptions['ignore']>>({ conditions: append });

const merge = fields<DeploymentOptions>({
  defaultNamespace: unlessEmpty,
  namespace: unlessEmpty,
  createNamespace: replace,
  deleteNamespace: unlessEmpty,
  namespaceLabels: perKey,
  namespaceAnnotations: perKey,
  // It is a restriction, so a target may add one but never lift it.
  allowedTargetNamespaceSelector: (base, overlay) =>
    base
      ? {
          matchLabels: { ...overlay.matchLabels, ...base.matchLabels },
          matchExpressions: append(base.matchExpressions, overlay.matchExpressions ?? []),
        }
      : overlay,
  serviceAccount: unlessEmpty,
  helm: mergeHelm,
  kustomize: fields({ dir: unlessEmpty }),
  yaml: fields({ overlays: append }),
  forceSyncGeneration: positive,
  keepResources: unlessEmpty,
  deleteCRDResources: unlessEmpty,
  diff: fields<NonNullable<DeploymentOptions['diff']>>({
    comparePatches: keyed((patch) => [patch.apiVersion, patch.kind, patch.namespace, patch.name]),
  }),
  // Fleet writes `ignore: {}` on targets and leaves it out of the hash.
  ignore: (base, overlay) => (overlay.conditions?.length ? mergeIgnore(base, overlay) : base),
  correctDrift: replace,
  downstreamResources: keyed(({ kind, name }) => [kind?.toLowerCase(), name]),
  overwrites: keyed(({ kind, namespace, name }) => [kind, namespace, name]),
});

/**
 * Lays `overlays` over `base`. The result holds options only, so a Bundle's spec and its targets can be passed as they
 * are. As in Fleet, the overlays are combined with each other first, which shows when a value changes its type.
 */
export function mergeOptions(base: DeploymentOptions, ...overlays: readonly DeploymentOptions[]): DeploymentOptions {
  const merged = merge(base, overlays.length > 0 ? overlays.reduce((all, next) => merge(all, next)) : {});
  for (const field of ['defaultNamespace', 'namespace', 'serviceAccount'] as const) {
    if (merged[field] === UNSET) delete merged[field];
  }
  return merged;
}
