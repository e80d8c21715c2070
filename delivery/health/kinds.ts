import { findCondition } from '../../api/conditions.js';
import { conditionText, failing, fieldsOf, itemsOf, progressing, type Observed, type Verdict } from './verdict.js';

type Rule = (observed: Observed) => Verdict | undefined;

const count = (value: unknown, unset = 0) => (typeof value === 'number' ? value : unset);

/** The first of the named status counters that has not reached `wanted`. */
function shortOf({ status }: Observed, wanted: number, counters: Record<string, string>): Verdict | undefined {
  for (const [label, field] of Object.entries(counters)) {
    if (count(status[field]) < wanted) return progressing(`${label}: ${count(status[field])}/${wanted}`);
  }
  return undefined;
}

function surplus({ status }: Observed, wanted: number): Verdict | undefined {
  const extra = count(status.replicas) - wanted;
  return extra > 0 ? progressing(`Pending termination: ${extra}`) : undefined;
}

function failsWhen({ conditions }: Observed, status: string, ...types: string[]): Verdict | undefined {
  const found = conditions.find((condition) => condition.status === status && types.includes(condition.type));
  return found && failing(conditionText(found));
}

function awaits({ conditions }: Observed, type: string): Verdict | undefined {
  const found = findCondition(conditions, type);
  return found?.status === 'True' ? undefined : progressing(found ? conditionText(found) : `Not yet ${type}`);
}

const deployment: Rule = (observed) => {
  const wanted = count(observed.spec.replicas, 1);
  const progress = findCondition(observed.conditions, 'Progressing');
  const settled = !progress || ['NewReplicaSetAvailable', 'DeploymentPaused'].includes(progress.reason ?? '');
  return (
    failsWhen(observed, 'True', 'ReplicaFailure') ??
    failsWhen(observed, 'False', 'Progressing') ??
    shortOf(observed, wanted, { Replicas: 'replicas', Updated: 'updatedReplicas' }) ??
    surplus(observed, wanted) ??
    shortOf(observed, wanted, { Available: 'availableReplicas', Ready: 'readyReplicas' }) ??
    awaits(observed, 'Available') ??
    (settled ? undefined : progressing('The new ReplicaSet is not available yet'))
  );
};

const statefulSet: Rule = (observed) => {
  const strategy = fieldsOf(observed.spec.updateStrategy);
  if (strategy.type === 'OnDelete') return undefined;
  const wanted = count(observed.spec.replicas, 1);
  const partition = count(fieldsOf(strategy.rollingUpdate).partition);
  return (
    shortOf(observed, wanted, { Replicas: 'replicas', Ready: 'readyReplicas' }) ??
    surplus(observed, wanted) ??
    shortOf(observed, wanted - partition, { Updated: 'updatedReplicas' })
  );
};

const daemonSet: Rule = (observed) => {
  if (observed.status.observedGeneration === undefined) return progressing('Not yet seen by its controller');
  // With OnDelete, old pods stay until someone deletes them.
  const rolls = fieldsOf(observed.spec.updateStrategy).type !== 'OnDelete';
  return shortOf(observed, count(observed.status.desiredNumberScheduled), {
    Scheduled: 'currentNumberScheduled',
    ...(rolls && { Updated: 'updatedNumberScheduled' }),
    Available: 'numberAvailable',
    Ready: 'numberReady',
  });
};

const replicaSet: Rule = (observed) => {
  const wanted = count(observed.spec.replicas, 1);
  const counters = { Labelled: 'fullyLabeledReplicas', Available: 'availableReplicas', Ready: 'readyReplicas' };
  return (
    failsWhen(observed, 'True', 'ReplicaFailure') ?? shortOf(observed, wanted, counters) ?? surplus(observed, wanted)
  );
};

const pod: Rule = (observed) => {
  const { phase, containerStatuses, message } = observed.status;
  if (phase === 'Succeeded') return undefined;
  if (phase === 'Failed') return failing(String(message ?? 'The pod failed'));
  const looping = itemsOf(containerStatuses).find(
    ({ state }) => fieldsOf(fieldsOf(state).waiting).reason === 'CrashLoopBackOff',
  );
  if (looping) return failing(`Container ${String(looping.name)} keeps crashing`);
  return failsWhen(observed, 'False', 'PodScheduled') ?? awaits(observed, 'Ready');
};

/** As in Fleet, a Job is ready once it has started. */
const job: Rule = (observed) => {
  const begun = observed.status.startTime || observed.spec.suspend || !awaits(observed, 'Complete');
  return failsWhen(observed, 'True', 'Failed') ?? (begun ? undefined : progressing('Not started yet'));
};

const service: Rule = ({ spec, status }) =>
  spec.type === 'LoadBalancer' && itemsOf(fieldsOf(status.loadBalancer).ingress).length === 0
    ? progressing('Waiting for a load balancer address')
    : undefined;

/** The kinds that have a rule of their own, by `group/Kind`. */
export const KIND_RULES = new Map<string, Rule>([
  ['apps/Deployment', deployment],
  ['apps/StatefulSet', statefulSet],
  ['apps/DaemonSet', daemonSet],
  ['apps/ReplicaSet', replicaSet],
  ['batch/Job', job],
  ['/Pod', pod],
  ['/Service', service],
  ['/PersistentVolumeClaim', ({ status }) => (status.phase === 'Bound' ? undefined : progressing('Not bound yet'))],
  [
    '/Node',
    (node) => failsWhen(node, 'True', 'MemoryPressure', 'DiskPressure', 'NetworkUnavailable') ?? awaits(node, 'Ready'),
  ],
  [
    'apiextensions.k8s.io/CustomResourceDefinition',
    (crd) => failsWhen(crd, 'False', 'NamesAccepted') ?? awaits(crd, 'Established'),
  ],
]);
