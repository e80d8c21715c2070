import { clusterFacts } from '../../planning/cluster-facts.js';
import { openRollout } from '../../planning/rollout/lifecycle.js';
import { compileStrategy } from '../../planning/rollout/partitions.js';
import { planRollout } from '../../planning/rollout/plan.js';

export const UID = 'uid';

/** A fleet in miniature, moved on by the real planner. Clusters are named `<stage>-<number>`. */
export class Simulation {
  now = 1_000_000;
  revision = 'a';
  paused = false;
  memory: any = {};
  clusters: any[] = [];
  plan: any;
  layout: any;

  constructor(
    readonly strategy: any,
    stages: Record<string, number>,
  ) {
    for (const [stage, count] of Object.entries(stages)) for (let i = 0; i < count; i++) this.join(stage);
  }

  join(stage: string) {
    const name = `${stage}-${String(this.clusters.length).padStart(3, '0')}`;
    const facts = clusterFacts({ metadata: { namespace: 'ws', name, labels: { stage } } });
    this.clusters.push({
      name,
      stage,
      facts,
      live: undefined,
      ready: false,
      paused: false,
      offline: false,
      open: true,
    });
  }

  /** Puts every cluster on the current revision, as a completed rollout leaves them. */
  settled() {
    for (const cluster of this.clusters) Object.assign(cluster, { live: this.revision, ready: true });
    const { rollout } = openRollout({}, UID, { revision: this.revision }, this.now);
    this.memory = { rollout: { ...rollout, phase: 'Complete' }, lastGood: { number: 1, revision: this.revision } };
    return this;
  }

  push(revision: string) {
    this.revision = revision;
    return this;
  }

  /** One pass, through JSON as the hub would store it. Returns the clusters promoted. */
  pass(): any[] {
    const opened = openRollout(this.memory, UID, { revision: this.revision }, this.now);
    const wanted = opened.rollout.rollbackTo?.revision ?? this.revision;
    const targets = this.clusters.map((cluster) => ({
      cluster,
      facts: cluster.facts,
      deployed: !!cluster.live,
      current: cluster.live === wanted,
      available: cluster.ready && !cluster.offline,
      readySince: cluster.readySince,
      paused: cluster.paused || this.paused,
      offline: cluster.offline,
      windowOpen: cluster.open,
    }));
    this.layout = compileStrategy(this.strategy)(targets);
    this.plan = planRollout(targets, this.layout, opened, this.paused, this.now);
    this.memory = JSON.parse(JSON.stringify(this.plan.memory));
    return this.plan.promote.map(({ cluster }) => Object.assign(cluster, { live: wanted, ready: false }));
  }

  heal(clusters = this.clusters) {
    for (const cluster of clusters)
      if (cluster.live && !cluster.ready) Object.assign(cluster, { ready: true, readySince: this.now });
  }

  /** How many clusters each round promotes, when all of them become ready between rounds. */
  rounds(): number[] {
    const sizes = [];
    for (let promoted = this.pass(); promoted.length > 0; promoted = this.pass()) {
      sizes.push(promoted.length);
      this.heal();
    }
    return sizes;
  }

  grant(kind: string, more = {}) {
    const approval = {
      kind,
      bundleUID: UID,
      rollout: this.memory.rollout.number,
      by: 'operator',
      at: new Date(this.now).toISOString(),
      ...more,
    };
    this.memory.approvals = [...(this.memory.approvals ?? []), approval];
  }

  get phase() {
    return this.memory.rollout.phase;
  }
}

export const stage = (name: string, more = {}) => ({
  name,
  clusterSelector: { matchLabels: { stage: name } },
  ...more,
});
