import { setTimeout as sleep } from 'node:timers/promises';
import { makeApps } from '../inputs.js';
import type { Cost } from '../results.js';
import type { Scenario } from '../scenario.js';
import { REAL, World } from '../world.js';

export const agentMemory: Scenario = {
  id: 'agent-memory',
  title: "An agent's memory",
  target: 'under 100 MB resident',
  notes: ['Resident memory counts the pages of the program file that are in use, as well as its heap.'],
  systems: ['fairlead-agent', 'fleet'],
  clusters: 1,
  async run(trial) {
    const apps = makeApps(trial.scaled(100), { seed: trial.seed, objects: 10, selector: REAL });
    trial.describe(`${apps.length} raw Bundles of 10 objects on one real cluster`);
    const world = await new World(trial).start();
    const agent = `${trial.sandbox.clusters[0]?.name} agent`;
    const record = (name: string, { processes }: Cost) =>
      trial.record({ name, value: processes[agent]?.peakMegabytes ?? NaN, unit: 'MB' });

    const cost = await trial.measure('all Bundles are Ready', () => world.deploy(apps));
    trial.record({ name: "the agent's CPU for that", value: cost.processes[agent]?.cpuSeconds ?? NaN, unit: 'CPU s' });
    record('peak while deploying them all at once', cost);
    await world.verify(apps);
    await trial.untilQuiet();
    record('watching them afterwards', await trial.costOf(() => sleep(1000)));
  },
};
