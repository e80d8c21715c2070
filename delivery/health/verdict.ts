import type { Condition } from '../../api/conditions.js';
import { isRecord } from '../../api/records.js';

/** Why an object is not ready. `error` means that waiting is unlikely to help. */
export interface Verdict {
  readonly error: boolean;
  readonly message: string;
}

export type Fields = Readonly<Record<string, unknown>>;

/** The parts of a live object that say how it is doing. A custom resource may hold anything in them. */
export interface Observed {
  readonly spec: Fields;
  readonly status: Fields;
  readonly conditions: readonly Condition[];
}

export const progressing = (message: string): Verdict => ({ error: false, message });
export const failing = (message: string): Verdict => ({ error: true, message });

export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
export const itemsOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isRecord) : []);

export function conditionText({ type, status, reason, message }: Condition): string {
  return String(message || `${type} is ${status}${reason ? `: ${reason}` : ''}`);
}
