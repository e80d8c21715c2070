import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { CLUSTER_GROUP } from '../../api/cluster-group.js';
import { CLUSTER } from '../../api/cluster.js';
import { clusterNamespaceName } from '../../api/names.js';
import { parseDocuments } from '../../api/yaml.js';
import { startSandbox, type Sandbox } from '../support/sandbox.js';
import { Workspace } from '../support/workspace.js';
import { EXAMPLES, fleetCli, STYLES, withFleet } from './fleet.js';

const CLUSTERS = {
  dev: { env: 'dev', region: 'eu' },
  'prod-eu': { env: 'prod', region: 'eu' },
  'prod-us': { env: 'prod', region: 'us' },
};

const objectsIn = (yaml: string) => parseDocuments(yaml, 'output').map(({ value }) => value as any);

/** An object that `target` prints, without the differences that docs/takeover.md lists. */
function comparable({ status, ...object }) {
  if (object.kind === 'Content') return { ...object, content: `${gunzipSync(Buffer.from(object.content, 'base64'))}` };
  const { metadata, spec } = object;
  delete metadata.finalizers;
  delete metadata.annotations?.['fairlead.dev/revision'];
  delete metadata.labels['fleet.cattle.io/content-name'];
  for (const { helm } of [spec.options, spec.stagedOptions]) if (helm) helm.values ??= {};
  return { ...object, metadata: { annotations: {}, ...metadata } };
}

withFleet("Fleet's command line and ours", () => {
  let sandbox: Sandbox;

  beforeAll(async () => {
    sandbox = await startSandbox();
    const workspace = await Workspace.create(sandbox, 'shop');
    await workspace.put(CLUSTER_GROUP, 'default', { spec: { selector: {} } });
    for (const [name, labels] of Object.entries(CLUSTERS)) {
      await workspace.put(CLUSTER, name, { spec: {} }, labels);
      const status = { namespace: clusterNamespaceName('shop', name) };
      await workspace.patch(CLUSTER, name, { status }, { subresource: 'status' });
    }
  });
  afterAll(() => sandbox?.stop());

  async function both(args: string[]) {
    const [theirs, ours] = await Promise.all([fleetCli(sandbox, args), sandbox.cli(args, { cwd: EXAMPLES })]);
    expect(ours).toMatchObject({ exitCode: 0 });
    return { theirs: theirs.stdout, ours: ours.stdout };
  }

  const apply = (example: string) => both(['apply', '-n', 'shop', '--commit', 'abc123', '-o', '-', 'demo', example]);

  async function target(bundle: string) {
    const file = join(sandbox.folder, 'bundle.yaml');
    await writeFile(file, bundle);
    const { theirs, ours } = await both(['target', '-b', file]);
    return { theirs: objectsIn(theirs).map(comparable), ours: objectsIn(ours).map(comparable) };
  }

  test.each(STYLES)('make the same Bundle, Content and BundleDeployments of examples/%s', async (example) => {
    const applied = await apply(example);
    expect(objectsIn(applied.ours)).toEqual(objectsIn(applied.theirs));
    const { theirs, ours } = await target(applied.theirs);
    expect(ours.map(({ kind }) => kind)).toEqual(['Content', ...Object.keys(CLUSTERS).map(() => 'BundleDeployment')]);
    expect(ours).toEqual(theirs);
  });

  test('differ on examples/staged in our own rollout fields, and in the partitions that are shown', async () => {
    const applied = await apply('staged');
    const [bundle] = objectsIn(applied.ours);
    const { onFailure, progressDeadline, partitions, ...strategy } = bundle.spec.rolloutStrategy;
    bundle.spec.rolloutStrategy = {
      ...strategy,
      partitions: partitions.map(({ soak, requireApproval, ...partition }) => partition),
    };
    expect([bundle]).toEqual(objectsIn(applied.theirs));
    const { theirs, ours } = await target(applied.theirs);
    expect(ours).toHaveLength(4);
    expect(ours.slice(0, 2)).toEqual(theirs);
  });
});
