import { once } from 'node:events';
import type { Kind, KubeObject } from '../../api/object.js';
import { KubeClient, type ListOptions, type Page } from '../../kube/client.js';
import type { Connection } from '../../kube/transport.js';

/** Reads a hub whose Fleet predates some of the kinds, as one that has no objects of them. */
export class OlderHubClient extends KubeClient {
  constructor(
    connection: Connection,
    private readonly lacks: (kind: Kind) => boolean,
  ) {
    super(connection);
  }

  override async *pages<T extends KubeObject>(kind: Kind<T>, options?: ListOptions): AsyncGenerator<Page<T>> {
    if (!this.lacks(kind)) yield* super.pages(kind, options);
  }

  override watch: KubeClient['watch'] = async (kind, options, handle) => {
    if (!this.lacks(kind)) return super.watch(kind, options, handle);
    if (options.signal) await once(options.signal, 'abort');
  };
}
