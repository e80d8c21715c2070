import { BUNDLE, type BundleSpec } from '../../api/bundle.js';
import { CONFIG_MAP } from '../../api/core.js';
import { APP_NAMESPACE, makeApp, numbered, type App } from '../inputs.js';
import { median } from '../results.js';
import type { Scenario } from '../scenario.js';
import { REAL, World } from '../world.js';

const EDITS = 5;

export const drift: Scenario = {
  id: 'drift',
  title: 'From an edit on the cluster to its report, and to its correction',
  target: 'under 2 s',
  notes: [
    'Drift is reported when the Bundle counts the cluster as modified, and corrected when the ConfigMap is as it was.',
    'Each edit is to another Bundle, since repeated corrections of one are slowed down on purpose.',
  ],
  systems: ['fairlead', 'fairlead-agent'],
  clusters: 1,
  async run(trial) {
    const edits = trial.scaled(EDITS);
    trial.describe(`${edits} edits of each sort, to Bundles of 10 objects on one real cluster`);
    const appsNamed = (prefix: string, spec?: BundleSpec) =>
      numbered(prefix, edits).map((name) => makeApp({ seed: trial.seed, name, objects: 10, selector: REAL, spec }));
    const [reported, corrected] = [appsNamed('reported'), appsNamed('corrected', { correctDrift: { enabled: true } })];
    const world = await new World(trial).start();
    await world.deploy([...reported, ...corrected]);
    const cluster = trial.clusters[0]!;
    const bundles = await trial.watch(trial.hub, BUNDLE);
    const configMaps = await trial.watch(cluster, CONFIG_MAP, { namespace: APP_NAMESPACE });
    const configMapOf = ({ bundle }: App) => ({ namespace: APP_NAMESPACE, name: bundle.metadata.name });

    async function timeEdits(outcome: string, apps: readonly App[], isDone: (app: App) => boolean): Promise<void> {
      const times: number[] = [];
      for (const app of apps) {
        await trial.untilQuiet();
        const began = performance.now();
        // The reply enters `configMaps` at once, so the value from before the edit is not taken for a correction.
        await cluster.patch(CONFIG_MAP, configMapOf(app), { data: { revision: 'edited' } });
        await trial.until(`edits ${outcome}`, 1, () => Number(isDone(app)));
        times.push((performance.now() - began) / 1000);
      }
      trial.record({ name: `${outcome}: median`, value: median(times), unit: 's' });
      trial.record({ name: `${outcome}: slowest`, value: Math.max(...times), unit: 's' });
    }

    await timeEdits(
      'reported',
      reported,
      ({ bundle }) => bundles.get(bundle.metadata)?.status?.summary?.modified === 1,
    );
    await timeEdits('corrected', corrected, (app) => configMaps.get(configMapOf(app))?.data?.revision === app.revision);
    await world.verify(corrected);
  },
};
