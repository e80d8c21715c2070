import type { Kind, Manifest } from '../api/object.js';
import { apiPath, type KubeClient } from './client.js';
import { isNotFound } from './errors.js';

interface ResourceList {
  readonly resources?: readonly { name: string; kind: string; namespaced: boolean }[];
}

type Kinds = ReadonlyMap<string, Kind<Manifest>>;

/** Finds where a cluster serves a kind. It asks only for the API versions in use, and remembers what it finds. */
export class Discovery {
  private readonly known = new Map<string, Kinds>();
  private readonly asking = new Map<string, Promise<Kinds>>();

  constructor(private readonly client: KubeClient) {}

  /**
   * The same object each time, or undefined if the server does not serve the kind. Absence is never remembered, since
   * a CRD may arrive at any moment. A failed read throws.
   */
  async find(apiVersion: string, kind: string): Promise<Kind<Manifest> | undefined> {
    return this.known.get(apiVersion)?.get(kind) ?? (await this.kindsOf(apiVersion)).get(kind);
  }

  /** A live read of one API version's kinds, by name. Empty if the version is not served. */
  kindsOf(apiVersion: string): Promise<Kinds> {
    let asked = this.asking.get(apiVersion);
    if (!asked) {
      asked = this.ask(apiVersion).finally(() => this.asking.delete(apiVersion));
      this.asking.set(apiVersion, asked);
    }
    return asked;
  }

  /** A live read of the API versions that a group serves, the preferred one first. */
  async versionsOf(group: string): Promise<string[]> {
    type Group = { versions: { groupVersion: string }[] };
    const served = await this.read<Group>(`/apis/${encodeURIComponent(group)}`);
    return served?.versions.map((version) => version.groupVersion) ?? [];
  }

  /** Call it when a kind that was found answers 404, as after its CRD is deleted. */
  forget(apiVersion: string): void {
    this.known.delete(apiVersion);
  }

  private async ask(apiVersion: string): Promise<Kinds> {
    const list = await this.read<ResourceList>(apiPath(apiVersion));
    const kinds = new Map<string, Kind<Manifest>>();
    for (const { name: plural, kind, namespaced } of list?.resources ?? []) {
      if (plural.includes('/')) continue;
      const old = this.known.get(apiVersion)?.get(kind);
      const same = old?.plural === plural && old.namespaced === namespaced;
      kinds.set(kind, same ? old : { apiVersion, kind, plural, namespaced });
    }
    this.known.set(apiVersion, kinds);
    return kinds;
  }

  private async read<T>(path: string): Promise<T | undefined> {
    try {
      return await this.client.request<T>('GET', path);
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }
}
