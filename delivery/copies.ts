import type { BundleDeployment } from '../api/bundle-deployment.js';
import { CONFIG_MAP, SECRET } from '../api/core.js';
import { InputError } from '../api/errors.js';
import { LABEL } from '../api/keys.js';
import type { Kind, Manifest } from '../api/object.js';
import { sameJson } from '../kube/update.js';
import { Blocked } from './blocked.js';
import { wantedRelease, type Job } from './job.js';
import { describeObject, objectKey, type ObjectId } from './objects/identity.js';
import { placesOf } from './objects/slots.js';
import { forEachPlace } from './objects/stages.js';
import { liveBeside } from './siblings.js';

const kindNamed = (kind = '') =>
  [SECRET, CONFIG_MAP].find((known) => known.kind.toLowerCase() === kind.toLowerCase()) as Kind<Manifest> | undefined;

/** Where a deployment's `downstreamResources` go on the cluster. */
export function copyIds(deployment: BundleDeployment): ObjectId[] {
  const { namespace } = wantedRelease(deployment);
  return (deployment.spec?.options?.downstreamResources ?? []).map(({ kind = '', name = '' }) => {
    return { apiVersion: 'v1', kind: kindNamed(kind)?.kind ?? kind, namespace, name };
  });
}

/** The copies to make, from those that the hub keeps beside the BundleDeployment. */
export function readCopies({ hub, deployment, signal }: Job): Promise<Manifest[]> {
  const read = async ({ namespace, name, ...id }: ObjectId): Promise<Manifest> => {
    const kind = kindNamed(id.kind);
    if (!kind) throw new InputError(`downstreamResources: ${id.kind} ${name} is neither a Secret nor a ConfigMap`);
    const source = await hub.client.get(kind, { namespace: deployment.metadata.namespace, name }, { signal });
    if (!source) throw new Blocked(`waiting for the hub's copy of ${id.kind} ${name}`, { reason: 'Waiting' });
    const { type, data, binaryData } = source;
    const labels = { [LABEL.bundleDeployment]: deployment.metadata.name };
    return { ...id, metadata: { namespace, name, labels }, type, data, binaryData };
  };
  return Promise.all(copyIds(deployment).map(read));
}

export async function writeCopies({ site, actor, options, signal }: Job, copies: readonly Manifest[]): Promise<void> {
  const places = await placesOf(
    site.discovery,
    copies.map((copy) => ({ ...copy, ...copy.metadata })),
  );
  const slots = places.map((place, index) => ({ ...place, object: copies[index]! }));
  await forEachPlace(slots, async ({ served, object, ...id }) => {
    const live = await actor.client.get(served!, id, { signal });
    if (!live) return actor.client.create(served!, object, { metadataOnly: true, signal });
    const labels = live.metadata.labels ?? {};
    if (!labels[LABEL.bundleDeployment] && !options.helm?.takeOwnership) {
      const remedy = 'delete it, or set helm.takeOwnership to overwrite it';
      throw new Blocked(`downstreamResources: ${describeObject(id)} already exists; ${remedy}`, { reason: 'Conflict' });
    }
    const metadata = { ...live.metadata, labels: { ...object.metadata.labels, ...labels } };
    const wanted = { ...live, ...object, metadata };
    return sameJson(wanted, live) ? undefined : actor.client.replace(served!, wanted, { metadataOnly: true, signal });
  });
}

/** Bundles in one namespace may share a copy, so the last to need it removes it. */
export async function removeCopies(
  { site, hub, actor, deployment, signal }: Job,
  ids: readonly ObjectId[],
): Promise<void> {
  if (ids.length === 0) return;
  const users = liveBeside(hub, deployment);
  const needed = new Set(users.flatMap(copyIds).map(objectKey));
  const unneeded = ids.filter((id) => kindNamed(id.kind) && !needed.has(objectKey(id)));
  await forEachPlace(await placesOf(site.discovery, unneeded), async ({ served, ...id }) => {
    const { uid, labels } = (await actor.client.get(served!, id, { metadataOnly: true, signal }))?.metadata ?? {};
    if (labels?.[LABEL.bundleDeployment]) await actor.client.delete(served!, id, { uid, signal });
  });
}
