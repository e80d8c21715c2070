import fc from 'fast-check';
import { BUNDLE_STATES } from '../../api/status.js';
import { clusterStatus } from '../../planning/cluster-status.js';
import { deliveryMode, isOffline } from '../../planning/delivery-mode.js';
import {
  addResourceCounts,
  addSummaries,
  deploymentDisplay,
  deploymentMessage,
  deploymentState,
  readyCondition,
  readyMessage,
  summarize,
  worstState,
} from '../../planning/summary.js';

const deployment = (status = {}, spec = {}) => ({
  metadata: { name: 'shop' },
  spec: { deploymentID: 'one', stagedDeploymentID: 'one', ...spec },
  status: { appliedDeploymentID: 'one', ready: true, nonModified: true, ...status },
});
const failed = { type: 'Deployed', status: 'False', reason: 'Error', message: 'bad chart' };
const unreachable = { type: 'Reachable', status: 'False', message: 'connection refused' };
const next = { deploymentID: 'two', stagedDeploymentID: 'two' };

describe('the state of a BundleDeployment', () => {
  test.each([
    ['Pending', undefined, {}],
    ['Ready', deployment(), {}],
    ['Modified', deployment({ nonModified: false }), {}],
    ['OutOfSync', deployment({ nonModified: false }, { stagedDeploymentID: 'two' }), {}],
    ['WaitApplied', deployment({}, { stagedDeploymentID: 'two' }), { desiredID: 'two' }],
    ['NotReady', deployment({ ready: false }, { stagedDeploymentID: 'two' }), {}],
    ['WaitApplied', deployment({}, next), {}],
    ['ErrApplied', deployment({ conditions: [failed] }, next), {}],
    ['ErrApplied', deployment({ conditions: [failed], attemptedDeploymentID: 'two' }, next), {}],
    ['WaitApplied', deployment({ conditions: [failed], attemptedDeploymentID: 'replaced' }, next), {}],
    ['WaitApplied', deployment(), { offline: true }],
    ['WaitApplied', deployment({ conditions: [unreachable] }), {}],
  ])('%#: %s', (state, subject, view) => expect(deploymentState(subject, view)).toBe(state));

  test('a cluster that went offline after a bad revision shows as waiting, without the old error', () => {
    const stale = deployment({ conditions: [failed], nonReadyStatus: [{ kind: 'Pod', name: 'old' }] }, next);
    expect(readyMessage(summarize([{ name: 'ws/edge', deployment: stale, offline: true }]), 'Cluster')).toBe(
      'WaitApplied(1) [Cluster ws/edge: the cluster is offline; waiting for it to return]',
    );
    expect(deploymentMessage(deployment({ conditions: [failed, unreachable] }))).toMatch(/offline.*connection refused/);
  });

  test('display shows the conditions, or their error', () => {
    expect(
      deploymentDisplay(deployment({ conditions: [failed, { type: 'Monitored', status: 'True' }] }, next)),
    ).toEqual({
      deployed: 'Error: bad chart',
      monitored: 'True',
      state: 'ErrApplied',
    });
  });
});

