import { SECRET, SERVICE_ACCOUNT } from '../../api/core.js';
import { LABEL } from '../../api/keys.js';
import { registrationNamespaceName } from '../../api/names.js';
import { keyOf, type KubeObject } from '../../api/object.js';
import { CLUSTER_REGISTRATION } from '../../api/registration.js';
import type { Hub } from '../hub.js';
import { DEFAULT_GRACE_MS, keepSweeping } from '../sweep.js';
import { WorkQueue } from '../work-queue.js';
import type { Registry } from './registry.js';
import { MANAGED_SELECTOR, requestOf, revokeAccount } from './revoke.js';

/** Longer than Fleet's agent goes on asking for its credential. */
const COLLECTION_MS = 40 * 60_000;

/** Revokes an agent whose registration is deleted, and clears away credentials that have waited long enough. */
export async function startLeftovers(hub: Hub, { requests }: Registry): Promise<void> {
  const { client, log, signal } = hub;
  const accounts = hub.watch(SERVICE_ACCOUNT, { labelSelector: MANAGED_SELECTOR, metadataOnly: true });
  const namespace = registrationNamespaceName(hub.systemNamespace);
  const credentials = hub.watch(SECRET, { namespace, labelSelector: LABEL.cluster, metadataOnly: true });
  await hub.sync();

  const requestKey = (account: KubeObject) => {
    const request = requestOf(account);
    // Anyone can annotate an account in a namespace of their own.
    const workspace = hub.members.living(account.metadata.namespace ?? '')?.facts.namespace;
    return request && request.namespace === workspace ? keyOf(request) : undefined;
  };
  const stands = (request: KubeObject | undefined) => !!request && !request.metadata.deletionTimestamp;
  const revokeIfOrphaned = async (account: KubeObject) => {
    const request = requestOf(account);
    if (request && !stands(await client.get(CLUSTER_REGISTRATION, request, { signal })))
      await revokeAccount(hub, account);
  };

  const revokeFor = async (key: string) => {
    for (const account of accounts.list()) if (requestKey(account) === key) await revokeIfOrphaned(account);
  };
  const queue = new WorkQueue(revokeFor, { title: 'revoking an agent', concurrency: 4, log, signal });
  requests.onChange((next, previous) => {
    if (previous?.status?.granted && !stands(next)) queue.add(keyOf(previous.metadata));
  });

  void keepSweeping(hub, {
    title: 'revoking agents that have no registration',
    graceMs: DEFAULT_GRACE_MS,
    unused: () =>
      accounts.list().filter((account) => {
        const key = requestKey(account);
        return key && !stands(requests.get(key));
      }),
    async remove(orphans) {
      for (const account of orphans) await revokeIfOrphaned(account);
    },
  });
  void keepSweeping(hub, {
    title: 'deleting old agent credentials',
    graceMs: DEFAULT_GRACE_MS,
    unused: () =>
      credentials
        .list()
        .filter(({ metadata }) => Date.now() - Date.parse(metadata.creationTimestamp ?? '') > COLLECTION_MS),
    async remove(old) {
      for (const { metadata } of old) await client.delete(SECRET, metadata, { uid: metadata.uid, signal });
    },
  });
}
