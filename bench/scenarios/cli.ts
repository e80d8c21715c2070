import { BUNDLE } from '../../api/bundle.js';
import { expectCount, timeCommand, writeFolders } from '../command-line.js';
import { makeApp, makeApps, numbered } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { REAL } from '../world.js';

export const cli: Scenario = {
  id: 'cli',
  title: 'apply and render',
  target: "within 2x of Fleet's command; render of a small folder under 0.4 s",
  notes: ['`fleet test` stands for `render`. No controller runs. Memory is not measured.'],
  systems: ['fairlead', 'fleet'],
  repeatsItself: true,
  async run(trial) {
    const { seed } = trial;
    const apps = makeApps(trial.scaled(50), { seed, objects: 10, selector: REAL });
    const rendered = [
      makeApp({ seed, name: 'raw', objects: 10, selector: REAL }),
      makeApp({ seed, name: 'kustomize', objects: 10, selector: REAL, style: 'kustomize' }),
      makeApp({ seed, name: 'chart', objects: 10, selector: REAL, style: 'chart' }),
      makeApp({ seed, name: 'large', objects: trial.scaled(2000, 10), selector: REAL }),
    ];
    trial.describe(`a folder of ${apps.length} Bundles; small is 10 objects, large ${rendered.at(-1)?.objects.length}`);
    await writeFolders(trial, 'repo', apps);
    await writeFolders(trial, 'single', rendered);
    const render = trial.system === 'fleet' ? 'test' : 'render';

    for (const namespace of numbered('run', trial.runs)) {
      await trial.sandbox.addNamespace(namespace);
      await timeCommand(trial, 'apply', ['apply', '-n', namespace, 'bench', 'repo']);
      const created = await trial.hub.list(BUNDLE, { namespace, metadataOnly: true });
      if (created.length !== apps.length) throw new Error(`apply made ${created.length} of ${apps.length} Bundles`);
      const printed = await timeCommand(trial, 'apply -o -', ['apply', '-o', '-', 'bench', 'repo']);
      expectCount(printed, /^kind: Bundle$/gm, apps.length);
      for (const { bundle, objects } of rendered) {
        const { name } = bundle.metadata;
        const output = await timeCommand(trial, `render, ${name}`, [render, `single/${name}`, '-l', 'kind=real']);
        expectCount(output, /^kind: /gm, objects.length);
      }
    }
  },
};
