import type { Condition } from '../../api/conditions.js';
import type { Labels, Manifest } from '../../api/object.js';
import { groupKindOf } from '../objects/identity.js';
import { KIND_RULES } from './kinds.js';
import { conditionText, failing, fieldsOf, itemsOf, progressing, type Observed, type Verdict } from './verdict.js';

const words = (text: string) => new Set(text.trim().split(/\s+/));

/** Conditions that are False on the way to being ready. */
const GOALS = words('Ready Available Completed BootstrapReady InfrastructureReady NodeHealthy');

/** Conditions that Fleet reads as steps: Unknown while under way, False when the step failed. */
const STEPS = words(`
  AbleToScale Active AddonDeploy AgentDeployed BackingNamespaceCreated Built CertsGenerated ConfigOK Created
  CreatorMadeOwner DefaultNamespaceAssigned DefaultNetworkPolicyCreated DefaultProjectCreated Deployed DockerProvisioned
  Downloaded Drained etcd Initialized InitialRolesPopulated Installed NodesCreated PodScheduled Processed Provisioned
  Reconciled Refreshed Registered Removed RunCompleted Saved ScalingActive Updated Upgraded`);

function judgeCondition(condition: Condition): Verdict | undefined {
  const { type, status, reason } = condition;
  const failed =
    reason === 'Error' ||
    (status === 'True' && (type === 'Failed' || type === 'Stalled')) ||
    (status === 'False' && STEPS.has(type));
  const underWay =
    (status === 'True' && type === 'Reconciling') ||
    (status !== 'True' && GOALS.has(type)) ||
    (status === 'Unknown' && STEPS.has(type));
  return failed || underWay ? { error: failed, message: conditionText(condition) } : undefined;
}

/** Rancher's own kinds sum themselves up in their status. */
function judgeSummary({ status }: Observed): Verdict | undefined {
  const { error, transitioning, message, state } = fieldsOf(status.display ?? status.summary);
  const text = String(message || state || 'Not ready');
  if (error === true) return failing(text);
  return transitioning === true ? progressing(text) : undefined;
}

function byConvention(observed: Observed): Verdict | undefined {
  const verdicts = [judgeSummary(observed), ...observed.conditions.map(judgeCondition)];
  const finished = observed.status.phase === 'Succeeded';
  return verdicts.find((verdict) => verdict?.error) ?? (finished ? undefined : verdicts.find(Boolean));
}

/** Undefined when the object is ready. A condition that has all the pairs of an `ignored` entry does not count. */
export function whyNotReady(live: Manifest, ignored: readonly Labels[] = []): Verdict | undefined {
  const { deletionTimestamp, generation } = live.metadata;
  if (deletionTimestamp) return progressing('Being deleted');
  const status = fieldsOf(live.status);
  if (typeof status.observedGeneration === 'number' && status.observedGeneration < (generation ?? 0)) {
    return progressing('Its controller has not seen the latest change');
  }
  const conditions = itemsOf(status.conditions).filter(
    (condition) => !ignored.some((pairs) => Object.entries(pairs).every(([key, value]) => condition[key] === value)),
  );
  const rule = KIND_RULES.get(groupKindOf(live)) ?? byConvention;
  return rule({ spec: fieldsOf(live.spec), status, conditions: conditions as unknown as Condition[] });
}
