import { setTimeout as sleep } from 'node:timers/promises';
import { SECRET, secretText, SERVICE_ACCOUNT } from '../../api/core.js';
import { keyOf, type Kind, type KubeObject, type Manifest, type ObjectMeta } from '../../api/object.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING } from '../../api/rbac.js';
import { ownedBy } from '../../planning/agent/access.js';
import { manifestOf } from '../../planning/agent/rbac.js';
import type { Hub } from '../hub.js';

const KINDS: readonly Kind[] = [SECRET, SERVICE_ACCOUNT, ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING];
/** About five seconds in all. After that the caller's queue backs off, and holds no slot. */
const PAUSES_MS = [10, 20, 40, 80, 150, 300, 600, 1200, 2400];

export const tokenSecretName = (account: string): string => `${account}-token`;

export function applyOnHub({ client, signal }: Hub, object: Manifest): Promise<KubeObject> {
  const kind = KINDS.find((candidate) => candidate.kind === object.kind);
  if (!kind) throw new Error(`${object.kind} is not a kind that registration writes`);
  return client.apply(kind, object, { force: true, signal });
}

export async function applyAllOnHub(hub: Hub, objects: readonly Manifest[]): Promise<void> {
  for (const object of objects) await applyOnHub(hub, object);
}

/** Makes a ServiceAccount, and returns a token that is good for as long as the account exists. */
export async function ensureAccount(hub: Hub, metadata: ObjectMeta): Promise<string> {
  const { client, signal } = hub;
  const ref = { namespace: metadata.namespace, name: tokenSecretName(metadata.name) };
  if (!(await client.get(SECRET, ref, { signal, metadataOnly: true }))) {
    const account = await applyOnHub(hub, manifestOf(SERVICE_ACCOUNT, metadata));
    const annotations = { 'kubernetes.io/service-account.name': metadata.name };
    const type = 'kubernetes.io/service-account-token';
    await applyOnHub(
      hub,
      manifestOf(SECRET, { ...ownedBy(SERVICE_ACCOUNT, account, ref.name), annotations }, { type }),
    );
  }
  for (const pause of PAUSES_MS) {
    const secret = await client.get(SECRET, ref, { signal });
    const token = secret && secretText(secret, 'token');
    if (token) return token;
    await sleep(pause, undefined, { signal });
  }
  throw new Error(
    `Kubernetes has put no token in Secret ${keyOf(ref)}; check that the hub's kube-controller-manager runs`,
  );
}
