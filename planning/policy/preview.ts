import type { Retiring } from '../../api/cluster-policy.js';
import type { QueueObject } from '../../api/kueue.js';
import { sameQuantity } from '../../api/quantity.js';
import { someOf } from '../rollout/wording.js';
import { planApply, type Problem } from './apply.js';
import { planCleanup, type Usage } from './cleanup.js';
import type { Intent } from './intent.js';
import type { Snapshot, Step } from './snapshot.js';

export interface Preview {
  readonly changes: string[];
  /** What would be left once the changes are made. */
  readonly problems: Problem[];
  readonly retiring: Retiring[];
}

function settingsOf({ spec = {} }: QueueObject): Map<string, string> {
  const { resourceGroups = [], cohortName, nodeLabels, tolerations } = spec;
  const quotas = resourceGroups
    .flatMap(({ flavors }) => flavors)
    .flatMap(({ name, resources }) => resources.map((quota) => [`${name} ${quota.name}`, quota.nominalQuota] as const));
  const all = [...quotas, ...Object.entries({ cohortName, nodeLabels, tolerations })];
  return new Map(all.map(([key, value = 'none']) => [key, typeof value === 'string' ? value : JSON.stringify(value)]));
}

function differences(live: QueueObject, next: QueueObject): string {
  const [before, after] = [settingsOf(live), settingsOf(next)];
  const changes = [...new Set([...after.keys(), ...before.keys()])].flatMap((key) => {
    const [from = 'none', to = 'none'] = [before.get(key), after.get(key)];
    return from === to || sameQuantity(from, to) ? [] : `${key} ${from} -> ${to}`;
  });
  return changes.length > 0 ? `: ${someOf(changes, 6)}` : '';
}

export function describeStep(step: Step): string {
  switch (step.action) {
    case 'update':
    case 'adopt':
      return `${step.action} ${step.id}${differences(step.live, step.next)}`;
    case 'move':
      return `move ${step.id} from ClusterQueue ${step.live.spec?.clusterQueue} to ${step.next.spec?.clusterQueue}`;
    case 'retire':
      return `delete ${step.id}`;
    case 'forget':
      return `drop the saved copy of ${step.id}`;
    default:
      return `${step.action} ${step.id}`;
  }
}

const ACTIVE = { conditions: [{ type: 'Active', status: 'True' }] };

/** Runs both planners to their end on a copy, as if every write succeeded and Kueue accepted it at once. */
export function preview(intent: Intent, wanted: readonly QueueObject[], snapshot: Snapshot, usage: Usage): Preview {
  const copy = { ...snapshot, objects: new Map(snapshot.objects), saved: new Map(snapshot.saved) };
  const changes: string[] = [];
  for (;;) {
    const { steps: applying, problems } = planApply(intent, wanted, copy);
    const { steps, retiring } =
      applying.length > 0 ? { steps: applying, retiring: [] } : planCleanup(intent, copy, usage);
    if (steps.length === 0) return { changes, problems, retiring };
    for (const step of steps) {
      if (step.action === 'forget') copy.saved.delete(step.id);
      else if ('next' in step) copy.objects.set(step.id, { ...step.next, status: ACTIVE });
      else copy.objects.delete(step.id);
      if (step.action !== 'forget') changes.push(describeStep(step));
    }
  }
}
