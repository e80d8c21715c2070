import { median, SYSTEM_NAMES, type Cost, type Result, type Sample, type SystemName } from '../results.js';

export const SYSTEM_LABELS: Record<SystemName, string> = {
  fairlead: 'Fairlead',
  'fairlead-agent': 'Fairlead, by agent',
  fleet: 'Fleet',
  floor: 'Write floor',
};

/** All runs of one measurement on one system. */
export interface Row {
  readonly name: string;
  readonly system: SystemName;
  readonly unit: string;
  readonly samples: readonly Sample[];
  readonly median: number;
  /** A run timed out, so the true median may be higher. */
  readonly isLowerBound: boolean;
}

/** One list per measurement, with a row for each system. Pass the results of one scenario at one scale. */
export function measurementsOf(results: readonly Result[]): Row[][] {
  const names = new Set(results.flatMap(({ samples }) => samples.map(({ name }) => name)));
  return [...names].map((name) =>
    SYSTEM_NAMES.flatMap((system) => {
      const samples = results.find((result) => result.system === system)?.samples.filter((each) => each.name === name);
      if (!samples?.[0]) return [];
      const isLowerBound = samples.some(({ timedOut }) => timedOut);
      return {
        name,
        system,
        samples,
        isLowerBound,
        unit: samples[0].unit,
        median: median(samples.map((s) => s.value)),
      };
    }),
  );
}

export function medianCost({ samples }: Row, field: Exclude<keyof Cost, 'processes'>): number | undefined {
  const values = samples.flatMap(({ cost }) => cost?.[field] ?? []);
  return values.length > 0 ? median(values) : undefined;
}

/** Three significant digits, and whole numbers in full. */
export function figure(value: number): string {
  return value.toLocaleString('en-US', value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

export function valueText({ median, unit, isLowerBound }: Row): string {
  return `${isLowerBound ? '> ' : ''}${figure(median)} ${unit}`.trim();
}

/** How many times as long `slow` took as `fast`. A timeout makes that a bound, and two make it unknown. */
export function ratioText(slow?: Row, fast?: Row): string {
  if (!slow || !fast || slow.unit !== 's' || (slow.isLowerBound && fast.isLowerBound)) return '';
  const bound = slow.isLowerBound ? '> ' : fast.isLowerBound ? '< ' : '';
  return `${bound}${(slow.median / fast.median).toFixed(2)}x`;
}
