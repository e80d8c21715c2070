import type { ClusterConnection } from './site.js';

export interface Capabilities {
  readonly kubeVersion: string;
  /** Both `group/version` and `group/version/Kind`, sorted. */
  readonly apiVersions: string[];
}

interface GroupList {
  readonly items?: readonly {
    readonly metadata?: { readonly name?: string };
    readonly versions?: readonly {
      readonly version: string;
      readonly resources?: readonly { readonly responseKind?: { readonly kind?: string } }[];
    }[];
  }[];
  /** In place of `items`, from a server too old to list everything in one reply. */
  readonly groups?: readonly { readonly versions: readonly { readonly groupVersion: string }[] }[];
}

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

/** What a chart's `.Capabilities` would say. Read afresh each time, since a dependency may just have added a CRD. */
export async function capabilitiesOf(
  { client, discovery }: ClusterConnection,
  signal: AbortSignal,
): Promise<Capabilities> {
  const [{ gitVersion }, { items = [], groups = [] }] = await Promise.all([
    client.request<{ gitVersion: string }>('GET', '/version', { signal }),
    client.request<GroupList>('GET', '/apis', { accept: AGGREGATED, signal }),
  ]);
  const withKinds = (version: string, kinds: string[]) => [version, ...kinds.map((kind) => `${version}/${kind}`)];
  const listed = items.flatMap(({ metadata, versions = [] }) =>
    versions.flatMap(({ version, resources = [] }) =>
      withKinds(
        `${metadata?.name}/${version}`,
        resources.flatMap(({ responseKind }) => responseKind?.kind ?? []),
      ),
    ),
  );
  const unlisted = ['v1', ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  const asked = unlisted.map(async (version) => withKinds(version, [...(await discovery.kindsOf(version)).keys()]));
  return { kubeVersion: gitVersion, apiVersions: [...listed, ...(await Promise.all(asked)).flat()].sort() };
}
