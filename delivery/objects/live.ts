import { LABEL } from '../../api/keys.js';
import type { Manifest } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import type { Informer, InformerOptions } from '../../kube/informer.js';
import { Watches } from '../watches.js';
import { needsConversion } from './field-owners.js';
import { objectKey, setHashOf } from './identity.js';
import type { Place } from './slots.js';

/** `previous` is the object as it was last seen. */
export type Watcher = (key: string, previous: Manifest | undefined) => void;

function trimmed(object: Manifest): Manifest {
  const { managedFields, ...metadata } = object.metadata;
  return managedFields && !needsConversion(object) ? { ...object, metadata } : object;
}

function onePerWatch(places: readonly Place[]): Place[] {
  const named = places.map((place) => [`${place.apiVersion} ${place.kind} ${place.namespace}`, place] as const);
  return [...new Map(named).values()];
}

/** The objects on one cluster that bear a bundle's label, as its watches report them. */
export class LiveObjects {
  private readonly watches: Watches<Manifest>;
  private readonly watchers = new Map<string, Set<Watcher>>();

  constructor(
    private readonly client: KubeClient,
    options: InformerOptions<Manifest>,
  ) {
    this.watches = new Watches(client, { ...options, labelSelector: LABEL.setHash, transform: trimmed }, (informer) =>
      informer.onChange((next, previous) => {
        const { namespace, name = '' } = (next ?? previous)?.metadata ?? {};
        const key = objectKey({ ...informer.kind, namespace, name });
        for (const watcher of this.watchers.get(key) ?? []) watcher(key, previous);
      }),
    );
  }

  /** Waits until the places are covered by synced watches. */
  async open(places: readonly Place[]): Promise<void> {
    const unwatched = onePerWatch(places).filter((place) => !this.cacheOf(place));
    await Promise.all(
      unwatched.flatMap(({ served, namespace }) => (served ? this.watches.open(served, namespace) : [])),
    );
  }

  /** Undefined does not prove absence: an object without the label is not watched. */
  cached(place: Place): Manifest | undefined {
    const object = this.cacheOf(place)?.get(place);
    return setHashOf(object) === undefined ? undefined : object;
  }

  /** A live read. */
  async read(place: Place, signal: AbortSignal): Promise<Manifest | undefined> {
    const object = place.served && (await this.client.get(place.served, place, { signal }));
    if (object) this.record(place, object);
    return object;
  }

  /** Takes in the reply to a write, so that nothing is judged by the state before it. */
  record(place: Place, object: Manifest): void {
    if (setHashOf(object) !== undefined) this.cacheOf(place)?.record(object);
  }

  /** Brings the cache up to date for one bundle's objects, with one list per kind and namespace. */
  async refresh(places: readonly Place[], setHash: string | undefined, signal: AbortSignal): Promise<void> {
    const labelSelector = setHash ? `${LABEL.setHash}=${setHash}` : LABEL.setHash;
    const refresh = async ({ kind, namespace }: Place, cache: Informer<Manifest> | undefined) => {
      const here = places.filter((place) => place.kind === kind && place.namespace === namespace);
      const cached = here.flatMap((place) => cache?.get(place) ?? []);
      await cache?.refreshList({ namespace, labelSelector, signal }, cached);
    };
    await Promise.all(onePerWatch(places).map((place) => refresh(place, this.cacheOf(place))));
  }

  /** Returns how to stop. */
  watch(places: readonly Place[], watcher: Watcher): () => void {
    for (const { key } of places) this.watchers.set(key, (this.watchers.get(key) ?? new Set()).add(watcher));
    return () => {
      for (const { key } of places) {
        const others = this.watchers.get(key);
        if (others?.delete(watcher) && others.size === 0) this.watchers.delete(key);
      }
    };
  }

  cacheOf({ served, namespace }: Place): Informer<Manifest> | undefined {
    return served && this.watches.peek(served, namespace);
  }

  isFailing(): boolean {
    return this.watches.all().some((informer) => informer.error);
  }

  closeExcept(places: readonly Place[]): void {
    this.watches.closeExcept(new Set(places.map((place) => this.cacheOf(place))));
  }
}
