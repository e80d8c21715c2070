import type { ClusterPolicy } from '../../api/cluster-policy.js';
import { messageOf } from '../../api/errors.js';
import { joinedTo, type ClusterFacts } from '../cluster-facts.js';
import { compileMatcher } from '../targeting.js';
import { compileIntent, nothingWanted, weighted, type Intent } from './intent.js';

/** What a policy asks of one cluster. */
export interface Assignment {
  readonly intent: Intent;
  /** `preview` plans and does not act. `leave` does neither, since nobody can tell what is wanted. */
  readonly mode: 'enforce' | 'preview' | 'leave';
  /** False when the cluster matters only if the policy once wrote to it. */
  readonly targeted: boolean;
  /** Why it is not targeted, or is left alone. */
  readonly reason?: string;
  /** Differs whenever anything above does, so a result can be tied to what was asked. */
  readonly basis: string;
}

export interface CompiledPolicy {
  /** What is wrong with the spec. */
  readonly problem?: string;
  assign(cluster: ClusterFacts): Assignment;
}

function compileTargets(policy: ClusterPolicy) {
  const intent = compileIntent(policy);
  return (policy.spec?.targets ?? []).map((target, index) => {
    const field = `spec.targets[${index}]`;
    return { index, matches: compileMatcher(target, field), intent: weighted(intent, target.weights ?? {}, field) };
  });
}

/** `fault` is a problem that the caller has already found in the spec. */
export function compilePolicy(policy: ClusterPolicy, fault?: string): CompiledPolicy {
  const { metadata, spec = {} } = policy;
  const nothing = nothingWanted(policy);
  const assignment = (cluster: ClusterFacts, choice: string | number, parts: Partial<Assignment>): Assignment => {
    const mode = parts.mode ?? (spec.paused || cluster.paused ? 'preview' : 'enforce');
    return { intent: nothing, targeted: false, ...parts, mode, basis: `${metadata.generation} ${choice} ${mode}` };
  };

  if (metadata.deletionTimestamp || !spec.enableKueue) {
    const reason = metadata.deletionTimestamp ? 'the policy is being deleted' : 'spec.enableKueue is not true';
    return { assign: (cluster) => assignment(cluster, 'off', { reason }) };
  }
  const invalid = (problem: string): CompiledPolicy => ({
    problem,
    assign: (cluster) => assignment(cluster, 'invalid', { mode: 'leave', reason: problem }),
  });
  if (fault) return invalid(fault);
  let targets: ReturnType<typeof compileTargets>;
  try {
    targets = compileTargets(policy);
  } catch (error) {
    return invalid(messageOf(error));
  }

  const targetOf = (cluster: ClusterFacts) => targets.find(({ matches }) => matches(cluster));
  return {
    assign(cluster) {
      const target = targetOf(cluster);
      const decisive = cluster.brokenGroups?.find((group) => targetOf(joinedTo(cluster, group)) !== target);
      if (decisive) {
        const reason = `ClusterGroup ${decisive.name} has an invalid selector; fix it as its status says`;
        return assignment(cluster, decisive.name, { mode: 'leave', reason });
      }
      return target
        ? assignment(cluster, target.index, { intent: target.intent, targeted: true })
        : assignment(cluster, 'none', { reason: 'no target matches' });
    },
  };
}
