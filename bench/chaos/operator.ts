import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import type { Kind, KubeObject } from '../../api/object.js';
import type { Approval } from '../../api/rollout.js';
import { SCHEDULE } from '../../api/schedule.js';
import { APP_NAMESPACE, APPS, CLUSTERS, contentOf, DIRECT, WORKSPACE, type App, type Version } from './apps.js';
import { revisionOf } from './checker/ledger.js';
import type { Fleet } from './fleet.js';
import type { Random } from './random.js';

export const SCHEDULES = ['window', 'freeze'];
const EXTRAS = ['red', 'green', 'blue'];

const ref = (name: string) => ({ namespace: WORKSPACE, name });

/** What a person can do to the fleet, over a connection that has no faults. */
export class Operator {
  private versions = 0;

  constructor(readonly fleet: Fleet) {}

  get<T extends KubeObject>(kind: Kind<T>, name: string): Promise<T | undefined> {
    return this.fleet.sandbox.hub.client.get(kind, ref(name));
  }

  /** Does nothing if there is no such object. */
  async patch(kind: Kind, name: string, patch: object): Promise<void> {
    if (await this.get(kind, name)) await this.fleet.sandbox.hub.client.patch(kind, ref(name), patch);
  }

  /** Creates the object, or merges `spec` into it. */
  async put(kind: Kind, name: string, spec: object, initial: object = {}): Promise<void> {
    const { client } = this.fleet.sandbox.hub;
    if (await this.get(kind, name)) await client.patch(kind, ref(name), { spec });
    else await client.create(kind, { metadata: ref(name), spec: { ...initial, ...spec } } as KubeObject);
  }

  async remove(kind: Kind, name: string): Promise<void> {
    await this.fleet.sandbox.hub.client.delete(kind, ref(name));
  }

  async release(app: App, random: Random, flaw?: Version['flaw']): Promise<string> {
    const version = { number: ++this.versions, extras: EXTRAS.filter(() => random.chance(50)), flaw };
    const { rolloutStrategy } = app;
    const initial = {
      defaultNamespace: APP_NAMESPACE,
      targets: [{ clusterSelector: {} }],
      correctDrift: { enabled: true },
      rolloutStrategy,
    };
    await this.put(BUNDLE, app.name, contentOf(app, version), initial);
    return `${app.name} ${JSON.stringify(version)}`;
  }

  /** Records a decision, as `fairlead approve` and `fairlead rollback` do. */
  async decide(
    { metadata, status }: Bundle,
    decision: Pick<Approval, 'kind' | 'partition' | 'clusters' | 'to'>,
  ): Promise<void> {
    if (!status?.rollout) return;
    const { number: rollout, bundleUID } = status.rollout;
    const approvals = [
      ...(status.approvals ?? []),
      { ...decision, bundleUID, rollout, by: 'chaos', at: new Date().toISOString() },
    ];
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { approvals } };
    await this.fleet.sandbox.hub.client.patch(BUNDLE, metadata, patch, { subresource: 'status' });
  }

  /** Approves whatever waits for a person. */
  async approve(): Promise<void> {
    for (const bundle of this.fleet.checker.wishes.now.bundles()) {
      const { conditions, removals } = bundle.status ?? {};
      if (removals?.held?.length) await this.decide(bundle, { kind: 'Removals', clusters: removals.held });
      else if (conditions?.some(({ reason }) => reason === 'AwaitingApproval'))
        await this.decide(bundle, { kind: 'Partition', partition: 'rest' });
    }
  }

  /** Lifts whatever would rightly keep the fleet from converging. Other Bundles are not touched, or a lost edit would go unseen. */
  async clearTheWay(random: Random): Promise<void> {
    for (const name of SCHEDULES) await this.remove(SCHEDULE, name);
    if (!(await this.get(CLUSTER, DIRECT))) await this.fleet.register(DIRECT);
    for (const name of CLUSTERS)
      if ((await this.get(CLUSTER, name))?.spec?.paused) await this.patch(CLUSTER, name, { spec: { paused: false } });
    for (const app of APPS) {
      const { spec, status, metadata } = (await this.get(BUNDLE, app.name)) ?? {};
      if (metadata?.deletionTimestamp) continue;
      if (spec?.paused) await this.patch(BUNDLE, app.name, { spec: { paused: false } });
      const rolledBack =
        status?.approvals?.some(({ kind }) => kind === 'Rollback') &&
        status.observedGeneration === metadata?.generation;
      if (revisionOf(spec?.resources).flawed || rolledBack) await this.release(app, random);
    }
  }
}
