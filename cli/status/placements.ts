import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { byName } from '../../api/order.js';
import { deploymentSelector } from '../../hub/bundle/live-reads.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';

export interface Placement {
  readonly cluster: string;
  readonly revision?: string;
  readonly commit?: string;
}

/** The revision and commit that each cluster was last promoted to. Empty for someone who may only read their own workspace. */
export async function readPlacements(client: KubeClient, bundle: Bundle): Promise<Placement[]> {
  const deployments = await client
    .list(BUNDLE_DEPLOYMENT, {
      labelSelector: deploymentSelector(bundle),
      metadataOnly: true,
      pageSize: 5000,
      cached: true,
    })
    .catch((error: unknown) => (hasCode(error, 403) ? [] : Promise.reject(error)));
  return deployments
    .map(({ metadata: { labels = {}, annotations = {} } }) => ({
      metadata: { name: `${labels[LABEL.clusterNamespace]}/${labels[LABEL.cluster]}` },
      revision: annotations[ANNOTATION.revision],
      commit: labels[LABEL.commit],
    }))
    .sort(byName)
    .map(({ metadata, ...rest }) => ({ cluster: metadata.name, ...rest }));
}
