import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP, EVENT, SECRET } from '../../api/core.js';
import { SCHEDULE } from '../../api/schedule.js';
import { APP_NAMESPACE, APPS, SECRET_PREFIX, WORKSPACE } from '../../bench/chaos/apps.js';
import { Campaign } from '../../bench/chaos/campaign.js';
import { differences } from '../../bench/chaos/checker/end-state.js';
import { FAULTS } from '../../bench/chaos/faults.js';
import { Fleet } from '../../bench/chaos/fleet.js';
import { Journal } from '../../bench/chaos/journal.js';
import { Random } from '../../bench/chaos/random.js';
import { eventually } from '../support/sandbox.js';

/** An unanswered request costs its whole timeout, which is over a minute. */
const QUICK_FAULTS = FAULTS.filter(({ name }) => name !== 'request unanswered');
const PATIENCE_MS = 600_000;

let fleet: Fleet;
let campaign: Campaign;

beforeAll(async () => {
  const journal = new Journal('.cache/chaos/test.log');
  fleet = await Fleet.start({ journal, replicas: 1, leaseSeconds: 6, graceSeconds: 60 });
  campaign = new Campaign(fleet, 1, QUICK_FAULTS);
  await campaign.deployAll();
  await campaign.settle();
}, PATIENCE_MS);
afterAll(() => fleet?.sandbox.stop());

test(
  'under edits and faults nothing is broken, and the fleet ends as wanted',
  async () => {
    await campaign.editDuring(campaign.storm(QUICK_FAULTS.length, 800), 1000);
    await campaign.settle();
    expect(fleet.checker.violations).toEqual([]);
    expect(campaign.faults).toBeGreaterThanOrEqual(QUICK_FAULTS.length);
    expect(fleet.checker.judged.promotions).toBeGreaterThan(APPS.length * 3);
  },
  PATIENCE_MS,
);

describe('with the workers stopped, the checker catches', () => {
  const random = new Random('sabotage');
  const app = (name) => APPS.find((each) => each.name === name);
  const place = (bundle, cluster) => fleet.checker.placement(bundle, cluster);
  const idOn = (bundle, cluster) => place(bundle, cluster).deployment.spec.deploymentID;
  const hub = () => fleet.sandbox.hub.client;
  const onCluster = (name) => ({ namespace: APP_NAMESPACE, name });
  const promote = (bundle, cluster, deploymentID) =>
    hub().patch(BUNDLE_DEPLOYMENT, place(bundle, cluster).deployment.metadata, { spec: { deploymentID } });
  const stamp = (cluster, name, version) =>
    fleet
      .server(cluster)
      .client.patch(SECRET, onCluster(name), { metadata: { annotations: { version: `version~${version}~` } } });
  let oldGated: string;

  // Leaves `gated` waiting for approval after its canary, and `paced` stuck on a version that never becomes ready.
  beforeAll(async () => {
    const { operator } = campaign;
    for (const name of ['plain', 'paced'])
      await operator.patch(BUNDLE, name, { spec: { targets: [{ clusterSelector: {} }] } });
    await campaign.deployAll();
    await campaign.settle();
    oldGated = idOn('gated', 'canary');
    await operator.release(app('gated'), random);
    await operator.release(app('paced'), random, 'unhealthy');
    await eventually(() => place('paced', 'canary').promoted.flawed, 120_000);
    await eventually(
      async () => JSON.stringify((await operator.get(BUNDLE, 'gated')).status).includes('AwaitingApproval'),
      120_000,
    );
    await Promise.all([...fleet.workers, fleet.agent].map((replicas) => replicas.stop()));
    fleet.checker.wishes.graceMs = 0;
    await fleet.history.catchUp();
    expect(fleet.checker.violations).toEqual([]);
  }, PATIENCE_MS);

  test.each([
    [
      'deletion',
      /plain-fixed was deleted on canary/,
      () => fleet.server('canary').client.delete(CONFIG_MAP, onCluster('plain-fixed')),
    ],
    [
      'deletion',
      /plain was taken off pulled/,
      () => hub().delete(BUNDLE_DEPLOYMENT, place('plain', 'pulled').deployment.metadata),
    ],
    ['budget', /while canary had yet to become ready/, () => promote('paced', 'direct', idOn('paced', 'canary'))],
    ['gate', /without an approval/, () => promote('gated', 'direct', idOn('gated', 'canary'))],
    ['order', /gated on direct was moved to version \d+, from \d+/, () => promote('gated', 'direct', oldGated)],
    ['order', /plain-login on direct went from version \d+ to 1,/, () => stamp('direct', 'plain-login', 1)],
    [
      'honesty',
      /paced on direct was reported ready/,
      () => {
        const status = { ready: true, appliedDeploymentID: idOn('paced', 'direct') };
        return hub().patch(
          BUNDLE_DEPLOYMENT,
          place('paced', 'direct').deployment.metadata,
          { status },
          { subresource: 'status' },
        );
      },
    ],
    [
      'window',
      /paced on pulled was moved to version \d+ outside its window/,
      async () => {
        const targets = { clusters: [{ clusterName: 'pulled' }] };
        await campaign.operator.put(SCHEDULE, 'freeze', {
          effect: 'Deny',
          schedule: '0 * * * * ?',
          duration: '60s',
          targets,
        });
        await fleet.history.catchUp();
        await fleet.history.catchUp();
        await promote('paced', 'pulled', idOn('paced', 'canary'));
      },
    ],
    [
      'pause',
      /gated on direct was moved to version \d+ during a pause/,
      async () => {
        await campaign.operator.patch(CLUSTER, 'direct', { spec: { paused: true } });
        await fleet.history.catchUp();
        await fleet.history.catchUp();
        await promote('gated', 'direct', idOn('gated', 'canary'));
      },
    ],
    [
      'secret',
      /events\/chaos\/leak on hub/,
      () => {
        const metadata = { namespace: WORKSPACE, name: 'leak' };
        return hub().create(EVENT, { metadata, involvedObject: metadata, message: btoa(`${SECRET_PREFIX}1`) } as any);
      },
    ],
    [
      'secret',
      /Temporal's database/,
      async () => {
        await campaign.workflows.client.workflow
          .getHandle('bundle/chaos/plain')
          .signal('reconcile', `${SECRET_PREFIX}1`);
        await fleet.scanTemporal();
      },
    ],
  ])('a breach of %s: %s', async (invariant, detail, sabotage) => {
    await sabotage();
    await fleet.history.catchUp();
    expect(fleet.checker.violations.splice(0)).toContainEqual({ invariant, detail: expect.stringMatching(detail) });
  });

  test('an end state with something missing, outdated or left over', async () => {
    const { client } = fleet.server('pulled');
    await client.delete(CONFIG_MAP, onCluster('soaked-fixed'));
    await client.create(CONFIG_MAP, { metadata: onCluster('soaked-stray') });
    await stamp('pulled', 'soaked-login', 1);
    await fleet.history.catchUp();
    expect(differences(fleet.checker)).toEqual(
      expect.arrayContaining([
        'pulled: configmaps/soaked-fixed is missing',
        'pulled: configmaps/soaked-stray is left over',
        'pulled: secrets/soaked-login is not as wanted',
      ]),
    );
  });
});
