import { gzipSync } from 'node:zlib';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CONTENT } from '../../api/content.js';
import { SECRET, secretData } from '../../api/core.js';
import { contentManifest, deploymentID } from '../../api/hashes.js';
import { FINALIZER, LABEL } from '../../api/keys.js';
import { defineKind } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { inParallel, namespaceOf, selectedBy, type ClusterInput } from '../hub.js';
import { APP_NAMESPACE, WORKSPACE, type App } from '../inputs.js';
import { appliedStatus } from '../stand-in-agents.js';

const BRIEFLY = { metadataOnly: true, force: true };

export interface RealCluster extends ClusterInput {
  readonly client: KubeClient;
}

/**
 * The write floor: the requests without which the result would not be there, with no reads, no watches and no thought.
 * It also fills a hub quickly, with what Fleet would have written.
 */
export class Floor {
  readonly #stored = new Set<string>();

  constructor(
    private readonly hub: KubeClient,
    private readonly finalizers: string[] = [],
  ) {}

  static forFleet(hub: KubeClient): Floor {
    return new Floor(hub, [FINALIZER.bundleDeployment]);
  }

  /** One Content per app, and one BundleDeployment for each of its clusters. */
  async publish(apps: readonly App[], clusters: readonly ClusterInput[], andThen?: AfterWrite): Promise<void> {
    const planned = await inParallel(apps, (app) => this.#plan(app));
    const work = planned.flatMap(({ app, ...plan }) =>
      selectedBy(app, clusters).map((cluster) => ({ app, cluster, ...plan })),
    );
    await inParallel(work, async ({ app, cluster, spec, content }) => {
      const { name } = app.bundle.metadata;
      const labels = {
        [LABEL.bundleName]: name,
        [LABEL.bundleNamespace]: WORKSPACE,
        [LABEL.cluster]: cluster.name,
        [LABEL.clusterNamespace]: WORKSPACE,
        [LABEL.contentName]: content,
        [LABEL.managed]: 'true',
      };
      const metadata = { namespace: namespaceOf(cluster), name, labels, finalizers: this.finalizers };
      const deployment = { metadata, spec };
      if (app.revision === 'r0') await this.hub.create(BUNDLE_DEPLOYMENT, deployment, { metadataOnly: true });
      else await this.hub.patch(BUNDLE_DEPLOYMENT, metadata, deployment, { metadataOnly: true });
      await andThen?.(deployment, app, cluster);
    });
  }

  readonly markApplied = async (deployment: BundleDeployment): Promise<void> => {
    const patch = { status: appliedStatus(deployment) };
    await this.hub.patch(BUNDLE_DEPLOYMENT, deployment.metadata, patch, { subresource: 'status', metadataOnly: true });
  };

  /** Also each release record, each object that is new or changed, and one status per BundleDeployment and Bundle. */
  async deploy(apps: readonly App[], clusters: readonly RealCluster[]): Promise<void> {
    await this.publish(apps, clusters, async (deployment, app, cluster) => {
      await install(app, (cluster as RealCluster).client);
      await this.markApplied(deployment);
    });
    await inParallel(apps, (app) => {
      const ready = selectedBy(app, clusters).length;
      const status = { observedGeneration: Number(app.revision.slice(1)) + 1, summary: { ready, desiredReady: ready } };
      return this.hub.patch(BUNDLE, app.bundle.metadata, { status }, { subresource: 'status', metadataOnly: true });
    });
  }

  async #plan(app: App) {
    const { resources, defaultNamespace, helm = {} } = app.bundle.spec;
    const { name, bytes, sha256sum } = contentManifest(resources);
    if (!this.#stored.has(name)) {
      this.#stored.add(name);
      const content = gzipSync(bytes).toString('base64');
      await this.hub.create(CONTENT, { metadata: { name }, content, sha256sum }, { metadataOnly: true });
    }
    const options = { defaultNamespace, helm };
    const id = deploymentID(name, options);
    return { app, content: name, spec: { deploymentID: id, options, stagedDeploymentID: id, stagedOptions: options } };
  }
}

type AfterWrite = (deployment: BundleDeployment, app: App, cluster: ClusterInput) => Promise<void>;

async function install({ bundle, objects, revision }: App, client: KubeClient): Promise<void> {
  const metadata = { namespace: APP_NAMESPACE, name: `release.${bundle.metadata.name}.${revision}` };
  const release = gzipSync(JSON.stringify(objects)).toString('base64');
  await client.create(SECRET, { metadata, data: secretData({ release }) }, { metadataOnly: true });
  const changed = objects.filter((object) => revision === 'r0' || JSON.stringify(object).includes(`${revision}"`));
  await inParallel(changed, (object) => {
    const kind = defineKind(object.apiVersion, object.kind, `${object.kind.toLowerCase()}s`);
    return client.apply(kind, { ...object, metadata: { ...object.metadata, namespace: APP_NAMESPACE } }, BRIEFLY);
  });
}
