import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP } from '../../api/core.js';
import { defineKind } from '../../api/object.js';
import { startFleetAgent } from '../../sandbox/fleet.js';
import { applyYaml } from '../../sandbox/install.js';
import { configure } from '../agents/hub.js';
import { startSandbox, type Sandbox } from '../support/sandbox.js';
import { configMapFile, Workspace } from '../support/workspace.js';
import { EXAMPLES, patiently, STYLES, withFleet } from './fleet.js';

withFleet("Fleet's agent on our hub", () => {
  let sandbox: Sandbox;
  let workspace: Workspace;
  const edge = () => sandbox.clusters[0];

  beforeAll(async () => {
    sandbox = await startSandbox({ clusters: 1, temporal: true, controllerManager: 'hub', nodes: true });
    await configure(sandbox);
    await sandbox.startWorker();
    workspace = await Workspace.create(sandbox, 'shop');
    await applyYaml(edge().client, await workspace.run('cluster', 'token', 'edge', '-l', 'env=prod,region=eu'));
    startFleetAgent(sandbox, edge().kubeconfigPath);
  });
  afterAll(() => sandbox?.stop());

  test('registers with a token of ours, and deploys raw, Kustomize and Helm bundles', async () => {
    const applied = await sandbox.cli(['apply', '-n', 'shop', 'demo', ...STYLES, '--wait', '--timeout', '150s'], {
      cwd: EXAMPLES,
    });
    expect(applied).toMatchObject({ exitCode: 0 });
    const kinds = ['StatefulSet', 'Deployment', 'DaemonSet'].map((kind) =>
      defineKind<any>('apps/v1', kind, `${kind.toLowerCase()}s`),
    );
    const deployed = (await Promise.all(kinds.map((kind) => edge().client.list(kind)))).flat();
    const summary = deployed.map(({ metadata }) => [metadata.namespace, metadata.managedFields[0].manager]);
    expect(summary).toEqual(['cache', 'gateway', 'storefront', 'telemetry'].map((name) => [name, 'fleetagent']));
    expect(JSON.stringify(deployed.at(-1).spec)).toContain('https://metrics.eu.example.com');
  });

  test('updates, prunes, reports drift, uninstalls and checks in', async () => {
    const version = (name: string) => workspace.versionOn(edge(), name);
    const resources = [configMapFile('web', { version: '1' }), configMapFile('extra', { version: '1' })];
    await workspace.bundle('web', '1', { resources });
    await patiently(async () => (await version('extra')) === '1');
    await workspace.bundle('web', '2');
    await patiently(async () => (await version('web')) === '2' && !(await version('extra')));
    await patiently(() => workspace.untilState('web', 'Ready'));

    await edge().client.patch(CONFIG_MAP, { namespace: 'shop', name: 'web' }, { data: { version: 'edited' } });
    await patiently(async () => expect((await workspace.get(BUNDLE, 'web')).status.summary.modified).toBe(1));
    await workspace.delete(BUNDLE, 'web');
    await patiently(async () => !(await version('web')));
    await patiently(async () => !!(await workspace.get(CLUSTER, 'edge')).status.agent?.lastSeen);
  });
});
