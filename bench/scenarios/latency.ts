import { setTimeout as sleep } from 'node:timers/promises';
import { makeApp } from '../inputs.js';
import { median, percentile } from '../results.js';
import type { Scenario } from '../scenario.js';
import { FLEET_AGENT_NOTE } from '../systems/fleet.js';
import { REAL, World } from '../world.js';
import { fanOutInputs } from './fan-out.js';

/** Long enough that one edit's aftermath does not delay the next. */
const GAP_MS = 500;
const MAX_LOAD_MS = 30_000;

export const latency: Scenario = {
  id: 'latency',
  title: 'From one edit to the applied object',
  target: 'median 100 ms at rest; p99 under 2 s under load',
  notes: [
    FLEET_AGENT_NOTE,
    `The load is the fan-out scenario, followed for at most ${MAX_LOAD_MS / 1000} s. Edits are ${GAP_MS} ms apart.`,
    'With fewer than 100 edits in a run, its p99 is its slowest edit.',
  ],
  systems: ['fairlead', 'fleet', 'floor'],
  clusters: 1,
  async run(trial) {
    const load = fanOutInputs(trial);
    trial.describe(`one ConfigMap on one real cluster; the load is ${load.size}`);
    const world = await new World(trial, load.clusters).start();
    const at = (revision: number) =>
      makeApp({ seed: trial.seed, name: 'edited', objects: 1, selector: REAL, revision });
    await world.deploy([at(0)]);
    const seenAt = await world.watchRevisions();

    let revision = 0;
    async function editWhile(phase: string, goOn: (edits: number) => boolean): Promise<void> {
      const times: number[] = [];
      do {
        await sleep(GAP_MS);
        const app = at(++revision);
        const began = performance.now();
        await world.edit(app);
        await trial.until(`edits applied ${phase}`, 1, () => Number(seenAt.has(app.revision)), 20);
        times.push(((seenAt.get(app.revision) ?? NaN) - began) / 1000);
      } while (goOn(times.length));
      trial.record({ name: `median ${phase}`, value: median(times), unit: 's' });
      trial.record({ name: `p99 ${phase}`, value: percentile(times, 99), unit: 's' });
      trial.record({ name: `edits ${phase}`, value: times.length, unit: '' });
    }

    await editWhile('at rest', (edits) => edits < trial.scaled(15, 3));
    let loadEndsAt = performance.now() + MAX_LOAD_MS;
    const loading = world.fanOut(load.apps).then(() => void (loadEndsAt = 0));
    const editing = editWhile('under load', () => performance.now() < loadEndsAt);
    await Promise.race([editing, loading.then(() => editing)]);
  },
};
