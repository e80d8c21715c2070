import { defineKind, type Kind, type KubeObject } from '../api/object.js';

interface PodSpec {
  containers?: { name: string; image?: string }[];
  initContainers?: { image?: string }[];
  restartPolicy?: string;
}

export interface Workload extends KubeObject {
  spec: PodSpec & { replicas?: number; completions?: number; suspend?: boolean; template?: { spec: PodSpec } };
  status?: { observedGeneration?: number; phase?: string; startTime?: string };
}

/** The status that a kind's controller and the nodes would arrive at, or undefined when there is nothing to write. */
type Outcome = (workload: Workload, works: boolean, now: string) => object | undefined;

const FAILURE = 'sandbox stand-in for nodes: an image has the tag "broken"';

export function hasBrokenImage({ spec }: Workload): boolean {
  const { containers = [], initContainers = [] } = spec.template?.spec ?? spec;
  return [...containers, ...initContainers].some(({ image }) => image?.endsWith(':broken'));
}

const condition = (type: string, holds: boolean, reason: string, now: string, message?: string) => ({
  type,
  status: holds ? 'True' : 'False',
  reason,
  message: message ?? null,
  lastTransitionTime: now,
});

const oncePerGeneration =
  (outcome: (replicas: number, ready: number, workload: Workload, now: string) => object): Outcome =>
  (workload, works, now) => {
    const observedGeneration = workload.metadata.generation;
    if (workload.status?.observedGeneration === observedGeneration) return undefined;
    const replicas = workload.spec.replicas ?? 1;
    return { observedGeneration, ...outcome(replicas, works ? replicas : 0, workload, now) };
  };

const replicaCounts = (replicas: number, ready: number) => ({
  replicas,
  updatedReplicas: replicas,
  readyReplicas: ready,
  availableReplicas: ready,
});

const deployment = oncePerGeneration((replicas, ready, _, now) => ({
  ...replicaCounts(replicas, ready),
  unavailableReplicas: replicas - ready,
  conditions:
    ready === replicas
      ? [
          condition('Available', true, 'MinimumReplicasAvailable', now),
          condition('Progressing', true, 'NewReplicaSetAvailable', now),
        ]
      : [
          condition('Available', false, 'MinimumReplicasUnavailable', now, FAILURE),
          condition('Progressing', false, 'ProgressDeadlineExceeded', now, FAILURE),
        ],
}));

const statefulSet = oncePerGeneration((replicas, ready, { metadata }) => {
  const revision = `${metadata.name}-${metadata.generation}`;
  const revisions = { currentRevision: revision, updateRevision: revision };
  return { ...replicaCounts(replicas, ready), currentReplicas: replicas, ...revisions };
});

const daemonSet = oncePerGeneration((nodes, ready) => ({
  desiredNumberScheduled: nodes,
  currentNumberScheduled: nodes,
  updatedNumberScheduled: nodes,
  numberReady: ready,
  numberAvailable: ready,
  numberUnavailable: nodes - ready,
}));

// The API server accepts a Job's final condition only beside the interim one that announces it.
const job: Outcome = ({ spec, status }, works, now) => {
  if (status?.startTime || spec.suspend) return undefined;
  if (!works) {
    const conditions = ['FailureTarget', 'Failed'].map((type) =>
      condition(type, true, 'BackoffLimitExceeded', now, FAILURE),
    );
    return { startTime: now, failed: 1, conditions };
  }
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => condition(type, true, 'CompletionsReached', now));
  return { startTime: now, completionTime: now, succeeded: spec.completions ?? 1, conditions };
};

const pod: Outcome = ({ spec, status }, works, now) => {
  const runsForever = spec.restartPolicy === 'Always';
  const phase = works ? (runsForever ? 'Running' : 'Succeeded') : runsForever ? 'Pending' : 'Failed';
  if (status?.startTime && status.phase === phase) return undefined;
  const conditions = [condition('Ready', phase === 'Running', phase, now, works ? undefined : FAILURE)];
  return { phase, startTime: now, conditions };
};

const claim: Outcome = ({ status }) => (status?.phase === 'Bound' ? undefined : { phase: 'Bound' });

export const OUTCOMES: readonly (readonly [Kind<Workload>, Outcome])[] = [
  [defineKind('apps/v1', 'Deployment', 'deployments'), deployment],
  [defineKind('apps/v1', 'StatefulSet', 'statefulsets'), statefulSet],
  [defineKind('apps/v1', 'DaemonSet', 'daemonsets'), daemonSet],
  [defineKind('batch/v1', 'Job', 'jobs'), job],
  [defineKind('v1', 'Pod', 'pods'), pod],
  [defineKind('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims'), claim],
];
