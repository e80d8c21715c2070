/** `fairlead` delivers directly. `floor` is the fewest necessary requests, sent by a plain pooled client. */
export const SYSTEM_NAMES = ['fairlead', 'fairlead-agent', 'fleet', 'floor'] as const;
export type SystemName = (typeof SYSTEM_NAMES)[number];

export interface ProcessCost {
  readonly cpuSeconds: number;
  readonly peakMegabytes: number;
}

export interface Cost {
  /** All processes: the system, the servers and the benchmark itself. */
  readonly cpuSeconds?: number;
  /** The system's own processes together, Temporal and `helm` included. */
  readonly peakMegabytes?: number;
  /** Not counting watches, Leases or what the benchmark sends. */
  readonly hubRequests: number;
  readonly hubWrites: number;
  readonly clusterRequests: number;
  readonly processes: Readonly<Record<string, ProcessCost>>;
}

export interface Sample {
  readonly name: string;
  readonly value: number;
  /** `s` is a time, which is compared between systems. */
  readonly unit: string;
  readonly cost?: Cost;
  /** How far it had got at the deadline. `value` is then only a lower bound. */
  readonly timedOut?: string;
}

/** All runs of one scenario on one system. */
export interface Result {
  readonly scenario: string;
  readonly system: SystemName;
  readonly scale: number;
  readonly seed: number;
  readonly command: string;
  readonly machine: string;
  readonly version: string;
  /** The inputs' sizes, in words. */
  size?: string;
  readonly samples: Sample[];
  readonly failures: string[];
}

/** The nearest-rank percentile. */
export function percentile(values: readonly number[], rank: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil((sorted.length * rank) / 100) - 1)] ?? NaN;
}

export function median(values: readonly number[]): number {
  const negated = values.map((value) => -value);
  return (percentile(values, 50) - percentile(negated, 50)) / 2;
}
