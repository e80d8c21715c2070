import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER_POLICY } from '../../api/cluster-policy.js';
import { CLUSTER } from '../../api/cluster.js';
import { SECRET } from '../../api/core.js';
import { LABEL } from '../../api/keys.js';
import { SCHEDULE } from '../../api/schedule.js';
import { APP_NAMESPACE, APPS, CANARY, CLUSTERS, DIRECT, GPUS, SECRET_PREFIX, SHARDS } from './apps.js';
import { SCHEDULES, type Operator } from './operator.js';
import type { Random } from './random.js';

export interface Edit {
  readonly name: string;
  readonly weight: number;
  /** Resolves with what it did, for the journal. */
  readonly make: (operator: Operator, random: Random) => Promise<unknown>;
}

const POLICY = 'shares';
const SIDES = ['left', 'right'];
/** A staged Bundle that left its canary would rightly wait for ever. */
const MOVABLE = APPS.filter(({ rolloutStrategy }) => !rolloutStrategy?.partitions).map(({ name }) => name);
const APP_NAMES = APPS.map(({ name }) => name);
const SHARDED = [
  ...APP_NAMES.map((name) => [BUNDLE, name] as const),
  ...CLUSTERS.map((name) => [CLUSTER, name] as const),
  ...SCHEDULES.map((name) => [SCHEDULE, name] as const),
  [CLUSTER_POLICY, POLICY] as const,
];

async function patch(operator: Operator, ...[kind, name, change]: Parameters<Operator['patch']>): Promise<string> {
  await operator.patch(kind, name, change);
  return `${kind.kind} ${name} ${JSON.stringify(change)}`;
}

export const EDITS: readonly Edit[] = [
  { name: 'release', weight: 30, make: (operator, random) => operator.release(random.pick(APPS), random) },
  {
    name: 'bad release',
    weight: 4,
    make: (operator, random) =>
      operator.release(random.pick(APPS), random, random.pick(['unhealthy', 'refused'] as const)),
  },
  {
    name: 'two releases around a move to another shard',
    weight: 5,
    async make(operator, random) {
      const app = random.pick(APPS);
      const shard = (await operator.get(BUNDLE, app.name))?.metadata.labels?.[LABEL.shard] ? null : SHARDS[1];
      const first = await operator.release(app, random);
      await sleep(random.between(0, 500));
      await operator.patch(BUNDLE, app.name, { metadata: { labels: { [LABEL.shard]: shard } } });
      return [first, await operator.release(app, random)].join();
    },
  },
  { name: 'approve', weight: 15, make: (operator) => operator.approve() },
  {
    name: 'roll back',
    weight: 2,
    async make(operator, random) {
      const bundle = await operator.get(BUNDLE, random.pick(APP_NAMES));
      const { lastGood, rollout } = bundle?.status ?? {};
      if (!bundle || !lastGood || lastGood.revision === rollout?.revision) return 'nothing to return to';
      await operator.decide(bundle, { kind: 'Rollback', to: lastGood });
      return bundle.metadata.name;
    },
  },
  {
    name: 'retarget',
    weight: 5,
    make(operator, random) {
      const clusterSelector = random.chance(50) ? {} : { matchLabels: { side: random.pick(SIDES) } };
      return patch(operator, BUNDLE, random.pick(MOVABLE), { spec: { targets: [{ clusterSelector }] } });
    },
  },
  {
    name: 'delete a Bundle',
    weight: 2,
    make(operator, random) {
      const name = random.pick(APP_NAMES);
      return operator.remove(BUNDLE, name).then(() => name);
    },
  },
  {
    name: 'relabel',
    weight: 5,
    make(operator, random) {
      const name = random.pick(CLUSTERS);
      const queues = (name === CANARY || name === DIRECT) && random.chance(80) ? 'yes' : 'no';
      return patch(operator, CLUSTER, name, { metadata: { labels: { side: random.pick(SIDES), queues } } });
    },
  },
  {
    name: 'pause or resume',
    weight: 6,
    make(operator, random) {
      const candidates = operator.fleet.checker.wishes.now
        .entries()
        .map(([, object]) => object as { spec?: { paused?: boolean }; kind?: string; metadata: { name: string } });
      const paused = candidates.find(({ spec }) => spec?.paused);
      const name = paused?.metadata.name ?? random.pick([...APP_NAMES, ...CLUSTERS]);
      return patch(operator, APP_NAMES.includes(name) ? BUNDLE : CLUSTER, name, { spec: { paused: !paused } });
    },
  },
  {
    name: 'delete a Cluster',
    weight: 1,
    async make(operator) {
      await operator.remove(CLUSTER, DIRECT);
    },
  },
  {
    name: 'register the Cluster again',
    weight: 6,
    async make(operator) {
      if (!(await operator.get(CLUSTER, DIRECT))) return operator.fleet.register(DIRECT).then(() => DIRECT);
    },
  },
  {
    name: 'schedule',
    weight: 7,
    async make(operator, random) {
      const name = random.pick(SCHEDULES);
      if (random.chance(55)) return operator.remove(SCHEDULE, name).then(() => `${name} is deleted`);
      const spec = {
        effect: name === 'freeze' ? 'Deny' : 'Allow',
        schedule: `${random.between(0, 59)} * * * * ?`,
        duration: `${random.between(20, 40)}s`,
        targets: { clusters: [{ clusterName: random.pick(CLUSTERS) }] },
      };
      return operator.put(SCHEDULE, name, spec).then(() => JSON.stringify(spec));
    },
  },
  {
    name: 'policy',
    weight: 6,
    async make(operator, random) {
      if (random.chance(10)) return operator.remove(CLUSTER_POLICY, POLICY).then(() => 'deleted');
      const names = ['ants', ...['bees', 'wasps'].filter(() => random.chance(60))];
      const weightedResources = names.map((name) => ({
        name,
        weight: random.between(1, 2),
        localQueues: [{ name, namespace: APP_NAMESPACE }],
      }));
      const flavors = [{ name: 'gpu', capacity: { 'example.com/gpu': GPUS, cpu: GPUS, memory: '1Ti' } }];
      const targets = [{ clusterSelector: { matchLabels: { queues: 'yes' } } }];
      await operator.put(CLUSTER_POLICY, POLICY, { targets, enableKueue: true, kueue: { flavors, weightedResources } });
      return weightedResources.map(({ name, weight }) => `${name}=${weight}`).join();
    },
  },
  {
    name: 'move to a shard',
    weight: 6,
    make(operator, random) {
      const [kind, name] = random.pick(SHARDED);
      return patch(operator, kind, name, { metadata: { labels: { [LABEL.shard]: random.pick(SHARDS) || null } } });
    },
  },
  {
    name: 'drift',
    weight: 3,
    async make({ fleet }, random) {
      const [cluster, name] = [random.pick(CLUSTERS), `${random.pick(APP_NAMES)}-login`];
      const data = { password: btoa(`${SECRET_PREFIX}by-hand`) };
      await fleet.server(cluster).client.patch(SECRET, { namespace: APP_NAMESPACE, name }, { data });
      return `${name} on ${cluster}`;
    },
  },
];
