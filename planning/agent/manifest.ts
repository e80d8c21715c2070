import { AGENT_NAME } from '../../api/agent.js';
import type { Cluster, ClusterSpec } from '../../api/cluster.js';
import { SERVICE_ACCOUNT } from '../../api/core.js';
import { formatDuration } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import { LABEL } from '../../api/keys.js';
import { concatName } from '../../api/names.js';
import type { Manifest } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import { grant, manifestOf } from './rbac.js';
import { agentNamespaceOf, type AgentSettings } from './settings.js';
import { sortedTolerations, withSortedLists } from './unordered.js';

const PRIORITY_CLASS = 'fleet-agent-priority-class';
/** A Deployment's selector cannot change, so it must be the one that Fleet's agent has. */
const POD_LABELS = { app: AGENT_NAME };

const FIXED_TOLERATIONS = [
  { key: 'node.cloudprovider.kubernetes.io/uninitialized', operator: 'Equal', value: 'true', effect: 'NoSchedule' },
  { key: 'cattle.io/os', operator: 'Equal', value: 'linux', effect: 'NoSchedule' },
];

const DEFAULT_AFFINITY = {
  nodeAffinity: {
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 1, preference: { matchExpressions: [{ key: LABEL.agent, operator: 'In', values: ['true'] }] } },
    ],
  },
};

export function pullSecretNames({ spec }: Cluster, settings: AgentSettings): string[] {
  const names = (spec?.agentPullSecrets ?? settings.imagePullSecrets ?? []).flatMap(({ name }) => name || []);
  return [...new Set(names)].sort(compareBytes);
}

function podSpec(cluster: Cluster, settings: AgentSettings, image: string): object {
  const { spec = {} } = cluster;
  const pullSecrets = pullSecretNames(cluster, settings).map((name) => ({ name }));
  const own = [
    { name: 'NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
    { name: 'CHECKIN_INTERVAL', value: formatDuration(settings.checkinIntervalMs) },
  ];
  // Variables keep their order, since one can refer to an earlier one. Apply refuses a name that comes twice.
  const env = new Map([...own, ...(spec.agentEnvVars ?? [])].map((variable) => [variable.name, variable]));
  const container = {
    name: AGENT_NAME,
    image,
    imagePullPolicy: settings.agentImagePullPolicy || undefined,
    // The image's own entry point, spelt out so that it displaces the command of Fleet's agent.
    command: ['tini', '--', 'fairlead', 'agent'],
    env: [...env.values()],
    resources: withSortedLists(spec.agentResources),
    volumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
  return {
    serviceAccountName: AGENT_NAME,
    containers: [container],
    volumes: [{ name: 'tmp', emptyDir: {} }],
    imagePullSecrets: pullSecrets.length > 0 ? pullSecrets : undefined,
    priorityClassName: spec.agentSchedulingCustomization?.priorityClass && PRIORITY_CLASS,
    hostNetwork: spec.hostNetwork || undefined,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    affinity: withSortedLists(spec.agentAffinity ?? DEFAULT_AFFINITY),
    tolerations: [...FIXED_TOLERATIONS, ...sortedTolerations(spec.agentTolerations)],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 1000,
      runAsGroup: 1000,
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}

function schedulingObjects(namespace: string, settings: ClusterSpec['agentSchedulingCustomization'] = {}): Manifest[] {
  const { priorityClass, podDisruptionBudget } = settings;
  const objects: Manifest[] = [];
  if (priorityClass) {
    const kind = { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass' };
    objects.push(manifestOf(kind, { name: PRIORITY_CLASS }, { value: 0, ...priorityClass }));
  }
  if (podDisruptionBudget) {
    const limits = Object.entries(podDisruptionBudget).filter(([, value]) => value && value !== '0');
    if (limits.length > 1)
      throw new InputError(
        'spec.agentSchedulingCustomization.podDisruptionBudget: set minAvailable or maxUnavailable, not both',
      );
    const [field, value = '0'] = limits[0] ?? [
      podDisruptionBudget.minAvailable && !podDisruptionBudget.maxUnavailable ? 'minAvailable' : 'maxUnavailable',
    ];
    const spec = { selector: { matchLabels: POD_LABELS }, [field]: /^\d+$/.test(value) ? Number(value) : value };
    const kind = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' };
    objects.push(manifestOf(kind, { namespace, name: 'fleet-agent-pod-disruption-budget' }, { spec }));
  }
  return objects;
}

/** What runs the agent on a cluster. The objects have Fleet's names, so that either agent can replace the other. */
export function agentManifest(cluster: Cluster, settings: AgentSettings, image: string): Manifest[] {
  const namespace = agentNamespaceOf(cluster, settings);
  const agent = { namespace, name: AGENT_NAME };
  const everything = [
    { apiGroups: ['*'], resources: ['*'], verbs: ['*'] },
    { nonResourceURLs: ['*'], verbs: ['*'] },
  ];
  const deployment = {
    replicas: 1,
    // The old pod stays until the new one has shown that it keeps running: only an agent can repair an agent.
    minReadySeconds: 15,
    selector: { matchLabels: POD_LABELS },
    template: { metadata: { labels: POD_LABELS }, spec: podSpec(cluster, settings, image) },
  };
  const network = { podSelector: {}, policyTypes: ['Ingress', 'Egress'], ingress: [{}], egress: [{}] };
  return [
    ...grant(
      { name: concatName(namespace, AGENT_NAME, 'role') },
      everything,
      agent,
      concatName(namespace, AGENT_NAME, 'role', 'binding'),
    ),
    manifestOf(SERVICE_ACCOUNT, agent),
    manifestOf(SERVICE_ACCOUNT, { namespace, name: 'default' }, { automountServiceAccountToken: false }),
    ...schedulingObjects(namespace, cluster.spec?.agentSchedulingCustomization),
    manifestOf({ apiVersion: 'apps/v1', kind: 'Deployment' }, agent, { spec: deployment }),
    manifestOf(
      { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' },
      { namespace, name: 'default-allow-all' },
      { spec: network },
    ),
  ];
}
