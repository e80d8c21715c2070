import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { BundleResource } from '../../api/bundle.js';
import { CONTENT } from '../../api/content.js';
import { SECRET, secretText } from '../../api/core.js';
import { contentNameOf } from '../../api/hashes.js';
import { SECRET_KEY, SECRET_TYPE } from '../../api/keys.js';
import type { DeploymentOptions } from '../../api/options.js';
import { resourcesOfContent } from '../../bundles/resources.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';

/** What one cluster runs, or would run. */
export interface Version {
  /** The deployment ID. */
  readonly id: string;
  readonly resources: readonly BundleResource[];
  /** Without Helm values. */
  readonly options: DeploymentOptions;
  /** As JSON; empty when there are none. */
  readonly values: string;
  /** Why it cannot be rendered. */
  readonly unknown?: string;
}

/** Reads Content objects, each once. Undefined for one that is gone. */
export type ContentReader = (name: string) => Promise<readonly BundleResource[] | undefined>;

export function contentReader(client: KubeClient): ContentReader {
  const read = new Map<string, ReturnType<ContentReader>>();
  return (name) => {
    if (!name) return Promise.resolve(undefined);
    const resources =
      read.get(name) ?? client.get(CONTENT, { name }).then((found) => found && resourcesOfContent(found.content ?? ''));
    read.set(name, resources);
    return resources;
  };
}

/** What was last promoted to each of one Bundle's BundleDeployments. */
export async function deployedVersions(
  client: KubeClient,
  contentOf: ContentReader,
  deployments: readonly BundleDeployment[],
): Promise<Map<BundleDeployment, Version>> {
  const withValues = deployments.find(({ spec }) => spec?.valuesHash);
  const valuesIn = withValues ? await readValues(client, withValues.metadata.name) : undefined;
  const versions = new Map<BundleDeployment, Version>();
  for (const deployment of deployments) {
    const { deploymentID: id, options: stored = {}, valuesHash } = deployment.spec ?? {};
    if (!id) continue;
    const resources = await contentOf(contentNameOf(id));
    // Fleet leaves the values of a hand-written Bundle inline.
    const { values: inline, ...helm } = stored.helm ?? {};
    const values = valuesHash ? valuesIn?.get(deployment.metadata.namespace) : inline ? JSON.stringify(inline) : '';
    const unknown = !resources
      ? 'its Content is gone'
      : values === undefined
        ? 'its values Secret cannot be read'
        : undefined;
    versions.set(deployment, {
      id,
      resources: resources ?? [],
      options: { ...stored, helm },
      values: values ?? '',
      unknown,
    });
  }
  return versions;
}

/** By cluster namespace, in one request. Someone who may not read Secrets still gets the rest of the plan. */
async function readValues(client: KubeClient, name: string): Promise<Map<string | undefined, string | undefined>> {
  const fieldSelector = `metadata.name=${name},type=${SECRET_TYPE.deploymentOptions}`;
  const secrets = await client.list(SECRET, { fieldSelector, pageSize: 2000 }).catch((error: unknown) => {
    if (hasCode(error, 403)) return [];
    throw error;
  });
  return new Map(secrets.map((secret) => [secret.metadata.namespace, secretText(secret, SECRET_KEY.liveValues)]));
}
