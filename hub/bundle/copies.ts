import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle, BundleSpec } from '../../api/bundle.js';
import { CONFIG_MAP, SECRET, type ConfigMap, type Secret } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { goJson } from '../../api/go-json.js';
import { FAIRLEAD_PREFIX, FLEET_PREFIX } from '../../api/keys.js';
import { ownerReference } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import type { Hub } from '../hub.js';

/** On a BundleDeployment: a hash of the `downstreamResources` as they were last copied beside it. */
export const COPIES_ANNOTATION = 'fairlead.dev/copies';

type Source =
  | { readonly problem: string }
  | { readonly object: Secret & ConfigMap; readonly secret: boolean; readonly hash: string };

/** The Secrets and ConfigMaps that a Bundle's `downstreamResources` name, by `sourceKey`. */
export type Sources = ReadonlyMap<string, Source>;

export const sourceKey = ({ kind = '', name = '' }: { kind?: string; name?: string }): string =>
  `${kind.toLowerCase()}/${name}`;

export async function readSources(hub: Hub, bundle: Bundle, specs: readonly BundleSpec[]): Promise<Sources> {
  const named = specs
    .flatMap((spec) => [spec, ...(spec.targets ?? [])])
    .flatMap((options) => options.downstreamResources ?? []);
  const unique = [...new Map(named.map((entry) => [sourceKey(entry), entry]))];
  return new Map(
    await Promise.all(unique.map(async ([key, entry]) => [key, await readSource(hub, bundle, entry)] as const)),
  );
}

async function readSource(hub: Hub, bundle: Bundle, { kind = '', name = '' }): Promise<Source> {
  const { namespace } = bundle.metadata;
  const refuse = (why: string) => ({ problem: `downstreamResources: ${kind} ${namespace}/${name} ${why}` });
  const secret = kind.toLowerCase() === 'secret';
  if (!secret && kind.toLowerCase() !== 'configmap') return refuse('is neither a Secret nor a ConfigMap');
  if (secret && name === bundle.metadata.name)
    return refuse("has the Bundle's name, which its Helm values need; rename it");
  const object: (Secret & ConfigMap) | undefined = await (secret ? hub.secrets : hub.configMaps).get({
    namespace,
    name,
  });
  if (!object) return refuse('does not exist; create it');
  if (secret && isHubCredential(hub, object))
    return refuse("is one of the hub's own credentials, and is never copied out");
  const { type, data, binaryData } = object;
  // The UID salts the hash, which people who cannot read the Secret may see.
  return { object, secret, hash: sha256(goJson([bundle.metadata.uid, type, data, binaryData])) };
}

function isHubCredential(hub: Hub, { type = '', metadata }: Secret): boolean {
  const reserved = [FLEET_PREFIX, FAIRLEAD_PREFIX, 'kubernetes.io/service-account-token'].some((prefix) =>
    type.startsWith(prefix),
  );
  return (
    reserved ||
    hub.clusters
      .list()
      .some(
        ({ spec, metadata: { namespace } }) =>
          spec?.kubeConfigSecret === metadata.name &&
          (spec.kubeConfigSecretNamespace || namespace) === metadata.namespace,
      )
  );
}

export function copyProblem(options: DeploymentOptions, sources: Sources): string | undefined {
  for (const entry of options.downstreamResources ?? []) {
    const source = sources.get(sourceKey(entry));
    if (source && 'problem' in source) return source.problem;
  }
  return undefined;
}

/** Undefined when there is nothing to copy, or a source is not to be had and the copies must stay as they are. */
export function copiesHash(options: DeploymentOptions | undefined, sources: Sources): string | undefined {
  const hashes = (options?.downstreamResources ?? []).map((entry) => {
    const source = sources.get(sourceKey(entry));
    return source && 'hash' in source ? source.hash : undefined;
  });
  return hashes.length > 0 && !hashes.includes(undefined) ? sha256(hashes.join()).slice(0, 16) : undefined;
}

/** Each Bundle applies under its own field manager, so a copy that several share has them all as owners. */
export async function writeCopies(
  hub: Hub,
  owner: BundleDeployment,
  sources: Sources,
  signal: AbortSignal,
): Promise<void> {
  const { namespace, name: ownerName } = owner.metadata;
  const ownerReferences = [{ ...ownerReference(BUNDLE_DEPLOYMENT, owner), controller: undefined }];
  for (const entry of owner.spec?.options?.downstreamResources ?? []) {
    const source = sources.get(sourceKey(entry));
    if (!source || 'problem' in source) continue;
    const {
      metadata: { name },
      type,
      data,
      binaryData,
    } = source.object;
    const copy = { metadata: { namespace, name, ownerReferences }, type, data, binaryData };
    const options = { fieldManager: `fairlead-${ownerName}`, force: true, metadataOnly: true, signal };
    await hub.client.apply(source.secret ? SECRET : CONFIG_MAP, copy, options);
  }
}
