import { POLICY_KEY } from '../../api/cluster-policy.js';
import { CONFIG_MAP, type ConfigMap } from '../../api/core.js';
import type { ObjectRef } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import type { KubeClient } from '../../kube/client.js';
import { ownerOf } from '../../planning/policy/intent.js';

/**
 * The clusters that a policy has written to, in a ConfigMap beside it. A cluster is entered before its first write and
 * leaves when nothing of the policy's remains on it. The ConfigMap has no owner reference: a foreground deletion
 * would take it away just when it is needed.
 */
export class Ledger {
  private names = new Set<string>();
  private readonly metadata;
  private queued = new Map<string, boolean>();
  private nextWrite?: Promise<void>;
  private tail: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: KubeClient,
    policy: ObjectRef,
  ) {
    const { hash, name } = ownerOf(policy);
    const annotations = { [POLICY_KEY.ownerName]: name };
    this.metadata = { namespace: policy.namespace, name: `fairlead-policy-${hash}`, annotations };
  }

  get clusters(): ReadonlySet<string> {
    return this.names;
  }

  async load(): Promise<void> {
    await this.inTurn(() => this.read());
  }

  /** Resolves once the hub holds the change. Changes that arrive during a write share the next one. */
  async set(cluster: string, present: boolean): Promise<void> {
    if (this.names.has(cluster) === present) return;
    this.queued.set(cluster, present);
    await (this.nextWrite ??= this.inTurn(() => this.write()));
  }

  private inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.tail.then(job);
    this.tail = result.catch(() => undefined);
    return result;
  }

  private async read(): Promise<ConfigMap | undefined> {
    const stored = await this.client.get(CONFIG_MAP, this.metadata);
    this.names = new Set(stored?.data?.clusters?.split('\n').filter(Boolean));
    return stored;
  }

  private async write(): Promise<void> {
    const changes = this.queued;
    [this.queued, this.nextWrite] = [new Map(), undefined];
    const stored = await this.read();
    const names = new Set(this.names);
    for (const [cluster, present] of changes) names[present ? 'add' : 'delete'](cluster);
    const { uid, resourceVersion } = stored?.metadata ?? {};
    const data = { clusters: [...names].sort(compareBytes).join('\n') };
    const next = { metadata: { ...this.metadata, resourceVersion }, data };
    if (names.size > 0) await this.client[stored ? 'replace' : 'create'](CONFIG_MAP, next, { metadataOnly: true });
    else if (stored) await this.client.delete(CONFIG_MAP, this.metadata, { uid, resourceVersion });
    this.names = names;
  }
}
