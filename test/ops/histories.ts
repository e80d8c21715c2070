import { packagePath } from '../../api/package.js';
import type { WorkflowKind } from '../../temporal-config/names.js';

export const historyPath = (kind: WorkflowKind) => packagePath('test', 'fixtures', 'histories', `${kind}.json`);

/** Stands in for every process's `pid@host`. */
export const IDENTITY = 'recorder';
