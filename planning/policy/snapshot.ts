import type { QueueObject } from '../../api/kueue.js';
import { keyOf, type ObjectRef } from '../../api/object.js';

/** Such as `LocalQueue ml/train`. It is also how messages name the object. */
export const idOf = (kind: QueueObject['kind'], ref: ObjectRef): string => `${kind} ${keyOf(ref)}`;

export const idOfObject = ({ kind, metadata }: QueueObject): string => idOf(kind, metadata);

/** One cluster, as live reads found it and as each write since has left it. */
export interface Snapshot {
  /** Everyone's flavors and queues, by ID. */
  readonly objects: Map<string, QueueObject>;
  /** Copies of LocalQueues, stored on the cluster before each is deleted and until nothing could need it. By ID. */
  readonly saved: Map<string, QueueObject>;
  /** Of the namespaces in which a LocalQueue might be created, those that are absent or being deleted. */
  readonly closedNamespaces: ReadonlySet<string>;
}

/** One write, or for `move` and `retire` a save and then writes. */
export type Step =
  | { readonly action: 'create' | 'restore'; readonly id: string; readonly next: QueueObject }
  | {
      readonly action: 'update' | 'adopt' | 'disown' | 'move';
      readonly id: string;
      readonly live: QueueObject;
      readonly next: QueueObject;
    }
  | { readonly action: 'retire' | 'delete'; readonly id: string; readonly live: QueueObject }
  | { readonly action: 'forget'; readonly id: string };

export function flavorsOf(clusterQueue: QueueObject | undefined): string[] {
  return (clusterQueue?.spec?.resourceGroups ?? []).flatMap(({ flavors }) => flavors.map(({ name }) => name));
}

/** All of a LocalQueue that must outlive its deletion: the whole spec, with any hold, and everyone's metadata. */
export function copyOf({ kind, metadata, spec }: QueueObject): QueueObject {
  const { name, namespace, labels, annotations, ownerReferences } = metadata;
  return { kind, metadata: { name, namespace, labels, annotations, ownerReferences }, spec };
}

/** Drops each saved copy that nothing could need: its queue is there and is staying, or its namespace has gone. */
export function spentCopies({ objects, saved, closedNamespaces }: Snapshot, steps: readonly Step[]): Step[] {
  const leaving = new Set(steps.filter(({ action }) => action === 'move' || action === 'retire').map(({ id }) => id));
  return [...saved].flatMap(([id, copy]): Step[] => {
    const live = objects.get(id);
    const spent = live
      ? !live.metadata.deletionTimestamp && !leaving.has(id)
      : closedNamespaces.has(copy.metadata.namespace ?? '');
    return spent ? [{ action: 'forget', id }] : [];
  });
}

/** The saved copies of queues that are missing, and can be created again. */
export function missingQueues({ objects, saved, closedNamespaces }: Snapshot): [string, QueueObject][] {
  return [...saved].filter(([id, { metadata }]) => !objects.has(id) && !closedNamespaces.has(metadata.namespace ?? ''));
}

/** For a cluster that must not be changed: only undoes the deletions that an interrupted pass left half done. */
export function planRescue(snapshot: Snapshot): Step[] {
  const restores = missingQueues(snapshot).map(([id, next]): Step => ({ action: 'restore', id, next }));
  return [...restores, ...spentCopies(snapshot, [])];
}
