/** Each kind that runs as a workflow, and its workflow type. */
export const WORKFLOW_TYPES = {
  Bundle: 'bundleWorkflow',
  Schedule: 'scheduleWorkflow',
  ClusterPolicy: 'clusterPolicyWorkflow',
  GitRepo: 'gitRepoWorkflow',
  HelmOp: 'helmOpWorkflow',
} as const;

export type WorkflowKind = keyof typeof WORKFLOW_TYPES;

/** Raise it when stored histories no longer replay. Workers then replace the runs of any other version. */
export const WORKFLOW_VERSION = 1;

export const RECONCILE_SIGNAL = 'reconcile';

/** Changing this annotation on an object has its worker send that signal, for callers who cannot reach Temporal. */
export const RECONCILE_ANNOTATION = 'fairlead.dev/reconcile';

/** All are keywords. */
export const SEARCH_ATTRIBUTES = {
  kind: 'FairleadKind',
  namespace: 'FairleadNamespace',
  shard: 'FairleadShard',
  state: 'FairleadState',
} as const;

/** The state that a run has until its first pass reports one. */
export const FIRST_STATE = 'Progressing';

export function workflowId(kind: WorkflowKind, { namespace = '', name }: { namespace?: string; name: string }): string {
  return `${kind}/${namespace}/${name}`.toLowerCase();
}

/** The default shard's ID is empty. */
export function taskQueue(shard: string): string {
  return shard ? `fairlead-${shard}` : 'fairlead';
}
