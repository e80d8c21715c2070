import { makeApp } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { REAL, World } from '../world.js';

export const handOver: Scenario = {
  id: 'hand-over',
  title: 'From the end of a worker to its standby at work',
  target: 'the Lease is handed over within 2 s of SIGTERM; the standby is working within 20 s of kill -9',
  notes: [
    'The Lease lasts its default of 15 s, and Temporal is a separate server.',
    'Each edit is made once the worker has ended, so only the standby can apply it.',
  ],
  systems: ['fairlead'],
  clusters: 1,
  async run(trial) {
    trial.describe('one ConfigMap on one real cluster');
    const world = await new World(trial).start();
    const at = (revision: number) => makeApp({ seed: trial.seed, name: 'kept', objects: 1, selector: REAL, revision });
    await world.deploy([at(0)]);
    const seenAt = await world.watchRevisions();

    for (const [index, signal] of (['SIGTERM', 'SIGKILL'] as const).entries()) {
      const active = trial.processes.get('worker');
      const standby = await trial.sandbox.startWorker({ env: trial.env, wait: false });
      await standby.untilLogged('standing by');
      trial.processes.set('worker', standby);
      const app = at(index + 1);
      const began = performance.now();
      const mark = (what: string) =>
        trial.record({ name: `${signal}: ${what}`, value: (performance.now() - began) / 1000, unit: 's' });

      active?.signal(signal);
      await Promise.all([
        standby.untilLogged('took the Lease').then(() => mark('the standby has the Lease')),
        active?.exited.then(() => world.edit(app)),
      ]);
      await trial.until('edits applied', 1, () => Number(seenAt.has(app.revision)), 20);
      mark('it has applied an edit');
    }
  },
};
