import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { SECRET, type Secret } from '../../api/core.js';
import { SECRET_TYPE } from '../../api/keys.js';
import { ownerReference, type ObjectRef } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { update } from '../../kube/update.js';
import type { SecretData } from '../../planning/bundle-values.js';

/** Makes a Bundle's values Secret hold `data`, or removes it when there is none. `owner` is absent until it exists. */
export async function putValuesSecret(
  client: KubeClient,
  { namespace, name }: ObjectRef,
  { live, data, owner, signal }: { live?: Secret; data?: SecretData; owner?: Bundle; signal?: AbortSignal },
): Promise<Secret | undefined> {
  // The garbage collector may be about to delete the Secret of an earlier Bundle of this name, so that one is replaced.
  const isOrphan = live?.metadata.ownerReferences?.some(({ uid }) => uid !== owner?.metadata.uid);
  if (live && (!data || isOrphan)) await client.delete(SECRET, live.metadata, { uid: live.metadata.uid, signal });
  if (!data) return undefined;

  const ownerReferences = owner && [ownerReference(BUNDLE, owner)];
  const edit = (current: Secret): Secret => ({ ...current, metadata: { ...current.metadata, ownerReferences }, data });
  const updated = live && !isOrphan ? await update(client, SECRET, live, edit, { signal }) : undefined;
  return (
    updated ??
    client.create(SECRET, edit({ metadata: { namespace, name }, type: SECRET_TYPE.bundleValues }), { signal })
  );
}
