import { cpuSeconds, residentMegabytes } from './process-usage.js';
import type { Observer } from './requests.js';
import type { Cost } from './results.js';

const SAMPLE_EVERY_MS = 100;

/** Process IDs by name. The system's can change while it is measured. */
export interface Processes {
  readonly system: () => ReadonlyMap<string, number>;
  readonly others: ReadonlyMap<string, number>;
}

const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

/** Starts counting, and returns the function that stops. The first observer is the hub's. */
export async function startMeter(processes: Processes, observers: readonly Observer[]): Promise<() => Promise<Cost>> {
  const requestCounts = () => Promise.all(observers.map((observer) => observer.othersRequests()));
  const all = () => [...processes.system(), ...processes.others];
  const requestsBefore = await requestCounts();
  const cpuBefore = new Map(all().map(([, pid]) => [pid, cpuSeconds(pid)]));
  const peaks = new Map<string, number>();
  let peakTotal = 0;
  const sample = () => {
    const sizes = [...processes.system()].map(([name, pid]) => [name, residentMegabytes(pid)] as const);
    for (const [name, size] of sizes) peaks.set(name, Math.max(size, peaks.get(name) ?? 0));
    peakTotal = Math.max(peakTotal, sum(sizes.map(([, size]) => size)));
  };
  const timer = setInterval(sample, SAMPLE_EVERY_MS);

  return async () => {
    clearInterval(timer);
    sample();
    const costs = all().map(([name, pid]) => {
      const used = cpuSeconds(pid) - (cpuBefore.get(pid) ?? 0);
      return [name, { cpuSeconds: Number(used.toFixed(2)), peakMegabytes: Math.round(peaks.get(name) ?? 0) }] as const;
    });
    // An API server's own housekeeping and our requests in flight blur the counts by a few.
    const [hub, ...clusters] = (await requestCounts()).map(({ requests, writes }, index) => ({
      requests: Math.max(0, requests - (requestsBefore[index]?.requests ?? 0)),
      writes: Math.max(0, writes - (requestsBefore[index]?.writes ?? 0)),
    }));
    return {
      cpuSeconds: sum(costs.map(([, cost]) => cost.cpuSeconds)) || undefined,
      peakMegabytes: Math.round(peakTotal) || undefined,
      hubRequests: hub?.requests ?? 0,
      hubWrites: hub?.writes ?? 0,
      clusterRequests: sum(clusters.map(({ requests }) => requests)),
      processes: Object.fromEntries(costs),
    };
  };
}
