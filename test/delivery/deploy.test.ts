import { startSandbox, type Sandbox } from '../support/sandbox.js';
import { configMap, crd, Rig, workload } from './rig.js';

let sandbox: Sandbox;
let rig: Rig;

beforeAll(async () => {
  sandbox = await startSandbox({ nodes: true });
  rig = await new Rig(sandbox).start();
});
afterEach(() => expect(rig.errors).toEqual([]));
afterAll(async () => {
  await rig?.stop();
  await sandbox?.stop();
});

test('smoke', async () => {
  const t = await rig.cluster();
  const widget = { apiVersion: 'a.test/v1', kind: 'Widget', metadata: { name: 'w' }, spec: { a: 1 } };
  console.log(
    JSON.stringify(
      (await t.deploy('app', [configMap('a'), configMap('b'), workload('web'), crd('a.test'), widget])).status,
    ),
  );
  await t.deploy('app', [configMap('a', { x: 'a\u0085\u2028\u007f' }), workload('web')]);
  await t.create(configMap('theirs'));
  await t.put('other', [configMap('theirs')]);
  console.log(
    JSON.stringify((await t.until('other', 'ErrApplied')).status),
    await t.helm('history', 'app'),
    await t.history(),
  );
  await t.remove('app');
  console.log(await t.writes(), rig.logged, rig.wakes);
});
