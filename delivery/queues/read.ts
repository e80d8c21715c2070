import pLimit from 'p-limit';
import { NAMESPACE } from '../../api/core.js';
import { DRA_GROUP, NODE, resourceSliceKind } from '../../api/hardware.js';
import { KUEUE_API_VERSION, KUEUE_GROUP, QUEUE_KINDS, WORKLOAD } from '../../api/kueue.js';
import type { KubeClient } from '../../kube/client.js';
import type { Discovery } from '../../kube/discovery.js';
import type { Problem } from '../../planning/policy/apply.js';
import { Census, type Capacity } from '../../planning/policy/capacity.js';
import { countWorkload, type Usage } from '../../planning/policy/cleanup.js';
import type { Intent } from '../../planning/policy/intent.js';
import { idOf, idOfObject, type Snapshot } from '../../planning/policy/snapshot.js';
import type { Vault } from './vault.js';

// Every read here is live and complete, or throws.

export interface Reader {
  readonly client: KubeClient;
  readonly discovery: Discovery;
  readonly signal: AbortSignal;
}

/** What keeps the cluster's Kueue from being used, if anything. `empty` means that it can hold no queue at all. */
export async function checkKueue({ discovery }: Reader): Promise<(Problem & { empty: boolean }) | undefined> {
  const served = await discovery.kindsOf(KUEUE_API_VERSION);
  const missing = [...Object.values(QUEUE_KINDS), WORKLOAD].filter(({ kind }) => !served.has(kind));
  if (missing.length === 0) return undefined;
  if (served.size > 0) {
    const message = `Kueue is only partly installed: the cluster lacks ${missing.map(({ plural }) => plural).join(', ')}`;
    return { state: 'NoKueue', message, empty: Object.keys(QUEUE_KINDS).every((kind) => !served.has(kind)) };
  }
  const versions = await discovery.versionsOf(KUEUE_GROUP);
  if (versions.length === 0) return { state: 'NoKueue', message: 'Kueue is not installed; install it', empty: true };
  const message = `Kueue serves ${versions.join(', ')}; upgrade it to v0.15 or later, for ${KUEUE_API_VERSION}`;
  return { state: 'KueueTooOld', message, empty: false };
}

export async function readCapacity({ client, discovery, signal }: Reader, intent: Intent): Promise<Capacity> {
  const census = new Census(intent);
  if (!census.needed) return census.result();
  if (intent.dra) {
    const [version] = await discovery.versionsOf(DRA_GROUP);
    if (!version)
      throw new Error(`the cluster does not serve ${DRA_GROUP}; enable DRA, or use resourceRegistration dp`);
    for await (const { items } of client.pages(resourceSliceKind(version), { signal })) {
      for (const slice of items) census.addSlice(slice);
    }
  }
  for await (const { items } of client.pages(NODE, { signal })) {
    for (const node of items) census.addNode(node);
  }
  return census.result();
}

export async function readSnapshot({ client, signal }: Reader, intent: Intent, vault: Vault): Promise<Snapshot> {
  const lists = Promise.all(Object.values(QUEUE_KINDS).map((kind) => client.list(kind, { signal })));
  const [found] = await Promise.all([lists, vault.load()]);
  const objects = new Map(found.flat().map((object) => [idOfObject(object), object]));

  const copies = [...vault.saved.values()].map(({ metadata }) => metadata);
  const absent = [...intent.queues.flatMap(({ localQueues }) => localQueues), ...copies].filter(
    (ref) => !objects.has(idOf('LocalQueue', ref)),
  );
  const closedNamespaces = new Set<string>();
  await pLimit(8).map(new Set(absent.map(({ namespace = '' }) => namespace)), async (name) => {
    const namespace = await client.get(NAMESPACE, { name }, { signal, metadataOnly: true });
    if (!namespace || namespace.metadata.deletionTimestamp) closedNamespaces.add(name);
  });
  return { objects, saved: vault.saved, closedNamespaces };
}

export async function readUsage({ client, signal }: Reader): Promise<Usage> {
  const usage: Usage = new Map();
  for await (const { items } of client.pages(WORKLOAD, { signal })) {
    for (const workload of items) countWorkload(usage, workload);
  }
  return usage;
}
