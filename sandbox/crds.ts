import type { Condition } from '../api/conditions.js';
import { CRD } from '../api/core.js';
import type { Manifest } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import type { ApiServer } from './api-server.js';

interface Crd extends Manifest {
  spec: { group: string; names: { plural: string }; versions: { name: string }[] };
  status: { conditions: Condition[] };
}

/** For 5 s after a CRD is established, the API server holds each create of its kind for 2 s, so that peers can catch up. */
async function skipSettlingTime(client: KubeClient, name: string): Promise<void> {
  const { metadata, status } = (await client.get(CRD, { name })) as Crd;
  const lastTransitionTime = new Date(Date.now() - 60_000).toISOString();
  const conditions = status.conditions.map((condition) => ({ ...condition, lastTransitionTime }));
  const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { conditions } };
  await client.patch(CRD, { name }, patch, { subresource: 'status', metadataOnly: true });
}

/** Returns when the new kinds are served. */
export async function installCrds(api: ApiServer, client: KubeClient, crds: readonly Manifest[]): Promise<void> {
  const install = async (crd: Manifest) => {
    const { group, versions, names } = (crd as Crd).spec;
    await client.apply(CRD, crd, { metadataOnly: true, force: true });
    await api.process().until(async () => {
      await api.read(`/apis/${group}/${versions[0]?.name}/${names.plural}`);
      await skipSettlingTime(client, crd.metadata.name);
      return true;
    });
  };
  await Promise.all(crds.map(install));
}
