import type { BundleDeploymentStatus } from '../../api/bundle-deployment.js';
import type { Manifest } from '../../api/object.js';
import type { ResourceKey } from '../../api/status.js';
import { groupKindOf, type ObjectId } from '../objects/identity.js';
import { fieldsOf, itemsOf } from './verdict.js';

export type JobState = 'Complete' | 'Failed' | 'Unfinished';

/** A Job that asks to be deleted some time after it finishes. Its absence is no drift. */
export function isExpiring(object: Manifest): boolean {
  return groupKindOf(object) === 'batch/Job' && typeof fieldsOf(object.spec).ttlSecondsAfterFinished === 'number';
}

export function stateOf(job: Manifest): JobState {
  const reached = itemsOf(fieldsOf(job.status).conditions).filter(({ status }) => status === 'True');
  return (['Failed', 'Complete'] as const).find((end) => reached.some(({ type }) => type === end)) ?? 'Unfinished';
}

/** How a Job ended that went before this process could see it. Status remembers the bad endings. */
export function reportedState(job: ObjectId, status: BundleDeploymentStatus | undefined): JobState {
  const isIt = ({ kind, namespace, name }: ResourceKey) =>
    kind === job.kind && namespace === job.namespace && name === job.name;
  if (status?.nonReadyStatus?.some((item) => isIt(item) && item.summary?.error)) return 'Failed';
  return status?.modifiedStatus?.some((item) => isIt(item) && item.missing) ? 'Unfinished' : 'Complete';
}
