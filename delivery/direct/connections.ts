import type { Cluster } from '../../api/cluster.js';
import type { Secret } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { InputError, messageOf } from '../../api/errors.js';
import type { Log } from '../../api/log.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import type { NamedObjects } from '../../kube/named-objects.js';
import { tenantConnection } from '../../kube/tenant-kubeconfig.js';
import { backoffMs } from '../retry.js';
import { kubeconfigSecretOf, readKubeconfig } from './credential.js';
import { Link, type ProbeTiming } from './link.js';

/** How one Cluster is reached just now. */
export interface Route {
  readonly cluster: Cluster;
  readonly link?: Link;
  /** Why its kubeconfig cannot be used. */
  readonly problem?: string;
  /** Settles when the kubeconfig has been read. It rejects if the hub could not be asked. */
  readonly loaded: Promise<void>;
}

export interface ConnectionsOptions {
  readonly secrets: NamedObjects<Secret>;
  readonly allowedExecCommands: readonly string[];
  readonly timing: ProbeTiming;
  readonly log: Log;
  /** A Cluster has a new link or problem, or its link went up or down. */
  readonly onChange: (route: Route) => void;
  /** A link went down, or no Cluster uses it any more. */
  readonly onLinkLost: (link: Link) => void;
}

type Entry = { -readonly [Field in keyof Route]: Route[Field] } & { digest?: string; loads: number };

/** The connection pools of direct Clusters. Those with the same kubeconfig share one, along with its watches. */
export class Connections {
  private readonly routes = new Map<string, Entry>();
  private readonly links = new Map<string, { readonly link: Link; readonly users: Set<Entry> }>();
  private readonly bySecret = new Map<string, Set<Entry>>();

  constructor(private readonly options: ConnectionsOptions) {}

  peek(cluster: Cluster): Route | undefined {
    const route = this.routes.get(keyOf(cluster.metadata));
    return route?.cluster.metadata.uid === cluster.metadata.uid ? route : undefined;
  }

  /** Starts connecting on first use, and again when the Cluster names another Secret. */
  open(cluster: Cluster): Route {
    const key = keyOf(cluster.metadata);
    const secret = keyOf(kubeconfigSecretOf(cluster));
    const known = this.routes.get(key);
    if (known && this.peek(cluster) && keyOf(kubeconfigSecretOf(known.cluster)) === secret) {
      known.cluster = cluster;
      return known;
    }
    this.close(cluster);
    const entry: Entry = { cluster, loaded: Promise.resolve(), loads: 0 };
    this.routes.set(key, entry);
    this.bySecret.set(secret, (this.bySecret.get(secret) ?? new Set()).add(entry));
    this.reload(entry);
    return entry;
  }

  secretChanged(secret: ObjectRef): void {
    for (const entry of this.bySecret.get(keyOf(secret)) ?? []) this.reload(entry);
  }

  close(cluster: Cluster): void {
    const entry = this.routes.get(keyOf(cluster.metadata));
    if (!entry) return;
    const secret = keyOf(kubeconfigSecretOf(entry.cluster));
    entry.loads++;
    this.routes.delete(keyOf(cluster.metadata));
    this.bySecret.get(secret)?.delete(entry);
    if (this.bySecret.get(secret)?.size === 0) this.bySecret.delete(secret);
    this.unlink(entry);
  }

  closeAll(): void {
    for (const { cluster } of this.routes.values()) this.close(cluster);
  }

  private reload(entry: Entry, failures = 0): void {
    const turn = ++entry.loads;
    entry.loaded = this.load(entry, () => entry.loads === turn);
    // A hub that cannot be read says nothing about the kubeconfig, so the old link stays.
    entry.loaded.catch((error: unknown) => {
      if (entry.loads !== turn) return;
      this.options.log.warn(
        { cluster: keyOf(entry.cluster.metadata), error: messageOf(error) },
        'kubeconfig could not be read',
      );
      setTimeout(
        () => entry.loads === turn && this.reload(entry, failures + 1),
        backoffMs(failures + 1, 15_000),
      ).unref();
    });
  }

  private async load(entry: Entry, isLatest: () => boolean): Promise<void> {
    const { secrets, allowedExecCommands, timing, onChange, onLinkLost } = this.options;
    try {
      const { text } = await readKubeconfig(secrets, entry.cluster);
      const digest = sha256(text);
      if (digest === entry.digest) return;
      const source = `Secret ${keyOf(kubeconfigSecretOf(entry.cluster))}`;
      const connection =
        this.links.get(digest)?.link.client.connection ?? (await tenantConnection(text, source, allowedExecCommands));
      if (!isLatest()) return;
      this.unlink(entry);
      let shared = this.links.get(digest);
      if (!shared) {
        const users = new Set<Entry>();
        const link: Link = new Link(connection, timing, () => {
          if (!link.up) onLinkLost(link);
          for (const user of users) onChange(user);
        });
        this.links.set(digest, (shared = { link, users }));
      }
      shared.users.add(entry);
      Object.assign(entry, { link: shared.link, digest, problem: undefined });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (!isLatest()) return;
      this.unlink(entry);
      entry.problem = error.message;
    }
    onChange(entry);
  }

  private unlink(entry: Entry): void {
    const { digest = '' } = entry;
    const shared = this.links.get(digest);
    entry.link = entry.digest = undefined;
    if (!shared?.users.delete(entry) || shared.users.size > 0) return;
    this.links.delete(digest);
    this.options.onLinkLost(shared.link);
    shared.link.close();
  }
}
