import { LEASE } from '../api/core.js';
import { InputError } from '../api/errors.js';
import { LABEL } from '../api/keys.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../api/names.js';
import { keyOf, type Kind, type KubeObject, type ObjectRef } from '../api/object.js';
import { SHARD_PATTERN, shardLeaseName } from '../api/shards.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { isHeld } from '../kube/lease.js';

export function systemNamespace(): string {
  return process.env.FAIRLEAD_SYSTEM_NAMESPACE || DEFAULT_SYSTEM_NAMESPACE;
}

export function noSuch(kind: Kind, ref: ObjectRef): InputError {
  return new InputError(`there is no ${kind.kind} ${keyOf(ref)}; check the name, and the namespace (-n)`);
}

export async function mustGet<T extends KubeObject>(client: KubeClient, kind: Kind<T>, ref: ObjectRef): Promise<T> {
  const object = await client.get(kind, ref);
  if (!object) throw noSuch(kind, ref);
  return object;
}

/**
 * Reads the Leases of these objects' shards, and returns a function that says what is wrong if an object's shard has
 * no worker. Someone who may not read Leases is told nothing.
 */
export async function findUnserved(
  client: KubeClient,
  objects: readonly KubeObject[],
): Promise<(object: KubeObject) => string | undefined> {
  const shardOf = ({ metadata }: KubeObject) => metadata.labels?.[LABEL.shard] ?? '';
  const problemOf = async (shard: string): Promise<string | undefined> => {
    if (shard && !SHARD_PATTERN.test(shard))
      return `no worker can serve shard "${shard}"; use lower-case letters, digits, dots and dashes`;
    try {
      if (isHeld(await client.get(LEASE, { namespace: systemNamespace(), name: shardLeaseName(shard) })))
        return undefined;
    } catch (error) {
      if (hasCode(error, 403)) return undefined;
      throw error;
    }
    return shard
      ? `shard ${shard} has no worker; run: fairlead worker --shard ${shard}`
      : 'the default shard has no worker; run: fairlead worker';
  };
  const shards = [...new Set(objects.map(shardOf))];
  const problems = new Map(await Promise.all(shards.map(async (shard) => [shard, await problemOf(shard)] as const)));
  return (object) => problems.get(shardOf(object));
}
