import type { Bootstrap } from '../../api/agent.js';
import { timestamp } from '../../api/conditions.js';
import { SECRET, secretData, SERVICE_ACCOUNT } from '../../api/core.js';
import { SECRET_TYPE } from '../../api/keys.js';
import { DEFAULT_SYSTEM_NAMESPACE, registrationNamespaceName } from '../../api/names.js';
import { keyOf } from '../../api/object.js';
import { REGISTRATION_TOKEN, type RegistrationToken } from '../../api/registration.js';
import { toYaml } from '../../api/yaml-writer.js';
import { recordEvent } from '../../kube/events.js';
import { sameJson, updateStatus } from '../../kube/update.js';
import { ownedBy, tokenAccess, tokenAccount } from '../../planning/agent/access.js';
import { manifestOf } from '../../planning/agent/rbac.js';
import { boundCluster, expiryOf, handleOf } from '../../planning/agent/registration.js';
import { settingsOf } from '../agents/settings.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';
import { applyAllOnHub, applyOnHub, ensureAccount } from './accounts.js';
import type { Registry } from './registry.js';

/** Gives a token its account, and the Secret with an agent's values. False if that Secret's name is taken. */
async function equip(hub: Hub, token: RegistrationToken): Promise<boolean> {
  const { client, systemNamespace, signal } = hub;
  const { namespace = '', name } = token.metadata;
  const existing = await client.get(SECRET, token.metadata, { signal });
  if (existing && existing.type !== SECRET_TYPE.registrationValues) {
    const message = `Secret ${keyOf(token.metadata)} exists and is not a token's; give the token another name`;
    await recordEvent(client, REGISTRATION_TOKEN, token, { reason: 'NameTaken', message, warning: true });
    return false;
  }
  const { apiServerURL, apiServerCA } = settingsOf(hub);
  const values: Bootstrap = {
    apiServerURL,
    apiServerCA,
    clusterNamespace: namespace,
    systemRegistrationNamespace: registrationNamespaceName(systemNamespace),
    token: await ensureAccount(hub, tokenAccount(token)),
    tokenName: handleOf(token),
    clusterName: boundCluster(token),
  };
  const internal = systemNamespace === DEFAULT_SYSTEM_NAMESPACE ? undefined : { systemNamespace };
  const data = secretData({ values: toYaml({ ...values, internal }, { sortKeys: true }) });
  if (sameJson(existing?.data, data)) return true;
  await applyAllOnHub(hub, tokenAccess(token));
  await applyOnHub(
    hub,
    manifestOf(SECRET, ownedBy(REGISTRATION_TOKEN, token, name), { type: SECRET_TYPE.registrationValues, data }),
  );
  return true;
}

/** Equips each ClusterRegistrationToken, and deletes it when its time is up. */
export function startTokens(hub: Hub, { tokens }: Registry): void {
  const { client, log, signal } = hub;

  async function reconcile(key: string): Promise<void> {
    const token = tokens.get(key);
    if (!token || token.metadata.deletionTimestamp) return;
    const expiry = expiryOf(token);
    if (Date.now() >= expiry) {
      const { uid, resourceVersion } = token.metadata;
      await client.delete(REGISTRATION_TOKEN, token.metadata, { uid, resourceVersion, signal });
      // The garbage collector takes the rest, in its own time.
      await client.delete(SERVICE_ACCOUNT, tokenAccount(token), { signal });
      return;
    }
    const secretName = (await equip(hub, token)) ? token.metadata.name : undefined;
    const expires = Number.isFinite(expiry) ? timestamp(expiry) : undefined;
    await updateStatus(client, REGISTRATION_TOKEN, token, () => ({ secretName, expires }), { signal });
    if (expires) queue.addAfter(key, expiry - Date.now());
  }

  const queue = new WorkQueue(reconcile, { title: 'setting up a registration token', concurrency: 8, log, signal });
  const reviewAll = () => tokens.list().forEach(({ metadata }) => queue.add(keyOf(metadata)));
  tokens.onChange((next, previous) => {
    const same =
      next?.metadata.uid === previous?.metadata.uid && next?.metadata.generation === previous?.metadata.generation;
    if (next && !same) queue.add(keyOf(next.metadata));
  });
  hub.configSource.onChange(reviewAll);
  reviewAll();
}
