import type { Kind, KubeObject } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { Informer, type InformerOptions } from '../kube/informer.js';

const nameOf = (kind: Kind, namespace = '') => `${kind.apiVersion} ${kind.plural} ${namespace}`;

/** One filtered watch per kind, opened on first need. A credential limited to some namespaces gets one in each. */
export class Watches<T extends KubeObject> {
  private readonly informers = new Map<string, Informer<T>>();
  private readonly narrow = new Set<string>();

  constructor(
    private readonly client: KubeClient,
    private readonly options: InformerOptions<T>,
    private readonly prepare: (informer: Informer<T>) => void,
  ) {}

  /** The synced cache for a kind in a namespace, if it has been opened. */
  peek(kind: Kind, namespace: string | undefined): Informer<T> | undefined {
    const informer = this.informers.get(nameOf(kind)) ?? this.informers.get(nameOf(kind, namespace));
    return informer?.synced ? informer : undefined;
  }

  /** Waits until the cache is synced. A failed list throws. */
  async open(kind: Kind<T>, namespace: string | undefined): Promise<Informer<T>> {
    if (!this.narrow.has(nameOf(kind))) {
      try {
        return await this.synced(kind, undefined);
      } catch (error) {
        if (!hasCode(error, 403) || !kind.namespaced || !namespace) throw error;
        this.narrow.add(nameOf(kind));
      }
    }
    return this.synced(kind, namespace);
  }

  all(): Informer<T>[] {
    return [...this.informers.values()];
  }

  closeExcept(used: ReadonlySet<Informer<T> | undefined>): void {
    for (const [name, informer] of this.informers) {
      if (!used.has(informer)) this.close(name, informer);
    }
  }

  private async synced(kind: Kind<T>, namespace: string | undefined): Promise<Informer<T>> {
    const name = nameOf(kind, namespace);
    let informer = this.informers.get(name);
    if (!informer) {
      informer = new Informer(this.client, kind, { ...this.options, namespace });
      this.informers.set(name, informer);
      this.prepare(informer);
    }
    try {
      await informer.ready();
      return informer;
    } catch (error) {
      this.close(name, informer);
      throw error;
    }
  }

  private close(name: string, informer: Informer<T>): void {
    informer.stop();
    if (this.informers.get(name) === informer) this.informers.delete(name);
  }
}
