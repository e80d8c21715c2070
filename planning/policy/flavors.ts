import type { FlavorSpec } from '../../api/cluster-policy.js';
import type { Toleration } from '../../api/cluster.js';
import { InputError } from '../../api/errors.js';
import type { Labels } from '../../api/object.js';
import { parseMillis } from '../../api/quantity.js';
import { compileSelector, labelProblem, type LabelMatcher } from '../selectors.js';

export interface Flavor {
  readonly name: string;
  readonly nodeLabels: Labels;
  readonly tolerations: readonly Toleration[];
  readonly holds: LabelMatcher;
  /** A node counts only if it offers one of these. */
  readonly devices: readonly string[];
  /** With DRA: the resource that each driver's devices count as. */
  readonly drivers: ReadonlyMap<string, string>;
  /** Totals that replace the count, in thousandths. */
  readonly fixed: ReadonlyMap<string, bigint>;
  /** The devices, `cpu`, `memory` and whatever else has a fixed total. */
  readonly resources: readonly string[];
}

/** What Intel's gpu-base-operator makes, so that its queues can be taken over. */
export const INTEL_FLAVOR: FlavorSpec = {
  name: 'gpu.intel.com-kueue-flavor',
  resources: ['gpu.intel.com/i915', 'gpu.intel.com/xe'],
  draDrivers: [{ driver: 'gpu.intel.com', resource: 'dra.gpu.intel.com' }],
};

const MAX_NODE_LABELS = 8;

/** The smallest share of a resource, in thousandths: a millicore, a byte or a device. */
export const unitOf = (resource: string): bigint => (resource === 'cpu' ? 1n : 1000n);

function fixedTotal(resource: string, value: string | number, field: string): bigint {
  const millis = parseMillis(value);
  const refuse = (why: string) => new InputError(`${field}.capacity: ${resource}: ${JSON.stringify(value)} ${why}`);
  if (millis === undefined) throw refuse('is not a quantity; write one such as 16, 500m or 1.5Ti');
  if (millis < 0n) throw refuse('is negative');
  // `1.1Ti` is no whole number of bytes, and nobody means it to be.
  if (millis % unitOf(resource) !== 0n && !/i$/.test(String(value))) throw refuse('is not a whole number');
  return millis - (millis % unitOf(resource));
}

export function compileFlavor(spec: FlavorSpec, dra: boolean, field: string): Flavor {
  const { name, nodeLabels = {}, tolerations = [], capacity = {} } = spec;
  if (Object.keys(nodeLabels).length > MAX_NODE_LABELS)
    throw new InputError(`${field}.nodeLabels: Kueue takes at most ${MAX_NODE_LABELS}`);
  for (const [key, value] of Object.entries(nodeLabels)) {
    const problem = labelProblem(key, value);
    if (problem) throw new InputError(`${field}.nodeLabels: ${problem}`);
  }
  const drivers = new Map(dra ? spec.draDrivers?.map(({ driver, resource }) => [driver, resource]) : []);
  const named = dra ? [...drivers.values()] : (spec.resources ?? []);
  const devices = named.length > 0 ? named : Object.keys(capacity).filter((key) => key !== 'cpu' && key !== 'memory');
  if (devices.length === 0) {
    const [list, mode] = dra ? ['draDrivers', 'dra'] : ['resources', 'dp'];
    throw new InputError(
      `${field}: flavor ${name} counts nothing; with resourceRegistration ${mode}, list its ${list}`,
    );
  }
  const resources = [...new Set([...devices, 'cpu', 'memory', ...Object.keys(capacity)])];
  const misnamed = resources.find((resource) => labelProblem(resource));
  if (misnamed !== undefined)
    throw new InputError(`${field}: ${JSON.stringify(misnamed)} is not a resource name such as nvidia.com/gpu`);
  const fixed = new Map(Object.entries(capacity).map(([key, value]) => [key, fixedTotal(key, value, field)]));
  const holds = compileSelector({ matchLabels: nodeLabels });
  return { name, nodeLabels, tolerations, holds, devices, drivers, fixed, resources };
}
