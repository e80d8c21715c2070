import type { BundleDeployment } from '../api/bundle-deployment.js';
import type { BundleResource } from '../api/bundle.js';
import { SECRET } from '../api/core.js';
import { contentManifest, deploymentID } from '../api/hashes.js';
import { silentLog } from '../api/log.js';
import type { Manifest } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { deploy } from './deploy/deploy.js';
import type { Hub } from './hub.js';
import { Monitor } from './monitor.js';
import { removeObjects } from './objects/remove.js';
import { parseManifest } from './release/manifest.js';
import { decodeRelease } from './release/record.js';
import { Site } from './site.js';
import { jobOn } from './uninstall.js';

export interface OneDeployment {
  readonly client: KubeClient;
  /** With its values inline. `dependsOn` and `downstreamResources` need a hub, and are passed over. */
  readonly deployment: BundleDeployment;
  readonly resources: readonly BundleResource[];
  /** Where the service account to deploy as lives; empty for none. */
  readonly agentNamespace: string;
  readonly signal?: AbortSignal;
}

/** Deploys and prunes one BundleDeployment with no hub, and watches nothing afterwards. */
export async function deployOnce({ client, resources, agentNamespace, ...given }: OneDeployment) {
  const { metadata, spec } = given.deployment;
  const options = { ...spec?.options, downstreamResources: undefined };
  const deployment = {
    metadata,
    spec: { deploymentID: deploymentID(contentManifest(resources).name, options), options },
  };
  const placement = { agentNamespace, identity: 'none' };
  const hub: Hub = {
    client,
    resources,
    // With no hub to ask, any other bundle may be alive.
    deployment: (ref) => ({ metadata: ref }),
    deploymentsIn: () => [deployment],
    placementOf: () => placement,
    windowOpen: () => true,
    clusterStands: () => Promise.resolve(true),
  };
  const stopped = new AbortController();
  const signal = AbortSignal.any([stopped.signal, ...(given.signal ? [given.signal] : [])]);
  const site = new Site({ client, discovery: new Discovery(client) }, { signal, log: silentLog });
  try {
    const pass = { site, hub, deployment, placement, signal };
    const { release } = await deploy(pass, new Map());
    const monitor = await Monitor.open(site, release, () => undefined);
    await removeObjects(await jobOn(pass, release), monitor.extras());
    const secret = await client.get(SECRET, release.secret, { signal });
    const hooks: readonly Manifest[] = ((secret && decodeRelease(secret).hooks) ?? []).flatMap(
      ({ manifest = '' }) => parseManifest(manifest).objects,
    );
    return { objects: release.manifest.objects, hooks };
  } finally {
    stopped.abort();
  }
}
