import type { Log } from '../api/log.js';
import { keyOf, type Kind, type KubeObject, type ObjectRef } from '../api/object.js';
import type { KubeClient } from './client.js';
import { Informer } from './informer.js';

/**
 * Secrets or ConfigMaps that are read by name. It watches only the metadata of the namespaces that it is asked about,
 * and holds only the bodies that were asked for, until they change.
 */
export class NamedObjects<T extends KubeObject> {
  private readonly namespaces = new Map<string, Informer<T>>();
  private readonly bodies = new Map<string, Promise<T | undefined>>();
  private readonly listeners = new Set<(ref: ObjectRef) => void>();

  constructor(
    private readonly client: KubeClient,
    private readonly kind: Kind<T>,
    private readonly options: { readonly signal?: AbortSignal; readonly log?: Log } = {},
  ) {}

  /** Undefined only when a live read says that there is no such object. A failed read throws. */
  async get(ref: ObjectRef): Promise<T | undefined> {
    await this.watch(ref.namespace ?? '');
    const key = keyOf(ref);
    const held = this.bodies.get(key);
    if (held) return held;
    const body = this.client.get(this.kind, ref);
    this.bodies.set(key, body);
    const found = await body.catch(() => undefined);
    if (!found && this.bodies.get(key) === body) this.bodies.delete(key);
    return body;
  }

  /** The metadata of a namespace's objects. */
  async watch(namespace: string): Promise<Informer<T>> {
    let informer = this.namespaces.get(namespace);
    if (!informer) {
      const created = new Informer(this.client, this.kind, {
        ...this.options,
        namespace,
        metadataOnly: true,
        watchSeconds: 60,
      });
      created.onChange((next, previous) => {
        const { name } = (next ?? previous ?? { metadata: { name: '' } }).metadata;
        this.bodies.delete(keyOf({ namespace, name }));
        if (created.synced) for (const listener of this.listeners) listener({ namespace, name });
      });
      this.namespaces.set(namespace, (informer = created));
    }
    await informer.ready();
    return informer;
  }

  /** Told when an object is created, changed or deleted in a namespace that `get` or `watch` has touched. */
  onChange(listener: (ref: ObjectRef) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}
