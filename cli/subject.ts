import { BUNDLE } from '../api/bundle.js';
import { CLUSTER_POLICY } from '../api/cluster-policy.js';
import type { Condition } from '../api/conditions.js';
import { InputError } from '../api/errors.js';
import { GIT_REPO } from '../api/git-repo.js';
import { HELM_OP } from '../api/helm-op.js';
import type { Kind, KubeObject } from '../api/object.js';
import { SCHEDULE } from '../api/schedule.js';
import type { WorkflowKind } from '../temporal-config/names.js';

/** An object of any kind that runs as a workflow. */
export interface Served extends KubeObject {
  status?: { conditions?: Condition[]; observedGeneration?: number };
}

export const SERVED_KINDS: Readonly<Record<WorkflowKind, Kind<Served>>> = {
  Bundle: BUNDLE,
  GitRepo: GIT_REPO,
  HelmOp: HELM_OP,
  Schedule: SCHEDULE,
  ClusterPolicy: CLUSTER_POLICY,
};

/** Reads `KIND/NAME` as kubectl does. A bare name is a Bundle's. */
export function parseSubject(text: string): { kind: WorkflowKind; name: string } {
  const slash = text.indexOf('/');
  if (slash < 0) return { kind: 'Bundle', name: text };
  const [word = ''] = text.slice(0, slash).toLowerCase().split('.');
  const kinds = Object.keys(SERVED_KINDS) as WorkflowKind[];
  const kind = kinds.find((candidate) => [candidate.toLowerCase(), SERVED_KINDS[candidate].plural].includes(word));
  if (!kind)
    throw new InputError(
      `"${word}" is not one of the kinds ${kinds.join(', ').toLowerCase()}; give a namespace with -n`,
    );
  return { kind, name: text.slice(slash + 1) };
}

export function bundleName(text: string): string {
  const { kind, name } = parseSubject(text);
  if (kind !== 'Bundle') throw new InputError(`this command is for Bundles, and ${text} is a ${kind}`);
  return name;
}
