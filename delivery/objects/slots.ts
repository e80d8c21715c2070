import type { Kind, Manifest } from '../../api/object.js';
import type { Discovery } from '../../kube/discovery.js';
import { fieldsOf } from '../health/verdict.js';
import { groupKindOf, groupOf, objectKey, type ObjectId } from './identity.js';

/** Where an object lives on one cluster. */
export interface Place extends ObjectId {
  readonly key: string;
  /** Undefined when the cluster does not serve the kind. */
  readonly served: Kind<Manifest> | undefined;
}

/** An object of a release, and its place. */
export interface Slot extends Place {
  readonly object: Manifest;
}

type Typed = Pick<ObjectId, 'apiVersion' | 'kind'>;

/** A cluster upgrade may retire the version that a release recorded, while the object lives on under another. */
async function inAnyVersion(discovery: Discovery, { apiVersion, kind }: Typed): Promise<Kind<Manifest> | undefined> {
  const exact = await discovery.find(apiVersion, kind);
  if (exact || !groupOf(apiVersion)) return exact;
  for (const version of await discovery.versionsOf(groupOf(apiVersion))) {
    const other = await discovery.find(version, kind);
    if (other) return other;
  }
  return undefined;
}

async function kindsOf(discovery: Discovery, items: readonly Typed[]) {
  const nameOf = ({ apiVersion, kind }: Typed) => `${apiVersion} ${kind}`;
  const distinct = new Map(items.map((item) => [nameOf(item), item]));
  const lookUp = async ([name, item]: [string, Typed]) => [name, await inAnyVersion(discovery, item)] as const;
  const found = new Map(await Promise.all([...distinct].map(lookUp)));
  return (item: Typed) => found.get(nameOf(item));
}

/** The kinds that the CRDs among `objects` define, by `group/Kind`, and whether each is namespaced. */
export function kindsDefinedBy(objects: readonly Manifest[]): Map<string, boolean> {
  const specs = objects.filter(({ kind }) => kind === 'CustomResourceDefinition').map(({ spec }) => fieldsOf(spec));
  return new Map(
    specs.map(({ group, names, scope }) => [`${String(group)}/${String(fieldsOf(names).kind)}`, scope !== 'Cluster']),
  );
}

/** Objects that name no namespace go to `home`. Of two that land in the same place, the later one counts. */
export async function slotsOf(discovery: Discovery, objects: readonly Manifest[], home: string): Promise<Slot[]> {
  const servedAs = await kindsOf(discovery, objects);
  const defined = kindsDefinedBy(objects);
  const slots = new Map<string, Slot>();
  for (const object of objects) {
    const { apiVersion, kind, metadata } = object;
    const served = servedAs(object);
    const namespaced = served?.namespaced ?? defined.get(groupKindOf(object)) ?? true;
    const id = {
      apiVersion,
      kind,
      namespace: namespaced ? metadata.namespace || home : undefined,
      name: metadata.name,
    };
    const key = objectKey(id);
    slots.set(key, { ...id, key, served, object });
  }
  return [...slots.values()];
}

export async function placesOf(discovery: Discovery, ids: readonly ObjectId[]): Promise<Place[]> {
  const servedAs = await kindsOf(discovery, ids);
  return ids.map((id) => ({ ...idOf(id), key: objectKey(id), served: servedAs(id) }));
}

export function idOf({ apiVersion, kind, namespace, name }: ObjectId): ObjectId {
  return { apiVersion, kind, ...(namespace && { namespace }), name };
}
