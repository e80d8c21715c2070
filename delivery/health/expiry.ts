import type { Manifest } from '../../api/object.js';
import { groupKindOf } from '../objects/identity.js';
import { fieldsOf, itemsOf } from './verdict.js';

/** A Job that asks to be deleted some time after it finishes. Its absence is no drift. */
export function isExpiring(object: Manifest): boolean {
  return groupKindOf(object) === 'batch/Job' && typeof fieldsOf(object.spec).ttlSecondsAfterFinished === 'number';
}

export function hasFinished(job: Manifest): boolean {
  return itemsOf(fieldsOf(job.status).conditions).some(
    ({ type, status }) => status === 'True' && (type === 'Complete' || type === 'Failed'),
  );
}
