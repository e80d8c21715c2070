import type { ClusterPolicy, ClusterState } from '../api/cluster-policy.js';
import { messageOf } from '../api/errors.js';
import { keyOf } from '../api/object.js';
import { Accounts } from '../delivery/accounts.js';
import type { DirectHost } from '../delivery/direct/host.js';
import { placementIn } from '../delivery/direct/hub-view.js';
import { applyQueues, cleanUpQueues, type Access } from '../delivery/queues/passes.js';
import type { Hub } from '../hub/hub.js';
import { Locks } from '../hub/locks.js';
import { Reviewer } from '../hub/policies/review.js';
import type { Visit } from '../hub/policies/roster.js';
import { patientSlots } from '../hub/policies/slots.js';
import type { Wake } from '../hub/waker.js';
import { UnreachableError } from '../kube/errors.js';
import type { Informer } from '../kube/informer.js';
import type { Phase } from '../planning/policy/progress.js';
import type { Outcome } from '../planning/policy/report.js';
import { attempt } from './attempt.js';
import type { Pass, PassRequest, Report, Subject } from './contract.js';

export interface PolicyReport extends Report {
  /** The phases that are due on some cluster. */
  readonly due: readonly Phase[];
}

export interface PolicyDependencies {
  readonly hub: Hub;
  readonly policies: Informer<ClusterPolicy>;
  readonly direct: DirectHost;
  readonly wake: Wake;
}

const PHASES = ['apply', 'cleanUp'] as const;
const CLUSTERS_AT_ONCE = 32;
const PATIENCE_MS = 1000;
/** Results that arrive while a batch is still running reach the status this soon. */
const NEWS_DELAY_MS = 750;
const UNSUPPORTED =
  'a ClusterPolicy reaches a cluster through its kubeconfig; set spec.kubeConfigSecret on the Cluster';

const failure = (state: ClusterState, message: string): Outcome => ({ findings: { problems: [{ state, message }] } });

export function createPolicyActivities({ hub, policies, direct, wake }: PolicyDependencies) {
  const reviewer = new Reviewer(hub, policies);
  const locks = new Locks();
  const inSlot = patientSlots(CLUSTERS_AT_ONCE, PATIENCE_MS);

  async function work(phase: Phase, visit: Visit, policy: string, signal: AbortSignal): Promise<Outcome> {
    const { duty } = visit;
    const cluster = keyOf(duty.cluster.metadata);
    // Nothing is removed on the word of a cache.
    if (phase === 'cleanUp') await hub.clusters.refresh(duty.cluster.metadata, signal);
    visit.assertCurrent();
    const { client, discovery } = await direct.connection(duty.cluster);
    const { agentNamespace } = placementIn(duty.cluster, hub.systemNamespace);
    const access: Access = {
      ...{ discovery, signal },
      client: duty.serviceAccount ? new Accounts(client).as(agentNamespace, duty.serviceAccount).client : client,
      vaultClient: client,
      beforeWrite: visit.beforeWrite,
      onWritten({ action, id }) {
        const routine = action === 'create' || action === 'update';
        hub.log[routine ? 'debug' : 'info']({ policy, cluster, action, object: id }, 'queue changed');
      },
    };
    const outcome = await (phase === 'apply'
      ? applyQueues(access, duty, visit.capacity)
      : cleanUpQueues(access, duty.intent));
    await visit.record(outcome);
    return outcome;
  }

  /** A cluster's own trouble is its outcome. Undefined if the attempt was cut short. */
  async function outcomeOf(phase: Phase, visit: Visit, policy: string, signal: AbortSignal) {
    if (!visit.duty.cluster.spec?.kubeConfigSecret) return failure('Unsupported', UNSUPPORTED);
    const run = () => work(phase, visit, policy, signal);
    try {
      const silent = visit.wasUnreachable || direct.probeOf(visit.duty.cluster).cause;
      return await (silent ? run() : inSlot(run));
    } catch (error) {
      if (signal.aborted) return undefined;
      return failure(error instanceof UnreachableError ? 'Unreachable' : 'Error', messageOf(error));
    }
  }

  /** Runs one phase on every cluster where it is due, and counts them. Each result is kept as soon as it is known. */
  async function runBatch(phase: Phase, subject: Subject, signal: AbortSignal): Promise<{ clusters: number }> {
    const visits = reviewer.rosterOf(subject)?.claim(phase, Date.now()) ?? [];
    let news: NodeJS.Timeout | undefined;
    const tell = () => {
      news = undefined;
      wake({ metadata: subject }, 'clusters reported');
    };
    await Promise.all(
      visits.map(async (visit) => {
        if (visit.end(await outcomeOf(phase, visit, keyOf(subject), signal))) news ??= setTimeout(tell, NEWS_DELAY_MS);
      }),
    );
    // The workflow reviews the policy when this returns, unless it has stopped listening.
    if (!signal.aborted) clearTimeout(news);
    return { clusters: visits.length };
  }

  return {
    reviewPolicy: attempt(async (request: PassRequest, signal): Promise<Pass<PolicyReport>> => {
      const { full, ...subject } = request;
      const review = await locks.with(keyOf(request), () => reviewer.review(subject, full, signal));
      if (!review) return { gone: true };
      const { state, message, states, resyncMs, roster } = review;
      const now = Date.now();
      const later = Math.min(...PHASES.map((phase) => roster.dueAt(phase)).filter((at) => at > now));
      const counts = Object.entries(states).map(([name, count]) => `- ${name}: ${count}`);
      return {
        state,
        details: [`**${state}**`, ...(message ? [`    ${message.replaceAll('\n', ' ')}`] : []), counts.join('\n')].join(
          '\n\n',
        ),
        resyncMs,
        wakeAt: later === Infinity ? undefined : later,
        due: PHASES.filter((phase) => roster.dueAt(phase) <= now),
      };
    }),

    applyQueues: attempt((subject: Subject, signal) => runBatch('apply', subject, signal)),

    cleanUpQueues: attempt(async (subject: Subject, signal) => {
      await policies.refresh(subject, signal);
      if (hub.groups.error) throw new Error(`cannot follow ClusterGroups: ${messageOf(hub.groups.error)}`);
      return runBatch('cleanUp', subject, signal);
    }),
  };
}

export type PolicyActivities = ReturnType<typeof createPolicyActivities>;
