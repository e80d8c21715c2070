import { setTimeout as sleep } from 'node:timers/promises';
import { residentMegabytes } from '../process-usage.js';
import type { Campaign } from './campaign.js';

const SAMPLE_MS = 10_000;
const PARTS = 6;
/** With fewer samples in a part, a `helm` that happens to be running passes for growth. */
export const LEAST_MINUTES = 6;
/** The last sixth of a run may use this much more memory than the fourth. The first half is for warming up. */
const MOST_GROWTH = 1.1;
const MOST_EVENTS = 2100;

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

/** Samples memory and workflow histories for some minutes, and reports each sixth of that time. */
export async function watchGrowth({ fleet, workflows }: Campaign, minutes: number): Promise<void> {
  const { checker, options } = fleet;
  const processes = [...fleet.workers, fleet.agent].map(({ name, active }) => ({
    name,
    active,
    medians: [] as number[],
  }));
  const began = Date.now();
  for (let part = 1; part <= PARTS; part++) {
    const samples: number[][] = [];
    let longest = 0;
    do {
      await sleep(SAMPLE_MS);
      samples.push(processes.map(({ active }) => residentMegabytes(active?.pid ?? NaN)));
      longest = Math.max(longest, await workflows.longestHistory());
    } while (Date.now() < began + (minutes * 60_000 * part) / PARTS);
    processes.forEach(({ medians }, index) =>
      medians.push(Math.round(median(samples.map((sample) => sample[index] ?? 0)))),
    );
    const memory = processes.map(({ name, medians }) => `${name} ${medians.at(-1)} MB`).join(', ');
    options.journal.say(
      `minute ${Math.round((Date.now() - began) / 60_000)}: ${memory}; longest history ${longest} events`,
    );
    if (longest > MOST_EVENTS) checker.fail('process', `a workflow's history reached ${longest} events`);
  }
  for (const { name, active, medians } of processes) {
    const [warm = 0, , last = 0] = medians.slice(-3);
    if (!active?.running) checker.fail('process', `${name} did not last the run`);
    if (last > warm * MOST_GROWTH) checker.fail('process', `${name} grew from ${warm} MB to ${last} MB`);
  }
}
