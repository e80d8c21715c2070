import type { Bundle } from '../../../api/bundle.js';
import type { ClusterPolicy } from '../../../api/cluster-policy.js';
import type { Cluster } from '../../../api/cluster.js';
import type { KubeObject } from '../../../api/object.js';
import type { Schedule } from '../../../api/schedule.js';
import type { Change } from '../history.js';

interface Criteria {
  readonly clusterName?: string;
  readonly clusterSelector?: { readonly matchLabels?: Readonly<Record<string, string>> };
}

/** What people had asked for at one moment, by `RESOURCE/NAME`. It reads only the forms that the campaign writes. */
export class Wishes {
  constructor(private readonly objects: ReadonlyMap<string, KubeObject> = new Map()) {}

  with(key: string, object: KubeObject | undefined): Wishes {
    const objects = new Map(this.objects);
    if (object) objects.set(key, object);
    else objects.delete(key);
    return new Wishes(objects);
  }

  /** With those that are being deleted. */
  entries(): [string, KubeObject][] {
    return [...this.objects];
  }

  bundles = () => this.all<Bundle>('bundles');
  policies = () => this.all<ClusterPolicy>('clusterpolicies');
  bundle = (name: string) => this.bundles().find(({ metadata }) => metadata.name === name);
  cluster = (name: string) => this.all<Cluster>('clusters').find(({ metadata }) => metadata.name === name);

  selects(entries: readonly Criteria[] | undefined, name: string): boolean {
    const cluster = this.cluster(name);
    const labels = cluster?.metadata.labels ?? {};
    const holds = ({ clusterName = name, clusterSelector }: Criteria) =>
      clusterName === name &&
      Object.entries(clusterSelector?.matchLabels ?? {}).every(([key, value]) => labels[key] === value);
    return !!cluster && !!entries?.some(holds);
  }

  wants(bundle: string, cluster: string): boolean {
    return this.selects(this.bundle(bundle)?.spec?.targets, cluster);
  }

  /** The weight of each ClusterQueue that the cluster should have. */
  queues(cluster: string): Map<string, number> {
    const policies = this.policies().filter(({ spec }) => this.selects(spec?.targets, cluster));
    const queues = policies.flatMap(({ spec }) => spec?.kueue?.weightedResources ?? []);
    return new Map(queues.map(({ name, weight }) => [name, weight]));
  }

  /** Each Schedule is `S * * * * ?` for some seconds: a part of every minute. */
  isOpen(cluster: string, time: number): boolean {
    const specs = this.all<Schedule>('schedules').flatMap(({ spec }) =>
      spec && this.selects(spec.targets?.clusters, cluster) ? [spec] : [],
    );
    const isOn = ({ schedule = '', duration = '' }) => (time / 1000 - parseInt(schedule)) % 60 < parseInt(duration);
    const allowing = specs.filter(({ effect }) => effect !== 'Deny');
    return (
      !specs.some((spec) => spec.effect === 'Deny' && isOn(spec)) && (allowing.length === 0 || allowing.some(isOn))
    );
  }

  private all<T extends KubeObject>(resource: string): T[] {
    return this.entries().flatMap(([key, object]) =>
      key.startsWith(`${resource}/`) && !object.metadata.deletionTimestamp ? [object as T] : [],
    );
  }
}

/** The wishes of the recent past. A controller acts on what it read a moment ago, so any of them can justify an act. */
export class RecentWishes {
  now = new Wishes();
  private since = 0;
  private past: { wishes: Wishes; from: number; end: Change }[] = [];

  constructor(public graceMs: number) {}

  record(key: string, object: KubeObject | undefined, change: Change): void {
    this.past = this.past.filter(({ end }) => end.notAfter >= change.notBefore - this.graceMs);
    this.past.push({ wishes: this.now, from: this.since, end: change });
    this.now = this.now.with(key, object);
    this.since = change.notBefore;
  }

  /** Whether `test` held at some time in the grace before `act`. If the act follows from a `cause`, not before that. */
  ever(act: Change, test: (wishes: Wishes, time: number) => boolean, cause?: Change): boolean {
    const earliest = Math.max(act.notBefore - this.graceMs, cause?.notBefore ?? 0);
    return [...this.past, { wishes: this.now, from: this.since, end: act }].some(({ wishes, from, end }) => {
      if (end.order <= (cause?.order ?? 0) || end.notAfter < earliest) return false;
      for (let time = Math.max(from, earliest); time < end.notAfter; time += 1000) if (test(wishes, time)) return true;
      return test(wishes, end.notAfter);
    });
  }
}
