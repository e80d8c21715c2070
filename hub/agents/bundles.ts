import { BUNDLE, type Bundle } from '../../api/bundle.js';
import type { Cluster } from '../../api/cluster.js';
import { InputError } from '../../api/errors.js';
import { AGENT_BUNDLE_PREFIX, agentBundleName } from '../../api/names.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { update } from '../../kube/update.js';
import { agentBundle, agentSpecDigest, isMarkedAsAgentBundle, sameAgentSpec } from '../../planning/agent/bundle.js';
import type { Hub } from '../hub.js';
import { settingsOf } from './settings.js';

/** By Bundle, digests of the specs that we last wanted. A pass can still see one of them after its Cluster has changed. */
const lately = new Map<string, string[]>();
const REMEMBERED_SPECS = 3;

function remember({ metadata, spec }: Bundle): void {
  const digests = new Set([agentSpecDigest(spec), ...(lately.get(keyOf(metadata)) ?? [])]);
  lately.set(keyOf(metadata), [...digests].slice(0, REMEMBERED_SPECS));
}

const bundleOf = (hub: Hub, { namespace, name }: ObjectRef) =>
  hub.bundles.get({ namespace, name: agentBundleName(name) });

/** The Cluster that a Bundle is named for and targets, if it is shaped like an agent Bundle. */
export function agentClusterRef({ metadata: { namespace, name: bundle }, spec }: Bundle): ObjectRef | undefined {
  const name = bundle.startsWith(AGENT_BUNDLE_PREFIX) && spec?.targets?.[0]?.clusterName;
  return name && agentBundleName(name) === bundle ? { namespace, name } : undefined;
}

/** A tenant can copy any name, label or owner, so a Bundle counts as ours only if it holds just what we would write. */
export function isOurAgentBundle(hub: Hub, bundle: Bundle): boolean {
  if (lately.get(keyOf(bundle.metadata))?.includes(agentSpecDigest(bundle.spec))) return true;
  const ref = agentClusterRef(bundle);
  const cluster = ref && hub.clusters.get(ref);
  try {
    const wanted = cluster && agentBundle(cluster, settingsOf(hub));
    return !!wanted && sameAgentSpec(wanted.spec, bundle.spec);
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/** Until our image is set, a Bundle that Fleet made stays as it is. */
export async function ensureAgentBundle(hub: Hub, cluster: Cluster): Promise<void> {
  const { client, signal } = hub;
  const settings = settingsOf(hub);
  const wanted = settings.manageAgent === false ? undefined : agentBundle(cluster, settings);
  const existing = bundleOf(hub, cluster.metadata);
  if (!wanted || existing?.metadata.deletionTimestamp) return;
  remember(wanted);
  if (!existing) return void (await client.create(BUNDLE, wanted, { signal }));
  if (!isMarkedAsAgentBundle(existing))
    throw new InputError(`Bundle ${keyOf(existing.metadata)} has the name that the agent's Bundle needs; rename it`);
  const { ownerReferences } = wanted.metadata;
  const edit = (current: Bundle): Bundle => ({
    ...current,
    metadata: { ...current.metadata, ownerReferences },
    spec: sameAgentSpec(current.spec, wanted.spec) ? current.spec : { ...wanted.spec, paused: current.spec?.paused },
  });
  await update(client, BUNDLE, existing, edit, { signal });
}

/** Nothing is uninstalled by this: no agent removes its own deployment. */
export async function removeAgentBundle(hub: Hub, cluster: ObjectRef): Promise<void> {
  const bundle = bundleOf(hub, cluster);
  if (bundle) lately.delete(keyOf(bundle.metadata));
  if (bundle && isMarkedAsAgentBundle(bundle) && !bundle.metadata.deletionTimestamp)
    await hub.client.delete(BUNDLE, bundle.metadata, { uid: bundle.metadata.uid, signal: hub.signal });
}
