import { secretData } from '../../api/core.js';
import type { Manifest } from '../../api/object.js';
import { isRecord } from '../../api/records.js';
import { groupKindOf, markedFor, type ObjectId, type ReleaseRef } from './identity.js';

/** The server owns `data` keys that arrive as `stringData`, so one dropped from the manifest would stay for good. */
function withoutStringData(secret: Manifest): Manifest {
  const { stringData, ...rest } = secret;
  if (!isRecord(stringData)) return secret;
  const texts = Object.entries(stringData).map(([key, value]) => [key, value ?? ''] as const);
  if (texts.some(([, value]) => typeof value !== 'string')) return secret;
  const encoded = secretData(Object.fromEntries(texts) as Record<string, string>);
  return { ...rest, data: { ...(isRecord(secret.data) && secret.data), ...encoded } };
}

/**
 * What a manifest asks of the cluster: the body to apply, and the side that drift is measured from. Fields that only
 * the server sets are left out, since manifests are often saved from `kubectl get`.
 */
export function intentOf(object: Manifest, id: ObjectId, release: ReleaseRef): Manifest {
  const { uid, resourceVersion, generation, creationTimestamp, managedFields, ...metadata } = object.metadata;
  const intent = markedFor(release, { ...object, metadata: { ...metadata, namespace: id.namespace } });
  const groupKind = groupKindOf(id);
  if (groupKind === '/Secret') return withoutStringData(intent);
  // A controller fills in the rules of an aggregated role.
  if (groupKind === 'rbac.authorization.k8s.io/ClusterRole' && intent.aggregationRule) delete intent.rules;
  return intent;
}
