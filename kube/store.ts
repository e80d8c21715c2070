import { keyOf, type KubeObject, type ObjectRef } from '../api/object.js';

/** `next` is undefined for a deletion, and `previous` for an object that is new to the cache. */
export type ChangeListener<T> = (next: T | undefined, previous: T | undefined) => void;

/** Objects by key, with secondary indexes and change notices. What it returns is shared: never modify it. */
export class Store<T extends KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly listeners = new Set<ChangeListener<T>>();
  private readonly indexers: ChangeListener<T>[] = [];

  get size(): number {
    return this.objects.size;
  }

  get(ref: ObjectRef | string): T | undefined {
    return this.objects.get(typeof ref === 'string' ? ref : keyOf(ref));
  }

  list(): T[] {
    return [...this.objects.values()];
  }

  /** Listeners run synchronously, after the store and its indexes have changed. Returns how to stop listening. */
  onChange(listener: ChangeListener<T>): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Adds an index, and returns the function that looks objects up in it. */
  index(valueOf: (object: T) => string | undefined): (value: string) => T[] {
    const groups = new Map<string, Map<string, T>>();
    const update: ChangeListener<T> = (next, previous) => {
      const [from, to] = [previous && valueOf(previous), next && valueOf(next)];
      if (previous && from !== undefined && from !== to) {
        groups.get(from)?.delete(keyOf(previous.metadata));
        if (groups.get(from)?.size === 0) groups.delete(from);
      }
      if (next && to !== undefined)
        groups.set(to, (groups.get(to) ?? new Map<string, T>()).set(keyOf(next.metadata), next));
    };
    for (const object of this.objects.values()) update(object, undefined);
    this.indexers.push(update);
    return (value) => [...(groups.get(value)?.values() ?? [])];
  }

  protected change(key: string, next: T | undefined, onListenerError: (error: unknown) => void): void {
    const previous = this.objects.get(key);
    if (next) this.objects.set(key, next);
    else if (!this.objects.delete(key)) return;
    for (const update of this.indexers) update(next, previous);
    for (const listener of this.listeners) {
      try {
        listener(next, previous);
      } catch (error) {
        onListenerError(error);
      }
    }
  }
}
