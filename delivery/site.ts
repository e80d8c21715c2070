import type { Log } from '../api/log.js';
import { keyOf } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import type { Discovery } from '../kube/discovery.js';
import { Accounts } from './accounts.js';
import type { ReleaseRef } from './objects/identity.js';
import { LiveObjects } from './objects/live.js';
import { Recent } from './recent.js';
import { Releases } from './release/store.js';

export interface ClusterConnection {
  readonly client: KubeClient;
  readonly discovery: Discovery;
}

export interface SiteOptions {
  readonly signal: AbortSignal;
  readonly log: Log;
  /** A watch began to fail, or with undefined, works again. */
  readonly onWatchHealth?: (error: unknown) => void;
}

/** One cluster, and what is cached about it. Its watches run until `signal`. */
export class Site implements ClusterConnection {
  readonly client: KubeClient;
  readonly discovery: Discovery;
  readonly live: LiveObjects;
  readonly releases: Releases;
  readonly accounts: Accounts;
  /** Requests to create a namespace. */
  readonly namespaces = new Recent<void>();
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor({ client, discovery }: ClusterConnection, { signal, log, onWatchHealth }: SiteOptions) {
    const watching = { signal, log, onHealth: onWatchHealth };
    this.client = client;
    this.discovery = discovery;
    this.live = new LiveObjects(client, watching);
    this.releases = new Releases(client, watching);
    this.accounts = new Accounts(client);
  }

  /** Runs one piece of work on a release at a time. Two BundleDeployments meet here when one hands it to the other. */
  async inTurn<T>(release: ReleaseRef, work: () => Promise<T>): Promise<T> {
    const key = keyOf(release);
    const turn = this.turns.get(key)?.then(work, work) ?? work();
    this.turns.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.turns.get(key) === turn) this.turns.delete(key);
    }
  }
}
