export interface Condition {
  type: string;
  /** `True`, `False` or `Unknown`. */
  status: string;
  reason?: string;
  message?: string;
  lastUpdateTime?: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

export type ConditionUpdate = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>;

/** RFC 3339 in UTC to the second, as Kubernetes writes times. */
export function timestamp(now: Date | number = Date.now()): string {
  return new Date(now).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function findCondition(conditions: readonly Condition[] | undefined, type: string): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/** True without a problem; otherwise False, with the problem as its message. */
export function outcomeCondition(type: string, problem?: string, reason = 'Error'): ConditionUpdate {
  return problem ? { type, status: 'False', reason, message: problem } : { type, status: 'True' };
}

/**
 * A copy of `conditions` with one of them set and the others, whoever wrote them, left in place. A condition that
 * already says the same keeps its times, so the result equals the input and nothing needs writing.
 */
export function setCondition(
  conditions: readonly Condition[] | undefined,
  { type, status, reason, message }: ConditionUpdate,
  now: Date | number = Date.now(),
): Condition[] {
  const all = conditions ?? [];
  const old = findCondition(all, type);
  const same = (a = '', b = '') => a === b;
  if (old?.status === status && same(old.reason, reason) && same(old.message, message)) return [...all];

  const lastUpdateTime = timestamp(now);
  const next: Condition = {
    type,
    status,
    ...(reason && { reason }),
    ...(message && { message }),
    lastUpdateTime,
    lastTransitionTime: (old?.status === status && old.lastTransitionTime) || lastUpdateTime,
  };
  return old ? all.map((condition) => (condition === old ? next : condition)) : [...all, next];
}

export function removeCondition(conditions: readonly Condition[] | undefined, type: string): Condition[] {
  return (conditions ?? []).filter((condition) => condition.type !== type);
}
