import { POLICY_KEY } from '../../api/cluster-policy.js';
import { CONFIG_MAP, type ConfigMap } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import type { QueueObject } from '../../api/kueue.js';
import type { KubeClient } from '../../kube/client.js';
import type { Owner } from '../../planning/policy/intent.js';
import { idOfObject } from '../../planning/policy/snapshot.js';

/** Not beside the queues, where a tenant could edit a hold away or forge a queue. */
const NAMESPACE = 'kube-system';

/**
 * Copies of the LocalQueues that a policy is deleting, in a ConfigMap on their own cluster, which exists only while
 * there are any. Whoever makes the next pass finds them, whatever became of the worker or of Temporal.
 */
export class Vault {
  /** By the queue's ID. */
  readonly saved = new Map<string, QueueObject>();
  private readonly ref;
  private stored?: ConfigMap;

  constructor(
    private readonly client: KubeClient,
    private readonly owner: Owner,
    private readonly signal: AbortSignal,
  ) {
    this.ref = { namespace: NAMESPACE, name: `fairlead-queues-${owner.hash}` };
  }

  async load(): Promise<void> {
    this.take(await this.client.get(CONFIG_MAP, this.ref, { signal: this.signal }));
  }

  /** One write. It fails with 409 if someone else has written since `load`. */
  async change(save: readonly QueueObject[], forget: readonly string[]): Promise<void> {
    const { client, signal, stored } = this;
    const next = new Map(this.saved);
    for (const id of forget) next.delete(id);
    for (const copy of save) next.set(idOfObject(copy), copy);
    const { uid, resourceVersion } = stored?.metadata ?? {};
    if (next.size === 0) {
      await client.delete(CONFIG_MAP, this.ref, { uid, resourceVersion, signal });
      return this.take(undefined);
    }
    const configMap = {
      metadata: { ...this.ref, resourceVersion, annotations: { [POLICY_KEY.ownerName]: this.owner.name } },
      data: Object.fromEntries([...next].map(([id, copy]) => [sha256(id).slice(0, 20), JSON.stringify(copy)])),
    };
    this.take(await client[stored ? 'replace' : 'create'](CONFIG_MAP, configMap, { signal }));
  }

  private take(configMap: ConfigMap | undefined): void {
    this.stored = configMap;
    this.saved.clear();
    for (const text of Object.values(configMap?.data ?? {})) {
      const copy = JSON.parse(text) as QueueObject;
      this.saved.set(idOfObject(copy), copy);
    }
  }
}
