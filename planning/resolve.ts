import { randomUUID } from 'node:crypto';
import type { BundleSpec, BundleTarget } from '../api/bundle.js';
import { sha256 } from '../api/digest.js';
import { InputError } from '../api/errors.js';
import { goJson } from '../api/go-json.js';
import { optionsJson } from '../api/hashes.js';
import type { DeploymentOptions } from '../api/options.js';
import type { ClusterFacts } from './cluster-facts.js';
import { mergeOptions } from './options.js';
import { compileTargets, type TargetingOptions } from './targeting.js';
import { visibleLabels } from './template/context.js';
import { compileValues } from './template/helm-values.js';

export interface Selected {
  readonly kind: 'selected';
  /** With Helm values. Clusters share it, so it must not be changed. */
  readonly options: DeploymentOptions;
  /** The half of the deployment ID after the colon. */
  readonly optionsHash: string;
  /** The entries of `spec.targets` whose options apply, in order. */
  readonly targetNames: readonly string[];
}

/** Whatever the cluster runs must stay as it is. The message holds no values. */
export interface Failed {
  readonly kind: 'failed';
  readonly message: string;
}

export type Resolution = Selected | Failed | { readonly kind: 'skipped'; readonly reason: string };

export interface CompiledBundle {
  resolve(facts: ClusterFacts): Resolution;
}

/** Clusters come and go while a compiled Bundle lives on, so its memory of results starts over at this size. */
const MAX_REMEMBERED = 20_000;

/**
 * Decides, per cluster, whether it gets the Bundle and with which options. `spec` must hold its Helm values, and
 * `forced` options beat all others. An invalid selector throws an `InputError`; a bad template fails only the
 * clusters that it applies to.
 */
export function compileBundle(
  spec: BundleSpec = {},
  forced: DeploymentOptions = {},
  targeting?: TargetingOptions,
): CompiledBundle {
  const select = compileTargets(spec, targeting);
  const positions = new Map(spec.targets?.map((target, index) => [target, index]));
  const variants = new Map<string, (facts: ClusterFacts) => Selected | Failed>();
  const nameOf = (target: BundleTarget) => target.name || `targets[${positions.get(target)}]`;
  return {
    resolve(facts) {
      const selection = select(facts);
      if (!selection.selected) {
        const { reason, undecided } = selection;
        return undecided ? { kind: 'failed', message: reason } : { kind: 'skipped', reason };
      }
      const { entries } = selection;
      const variant = remembered(variants, entries.map((entry) => positions.get(entry)).join(), () =>
        compileOptions({ ...mergeOptions(spec, ...entries), ...forced }, entries.map(nameOf)),
      );
      return variant(facts);
    },
  };
}

/** Fills in the Helm values of options that are already merged. Equal results are one object, hashed once. */
export function compileOptions(
  merged: DeploymentOptions,
  targetNames: readonly string[] = [],
): (facts: ClusterFacts) => Selected | Failed {
  const results = new Map<string, Selected>();
  const compiled = orFailure(() => ({ template: merged.helm && compileValues(merged.helm) }));
  if ('kind' in compiled) return () => compiled;
  const { template } = compiled;
  function optionsFor(fillings: readonly unknown[], labelled = true): DeploymentOptions {
    // Fleet fills in these empty maps on clusters with labels only, and they show in the hash.
    const values = template?.build(fillings) ?? merged.helm?.values ?? (labelled ? {} : undefined);
    const helm = merged.helm ? { ...merged.helm, ...(values && { values }) } : labelled && {};
    return { ...merged, ...(helm && { helm }) };
  }
  const jsonFor = template?.fixedKeys ? splicedJson(optionsFor) : undefined;
  return (facts) =>
    orFailure(() => {
      const labels = visibleLabels(facts);
      const labelled = !!template || Object.keys(labels).length > 0;
      const fillings = template?.fill(facts, labels) ?? [];
      return remembered(results, JSON.stringify([labelled, fillings]), () => {
        const options = optionsFor(fillings, labelled);
        const optionsHash = sha256(jsonFor?.(fillings) ?? optionsJson(options));
        return { kind: 'selected', options, optionsHash, targetNames };
      });
    });
}

/** Values can be large while their holes are few, so the text to hash is written once, with a marker in each hole. */
function splicedJson(optionsFor: (fillings: readonly unknown[]) => DeploymentOptions) {
  const marker = randomUUID();
  let parts: string[] | undefined;
  return (fillings: readonly unknown[]): string => {
    parts ??= optionsJson(optionsFor(fillings.map((_, index) => marker + index))).split(
      new RegExp(`"${marker}(\\d+)"`),
    );
    return parts.map((part, index) => (index % 2 === 0 ? part : goJson(fillings[Number(part)]))).join('');
  };
}

function orFailure<T>(run: () => T): T | Failed {
  try {
    return run();
  } catch (error) {
    if (error instanceof InputError) return { kind: 'failed', message: error.message };
    throw error;
  }
}

function remembered<T>(memory: Map<string, T>, key: string, compute: () => T): T {
  const known = memory.get(key);
  if (known) return known;
  if (memory.size >= MAX_REMEMBERED) memory.clear();
  const result = compute();
  memory.set(key, result);
  return result;
}
