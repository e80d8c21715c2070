import { BUNDLE, type Bundle, type BundleSpec } from '../../api/bundle.js';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { sha256 } from '../../api/digest.js';
import { goJson } from '../../api/go-json.js';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import { agentBundleName } from '../../api/names.js';
import { ownerReference } from '../../api/object.js';
import { toYamlStream } from '../../api/yaml-writer.js';
import { agentManifest } from './manifest.js';
import { agentImage, agentNamespaceOf, type AgentSettings } from './settings.js';

const SET_ID = 'fleet-manage-agent';

/** Whether a Bundle says that it is an agent's, ours or Fleet's. Anyone can say so, and it earns no rights. */
export function isMarkedAsAgentBundle({ metadata }: Bundle): boolean {
  return metadata.annotations?.[ANNOTATION.setId] === SET_ID;
}

/** The Bundle through which a Cluster's agent upgrades itself. Undefined until our agent's image is set. */
export function agentBundle(cluster: Cluster, settings: AgentSettings): Bundle | undefined {
  const image = agentImage(cluster, settings);
  if (!image) return undefined;
  const { namespace, name } = cluster.metadata;
  const content = toYamlStream(agentManifest(cluster, settings, image), { sortKeys: true });
  const managed = { matchExpressions: [{ key: LABEL.nonManagedAgent, operator: 'DoesNotExist' }] };
  return {
    apiVersion: BUNDLE.apiVersion,
    kind: BUNDLE.kind,
    metadata: {
      namespace,
      name: agentBundleName(name),
      annotations: { [ANNOTATION.setId]: SET_ID },
      ownerReferences: [ownerReference(CLUSTER, cluster)],
    },
    spec: {
      defaultNamespace: agentNamespaceOf(cluster, settings),
      helm: { takeOwnership: true },
      resources: [{ name: 'agent.yaml', content }],
      targets: [{ clusterName: name, clusterSelector: managed }],
    },
  };
}

/** Leaves out the pause, which is the operator's, and the one field that the API server fills in. */
export function agentSpecDigest({ paused, targetCustomizationMode, ...spec }: BundleSpec = {}): string {
  return sha256(goJson(spec));
}

export const sameAgentSpec = (a?: BundleSpec, b?: BundleSpec): boolean => agentSpecDigest(a) === agentSpecDigest(b);
