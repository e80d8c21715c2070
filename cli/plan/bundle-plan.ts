import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { formatDuration } from '../../api/duration.js';
import type { Planned, Target } from '../../hub/bundle/outlook.js';
import type { KubeClient } from '../../kube/client.js';
import { commandFor, describeHold } from '../../planning/rollout/wording.js';
import type { Comparer, Move } from './compare.js';
import type { Forecast } from './forecast.js';
import { grouped, remarksOf, type BundlePlan, type PartitionPlan } from './report.js';
import { deployedVersions, type ContentReader, type Version } from './versions.js';

export interface Readers {
  readonly client: KubeClient;
  readonly contentOf: ContentReader;
  readonly comparer: Comparer;
}

/** Turns a forecast into the report on one Bundle. */
export async function planBundle({ change, outlook, clusterAt }: Forecast, readers: Readers): Promise<BundlePlan> {
  const { name, namespace = '' } = outlook.bundle.metadata;
  const short = (key: string) => (key.startsWith(`${namespace}/`) ? key.slice(namespace.length + 1) : key);
  const nameOf = ({ facts }: Target) => short(facts.key);
  const planned = outlook.kind === 'planned' ? outlook : undefined;

  const targets = planned ? inRolloutOrder(planned) : [];
  const blocked = targets.filter(({ blocked, settling, desired }) => !desired || (blocked !== undefined && !settling));
  const stuck = new Set(blocked);
  const moving = targets.filter((target) => !stuck.has(target) && !target.current);
  const leaving = outlook.leaving.flatMap((deployment) => {
    const cluster = clusterAt(deployment.metadata.namespace);
    return cluster && !deployment.metadata.deletionTimestamp ? { cluster: short(cluster), deployment } : [];
  });

  const deployments = [...moving, ...leaving].flatMap(({ deployment }) => deployment ?? []);
  const deployed = await deployedVersions(readers.client, readers.contentOf, deployments);
  const before = (deployment?: BundleDeployment) => deployment && deployed.get(deployment);
  const resources = planned && moving.length > 0 ? await resourcesOf(planned, readers.contentOf) : [];
  const after = ({ desired }: Target): Version => ({ ...desired!, resources });
  const moves: (Move & { cluster: string })[] = [
    ...moving.map((target) => ({ cluster: nameOf(target), before: before(target.deployment), after: after(target) })),
    ...leaving.map(({ cluster, deployment }) => ({ cluster, before: before(deployment) })),
  ];
  const compared = (await readers.comparer.compareAll(moves)).map(
    (result, at) => [moves[at]!.cluster, result] as const,
  );
  const differences = compared.flatMap(([cluster, result]) => ('error' in result ? [] : [[cluster, result] as const]));

  const { held = [], reason = '' } = planned?.memory.removals ?? {};
  const command = commandFor('approve', outlook.bundle.metadata, '--removals');
  return {
    name,
    namespace,
    change,
    gain: moving.filter((target) => !target.deployed).map(nameOf),
    update: moving.filter((target) => target.deployed).map(nameOf),
    lose: leaving.map(({ cluster }) => cluster).sort(),
    unchanged: targets.length - blocked.length - moving.length,
    partitions: planned ? partitionsOf(planned, new Set(moving), nameOf) : [],
    waiting: remarksOf(
      moving.flatMap((target) => waitOf(planned!, target).map((why) => [nameOf(target), why] as const)),
    ),
    errors: [
      ...(outlook.kind === 'troubled' ? [{ message: outlook.problem, clusters: [] }] : []),
      ...remarksOf(blocked.map((target) => [nameOf(target), target.blocked ?? ''])),
      ...remarksOf(
        compared.flatMap(([cluster, result]) => ('error' in result ? [[cluster, result.error] as const] : [])),
      ),
    ],
    held: held.length > 0 ? { message: reason, clusters: held.map(short), command } : undefined,
    diffs: grouped(differences).map(({ item, clusters }) => ({ clusters, ...item })),
  };
}

function inRolloutOrder({ layout }: Planned): Target[] {
  return [...new Set([...layout.partitions.flatMap(({ members }) => members), ...layout.unassigned])];
}

/** While a rollback stands and the Bundle is unchanged, clusters are brought to the earlier revision. */
async function resourcesOf({ bundle, revision, inputs }: Planned, contentOf: ContentReader) {
  return (revision === inputs.revision ? bundle.spec?.resources : await contentOf(revision.data.content)) ?? [];
}

function partitionsOf({ layout }: Planned, moving: Set<Target>, nameOf: (target: Target) => string): PartitionPlan[] {
  return layout.partitions.map(({ name, members, budget, requireApproval, soakMs }) => ({
    name,
    // A cluster in two partitions moves with the first.
    clusters: members.filter((target) => moving.delete(target)).map(nameOf),
    size: members.length,
    maxUnavailable: budget,
    requireApproval,
    soak: soakMs > 0 ? formatDuration(soakMs) : undefined,
  }));
}

/** Gates and budgets show with the partitions; this is what else would hold a cluster up. */
function waitOf({ plan }: Planned, target: Target): string[] {
  const hold = plan.holds.get(target);
  if (hold && ['paused', 'unassigned', 'noCreation', 'halted', 'empty'].includes(hold.kind))
    return [describeHold(hold)];
  if (!target.windowOpen) return [describeHold({ kind: 'window' })];
  return target.offline ? ['offline'] : [];
}
