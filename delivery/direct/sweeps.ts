import type { Cluster } from '../../api/cluster.js';
import { keyOf } from '../../api/object.js';
import { backoffMs } from '../retry.js';

/** A sweep soon after a cluster begins to answer still leaves its deliveries a head start. */
const SOON_MS = 5000;

/** One jittered timer for each Cluster. */
export class Sweeps {
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(
    private readonly periodMs: number,
    /** Resolves with false if it failed in part, and is then repeated soon. */
    private readonly sweep: (clusterKey: string) => Promise<boolean>,
  ) {}

  /** Makes sure that the Cluster has a sweep coming. */
  keep(cluster: Cluster): void {
    if (!this.timers.has(keyOf(cluster.metadata))) this.schedule(keyOf(cluster.metadata), this.periodMs);
  }

  soon(cluster: Cluster): void {
    this.schedule(keyOf(cluster.metadata), Math.min(SOON_MS, this.periodMs));
  }

  cancel(cluster: Cluster): void {
    clearTimeout(this.timers.get(keyOf(cluster.metadata)));
    this.timers.delete(keyOf(cluster.metadata));
  }

  stop(): void {
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.timers.clear();
  }

  private schedule(key: string, delayMs: number, failures = 0): void {
    clearTimeout(this.timers.get(key));
    const again = (complete: boolean) => {
      if (this.timers.get(key) !== timer) return;
      if (complete) this.schedule(key, this.periodMs);
      else this.schedule(key, Math.min(backoffMs(failures + 1), this.periodMs), failures + 1);
    };
    const timer: NodeJS.Timeout = setTimeout(
      () => void this.sweep(key).then(again),
      delayMs * (1 + Math.random()),
    ).unref();
    this.timers.set(key, timer);
  }
}
