import type { ClusterPolicy } from '../../api/cluster-policy.js';
import { sha256 } from '../../api/digest.js';
import { InputError } from '../../api/errors.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import { getOwn } from '../../api/records.js';
import { compileFlavor, INTEL_FLAVOR, type Flavor } from './flavors.js';
import { idOf } from './snapshot.js';

export interface Owner {
  readonly hash: string;
  /** The policy's `namespace/name`. */
  readonly name: string;
}

export interface Queue {
  readonly name: string;
  readonly weight: number;
  readonly localQueues: readonly Required<ObjectRef>[];
}

/** What a policy wants on one cluster, before that cluster's hardware is known. */
export interface Intent {
  readonly owner: Owner;
  readonly flavors: readonly Flavor[];
  /** Of all flavors, sorted. */
  readonly resources: readonly string[];
  readonly queues: readonly Queue[];
  /** The ID of every wanted object. */
  readonly ids: ReadonlySet<string>;
  readonly dra?: boolean;
  readonly allNodes?: boolean;
  readonly cohortName?: string;
  readonly adopt?: boolean;
  /** Unwanted objects are disowned, not deleted. */
  readonly keep: boolean;
}

const MAX_RESOURCES = 64;

export function ownerOf(policy: ObjectRef): Owner {
  return { hash: sha256(keyOf(policy)).slice(0, 20), name: keyOf(policy) };
}

/** It holds even for an invalid spec, so that such a policy can be deleted. */
export function nothingWanted({ metadata, spec }: ClusterPolicy): Intent {
  const keep = spec?.kueue?.cleanup === 'Keep';
  return { owner: ownerOf(metadata), flavors: [], resources: [], queues: [], ids: new Set(), keep };
}

/** Checks the Kueue fields. A fault throws an `InputError` that names the field. */
export function compileIntent(policy: ClusterPolicy): Intent {
  const { kueue = {}, resourceRegistration } = policy.spec ?? {};
  const dra = resourceRegistration === 'dra';
  const fields = new Map<string, string>();
  const claim = (id: string, field: string) => {
    if (fields.has(id)) throw new InputError(`${field}: ${id} is already in ${fields.get(id)}; rename or remove one`);
    fields.set(id, field);
  };

  const flavors = (kueue.flavors?.length ? kueue.flavors : [INTEL_FLAVOR]).map((flavor, index) => {
    const field = `spec.kueue.flavors[${index}]`;
    claim(idOf('ResourceFlavor', flavor), field);
    return compileFlavor(flavor, dra, field);
  });
  const resources = [...new Set(flavors.flatMap((flavor) => flavor.resources))].sort(compareBytes);
  if (resources.length > MAX_RESOURCES)
    throw new InputError(`spec.kueue.flavors: ${resources.length} resources in all; Kueue takes ${MAX_RESOURCES}`);

  const queues = (['equalResources', 'weightedResources'] as const).flatMap((list) =>
    (kueue[list] ?? []).map((entry, index): Queue => {
      const field = `spec.kueue.${list}[${index}]`;
      const queue = { weight: 1, localQueues: [], ...entry } as Queue;
      claim(idOf('ClusterQueue', queue), field);
      queue.localQueues.forEach((ref, place) => claim(idOf('LocalQueue', ref), `${field}.localQueues[${place}]`));
      return queue;
    }),
  );
  return {
    ...nothingWanted(policy),
    ...{ flavors, resources, queues, dra },
    ids: new Set(fields.keys()),
    allNodes: kueue.countNodes === 'All',
    cohortName: kueue.cohortName,
    adopt: kueue.adopt === 'IfUnowned',
  };
}

/** The intent with one target's own weights. */
export function weighted(intent: Intent, weights: Readonly<Record<string, number>>, field: string): Intent {
  const unknown = Object.keys(weights).find((name) => !intent.ids.has(idOf('ClusterQueue', { name })));
  if (unknown !== undefined)
    throw new InputError(`${field}.weights: the policy has no queue ${JSON.stringify(unknown)}; correct or remove it`);
  const queues = intent.queues.map((queue) => ({ ...queue, weight: getOwn(weights, queue.name) ?? queue.weight }));
  if (queues.length > 0 && queues.every(({ weight }) => weight === 0))
    throw new InputError(`${field}: every queue has weight 0; give at least one a share`);
  return { ...intent, queues };
}