describe('summaries', () => {
  test('nothing to deploy is ready', () => {
    expect(summarize([])).toEqual({ desiredReady: 0, ready: 0 });
    expect(readyCondition(summarize([]), 'Cluster')).toEqual({ type: 'Ready', status: 'True' });
  });

  test('the Ready message names one item of each state, and its objects', () => {
    const settings = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'web', name: 'settings', missing: true };
    const summary = { transitioning: true, message: ['0 of 2 updated', 'image not found'] };
    const web = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'web', name: 'shop', summary };
    const items = [
      { name: 'ws/c' },
      { name: 'ws/b' },
      { name: 'ws/a', deployment: deployment({ nonModified: false, modifiedStatus: [settings] }) },
      { name: 'ws/d', deployment: deployment({ ready: false, nonReadyStatus: [web] }) },
    ];
    expect(readyMessage(summarize(items), 'Cluster').split('; ')).toEqual([
      'Modified(1) [Cluster ws/a]',
      'NotReady(1) [Cluster ws/d]',
      'Pending(2) [Cluster ws/b]',
      'configmap.v1 web/settings missing',
      'deployment.apps web/shop [progressing] 0 of 2 updated, image not found',
    ]);
  });

  test('hundreds of modified objects on a hundred clusters give a small summary', () => {
    const modifiedStatus = Array.from({ length: 300 }, (_, index) => ({ name: `o${index}`, patch: 'x'.repeat(5000) }));
    const drifted = deployment({ nonModified: false, modifiedStatus });
    const summary = summarize(Array.from({ length: 100 }, (_, index) => ({ name: `c${index}`, deployment: drifted })));
    expect(summary.modified).toBe(100);
    expect(JSON.stringify(summary).length).toBeLessThan(120_000);
  });

  const items = fc
    .array(fc.constantFrom(...BUNDLE_STATES), { maxLength: 60, size: 'max' })
    .map((states) => states.map((state, index) => ({ name: `c${index}`, state })));

  test('every state is listed within the bound, and the worst is found however late it comes', () => {
    fc.assert(
      fc.property(items, (all) => {
        const summary = summarize(all);
        const states = BUNDLE_STATES.filter((state) => state !== 'Ready' && all.some((item) => item.state === state));
        const listed = summary.nonReadyResources ?? [];
        expect(listed).toHaveLength(Math.min(10, all.length - summary.ready!));
        expect(new Set(listed.map((item) => item.bundleState))).toEqual(new Set(states));
        expect(worstState(summary)).toBe(states.at(-1));
        expect(readyMessage(summary, 'Cluster') === '').toBe(states.length === 0);
      }),
      { seed: 1 },
    );
  });

  test('neither order nor grouping changes a summary', () => {
    fc.assert(
      fc.property(items, fc.nat(60), (all, cut) => {
        expect(summarize(all.toReversed())).toEqual(summarize(all));
        expect(addSummaries([summarize(all.slice(cut)), undefined, summarize(all.slice(0, cut))])).toEqual(
          summarize(all),
        );
      }),
      { seed: 1 },
    );
  });

  test('resource counts add up by field', () => {
    const total = addResourceCounts([{ ready: 1, desiredReady: 2 }, undefined, { desiredReady: 3, missing: 1 }]);
    expect(total).toMatchObject({ ready: 1, desiredReady: 5, missing: 1, unknown: 0 });
  });
});

describe('delivery modes', () => {
  const cluster = (spec: any, recorded?: string, lastSeen?: string) => ({
    metadata: { name: 'edge', annotations: recorded ? { 'fairlead.dev/delivery': recorded } : undefined },
    spec,
    status: { agent: { lastSeen } },
  });

  test.each([
    [{}, undefined, 'Agent'],
    [{ kubeConfigSecret: 'k' }, undefined, undefined],
    [{ kubeConfigSecret: 'k' }, 'nonsense', undefined],
    [{ kubeConfigSecret: 'k' }, 'Direct', 'Direct'],
    [{ delivery: 'Agent' }, 'Direct', 'Agent'],
  ])('%j recorded as %s is %s', (spec, recorded, mode) => expect(deliveryMode(cluster(spec, recorded))).toBe(mode));

  test('an agent is offline after three intervals, and a direct cluster while it is unreachable', () => {
    const epoch = new Date(0).toISOString();
    expect([3000, 3001].map((now) => isOffline(cluster({}, undefined, epoch), undefined, now, 1000))).toEqual([
      false,
      true,
    ]);
    expect(isOffline(cluster({}), undefined, 9000, 1000)).toBe(false);
    const direct = cluster({ delivery: 'Direct' }, undefined, epoch);
    expect(isOffline(direct, deployment(), 9000, 1000)).toBe(false);
    expect(isOffline(direct, deployment({ conditions: [unreachable] }), 0, 1000)).toBe(true);
  });
});

describe("a direct Cluster's status", () => {
  const statusOf = (status: object | undefined, probe?: object): any =>
    clusterStatus({ metadata: { namespace: 'fleet', name: 'edge' }, spec: { delivery: 'Direct' }, status }, {
      deployments: [],
      now: 0,
      checkinIntervalMs: 1000,
      probe,
    } as any);
  const [waiting, up, down] = [{ ended: false }, { ended: true }, { ended: true, cause: 'no route' }];

  test.each([
    [[waiting], 'WaitCheckIn'],
    [[waiting, waiting], 'WaitCheckIn'],
    [[waiting, up], undefined],
    [[up, waiting], undefined],
    [[up, down], 'Offline'],
    [[down, waiting], 'Offline'],
    [[down, waiting, up], undefined],
  ])('after the probes %j is %s', (probes, state) => {
    const { display, conditions } = probes.reduce<any>((status, probe) => statusOf(status, probe), undefined);
    const ready = conditions.find(({ type }) => type === 'Ready');
    expect([display.state, ready.status]).toEqual([state, state ? 'False' : 'True']);
  });

  test('keeps the newest 1,000 orders to uninstall', () => {
    const orders = Array.from({ length: 1002 }, (_, i) => [
      `app-${i}`,
      { deletedAt: new Date(i * 1000).toISOString() },
    ]);
    const { pendingUninstalls } = statusOf({ pendingUninstalls: Object.fromEntries(orders) });
    expect(pendingUninstalls).toEqual(Object.fromEntries(orders.slice(2)));
  });
});
