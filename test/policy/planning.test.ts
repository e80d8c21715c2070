import fc from 'fast-check';
import { formatMillis, parseMillis } from '../../api/quantity.js';
import { patientSlots } from '../../hub/policies/slots.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { compilePolicy } from '../../planning/policy/assignment.js';
import { Census } from '../../planning/policy/capacity.js';
import { compileIntent } from '../../planning/policy/intent.js';
import { Progress } from '../../planning/policy/progress.js';
import { divideCapacity } from '../../planning/policy/quotas.js';
import { reportOf } from '../../planning/policy/report.js';
import { divide } from '../../planning/policy/shares.js';
import { policyStatus } from '../../planning/policy/status.js';
import { readyNode } from '../../sandbox/kueue.js';

const policyOf = (kueue: object, spec: object = {}): any => ({
  metadata: { namespace: 'fleet', name: 'gpu', generation: 1 },
  spec: { enableKueue: true, targets: [{ clusterSelector: {} }], kueue, ...spec },
});
const queues = (count: number) => Array.from({ length: count }, (_, index) => ({ name: `q${index}` }));

function divided(policy, nodes, slices = []) {
  const intent = compileIntent(policy);
  const census = new Census(intent);
  slices.forEach((slice) => census.addSlice(slice));
  nodes.forEach((node) => census.addNode(node));
  const division = divideCapacity(intent, census.result());
  return { ...division, of: (resource: string) => division.quotas.map(({ resources }) => resources[resource]) };
}

describe('quantities', () => {
  test.each([
    ['1.5Gi', 1610612736000n],
    ['500m', 500n],
    ['.5', 500n],
    [16, 16000n],
    ['12e3', 12000000n],
    ['1E', 10n ** 21n],
    ['100u', 1n],
    ['-2k', -2000000n],
    ['9007199254740993', 9007199254740993000n],
  ])('%s is exact', (text, millis) => expect(parseMillis(text)).toBe(millis));

  test.each(['', '.', 'Gi', '4GB', '4 Gi', '1,5', '1e999999', '1K', undefined])('%p is not one', (text) =>
    expect(parseMillis(text)).toBeUndefined(),
  );

  test('what is written reads back', () => {
    const amounts = fc.tuple(fc.bigInt(0n, 10n ** 9n), fc.constantFrom(1n, 1000n, 1000n * 2n ** 30n));
    const readsBack = ([count, unit], binary) => parseMillis(formatMillis(count * unit, binary)) === count * unit;
    fc.assert(fc.property(amounts, fc.boolean(), readsBack), { seed: 1 });
  });
});

describe('shares', () => {
  test.each([
    [16n, [3, 1, 1], [10n, 3n, 3n]],
    [47500n, [1, 1, 1], [15834n, 15833n, 15833n]],
    [2n, [1, 1, 1], [1n, 1n, 0n]],
    [5n, [0, 1, 1], [0n, 3n, 2n]],
  ])('%s at weights %j', (total, weights, shares) => expect(divide(total, weights)).toEqual(shares));

  test('they sum to the total, and each is within one of its exact part', () => {
    const weights = fc.array(fc.nat(1_000_000), { minLength: 1, maxLength: 30 }).filter((all) => all.some(Boolean));
    const holds = (total: bigint, all: number[]) => {
      const [shares, sum] = [divide(total, all), BigInt(all.reduce((a, b) => a + b))];
      expect(shares.reduce((a, b) => a + b)).toBe(total);
      const errors = shares.map((share, index) => share * sum - total * BigInt(all[index]));
      expect(errors.filter((error) => error >= sum || error <= -sum)).toEqual([]);
    };
    fc.assert(fc.property(fc.bigInt(0n, 2n ** 70n), weights, holds), { seed: 2, numRuns: 300 });
  });
});

describe('counting', () => {
  const mixed = [readyNode('a', { 'gpu.intel.com/i915': '5', 'gpu.intel.com/xe': '7', cpu: '8', memory: '1Gi' })];

  test("equal weights give Intel's split of each kind of GPU", () => {
    const { of } = divided(policyOf({ equalResources: queues(4) }), mixed);
    expect([of('gpu.intel.com/i915').join(), of('gpu.intel.com/xe').join()]).toEqual(['2,1,1,1', '2,2,2,1']);
  });

  test('fewer GPUs than queues is a warning that names the queue left out', () => {
    const { of, warnings } = divided(policyOf({ equalResources: queues(6) }), mixed);
    expect(of('gpu.intel.com/i915').join()).toBe('1,1,1,1,1,0');
    expect(warnings).toEqual([expect.stringMatching(/gpu.intel.com\/i915 .* q5$/)]);
  });

  test('losing every node lowers the quotas to zero, with a warning', () => {
    const { of, warnings } = divided(policyOf({ equalResources: queues(2) }), []);
    expect([of('gpu.intel.com/xe'), warnings]).toEqual([['0', '0'], [expect.stringContaining('on any node')]]);
  });

  test.each([
    [undefined, '1'],
    ['All', '3'],
  ])('with countNodes %s, a ready, a cordoned and an unready node give %s', (countNodes, total) => {
    const [ready, cordoned, down] = ['a', 'b', 'c'].map((name) => readyNode(name, { 'gpu.intel.com/xe': '1' }));
    cordoned.spec = { unschedulable: true };
    down.status.conditions[0].status = 'Unknown';
    const { of } = divided(policyOf({ countNodes, equalResources: queues(1) }), [ready, cordoned, down]);
    expect(of('gpu.intel.com/xe')).toEqual([total]);
  });

  test('a node counts for one flavor, and a fixed total replaces only its own count', () => {
    const flavors = [
      { name: 'h100', nodeLabels: { model: 'h100' }, resources: ['nvidia.com/gpu'] },
      { name: 'other', resources: ['nvidia.com/gpu'] },
      { name: 'amd', resources: ['amd.com/gpu'], capacity: { 'amd.com/gpu': 16, memory: '1.5Ti' } },
    ];
    const { capacity, objects } = divided(policyOf({ flavors, equalResources: queues(1) }), [
      readyNode('a', { 'nvidia.com/gpu': '8', cpu: '10' }, { model: 'h100' }),
      readyNode('b', { 'nvidia.com/gpu': '2', cpu: '20' }),
      readyNode('c', { 'amd.com/gpu': '4', cpu: '30' }),
      readyNode('d', { cpu: '40' }, { model: 'h100' }),
    ]);
    expect(capacity.map(({ resources }) => resources)).toEqual([
      { 'nvidia.com/gpu': '8', cpu: '10', memory: '0' },
      { 'nvidia.com/gpu': '2', cpu: '20', memory: '0' },
      { 'amd.com/gpu': '16', cpu: '30', memory: '1536Gi' },
    ]);
    const [group] = objects.at(-1).spec.resourceGroups;
    expect(group.coveredResources).toEqual(['amd.com/gpu', 'cpu', 'memory', 'nvidia.com/gpu']);
    for (const { resources } of group.flavors)
      expect(resources.map(({ name }) => name)).toEqual(group.coveredResources);
  });

  test("DRA counts a node's CPU once, a pool's newest generation only, and no device without a node", () => {
    const slice = (generation, names, more = {}) => ({
      spec: {
        ...{ driver: 'gpu.intel.com', nodeName: 'a', pool: { name: 'a', generation } },
        devices: names.map((name) => (name === 'bare' ? { name } : { name, basic: { attributes: {} } })),
        ...more,
      },
    });
    const slices = [
      ...[slice(1, ['old']), slice(2, ['g0', 'g1']), slice(2, ['g2', 'bare']), slice(1, ['older'])],
      slice(1, ['nic'], { driver: 'net.example.com' }),
      slice(1, ['remote'], { nodeName: undefined, pool: { name: 'fabric' } }),
    ];
    const policy = policyOf({ equalResources: queues(1) }, { resourceRegistration: 'dra' });
    const { capacity } = divided(policy, [readyNode('a', { cpu: '4' }), readyNode('b', { cpu: '4' })], slices);
    expect(capacity[0]).toMatchObject({ nodes: 1, resources: { 'dra.gpu.intel.com': '3', cpu: '4' } });
  });
});

describe('a spec', () => {
  const train = [{ name: 'train', namespace: 'ml' }];
  const flavor = (more) => ({ flavors: [{ name: 'f', resources: ['x.io/gpu'], ...more }] });
  const facts = (labels = {}, spec = {}, groups = []) =>
    clusterFacts({ metadata: { namespace: 'fleet', name: 'edge', labels }, spec }, groups);

  test.each([
    [{ equalResources: queues(1), weightedResources: [{ name: 'q0', weight: 2 }] }, {}, /ClusterQueue q0 is already/],
    [{ equalResources: queues(2).map((queue) => ({ ...queue, localQueues: train })) }, {}, /LocalQueue ml\/train is/],
    [flavor({ capacity: { memory: '4TB' } }), {}, /flavors\[0\].capacity: memory: "4TB" is not a quantity/],
    [flavor({ capacity: { 'x.io/gpu': '1.5' } }), {}, /"1.5" is not a whole number/],
    [flavor({ capacity: { cpu: -1 } }), {}, /cpu: -1 is negative/],
    [flavor({ resources: ['nvidia gpu'] }), {}, /"nvidia gpu" is not a resource name/],
    [flavor({ nodeLabels: { model: 'a b' } }), {}, /nodeLabels: "a b"/],
    [flavor({}), { resourceRegistration: 'dra' }, /flavor f counts nothing.*draDrivers/],
    [{ equalResources: queues(1) }, { targets: [{ weights: { reserch: 2 } }] }, /no queue "reserch"/],
    [{ weightedResources: [{ name: 'a', weight: 0 }] }, {}, /every queue has weight 0/],
  ])('with %j %j is refused by name, and leaves clusters alone', (kueue, spec, message) => {
    const compiled = compilePolicy(policyOf(kueue, spec));
    expect([compiled.problem, compiled.assign(facts()).mode]).toEqual([expect.stringMatching(message), 'leave']);
  });

  test('the first target that matches gives the weights, and one without criteria matches nothing', () => {
    const targets = [
      {},
      { clusterSelector: { matchLabels: { lab: 'y' } }, weights: { q1: 9 } },
      { clusterName: 'edge' },
    ];
    const { assign } = compilePolicy(policyOf({ equalResources: queues(2) }, { targets }));
    const weights = (cluster) => assign(cluster).intent.queues.map(({ weight }) => weight);
    expect([weights(facts({ lab: 'y' })), weights(facts())]).toEqual([
      [1, 9],
      [1, 1],
    ]);
    expect(assign(facts({}, { paused: true })).mode).toBe('preview');
    expect(compilePolicy(policyOf({}, { targets: [] })).assign(facts()).targeted).toBe(false);
  });

  test('a cluster whose group has a broken selector is left alone, not cleaned up', () => {
    const broken = {
      metadata: { name: 'lab' },
      spec: { selector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } },
    };
    const { assign } = compilePolicy(policyOf({}, { targets: [{ clusterGroup: 'lab' }] }));
    expect(assign(facts({}, {}, [broken]))).toMatchObject({ mode: 'leave', reason: expect.stringContaining('lab') });
  });
});

test('status stays small at 10,000 clusters, and lists the worst first', () => {
  const { of, objects, ...findings } = divided(policyOf({ equalResources: queues(1000) }), []);
  const healthy = reportOf('', findings);
  const reports = Array.from({ length: 10_000 }, (_, index) => ({ ...healthy, name: `edge-${index}` }));
  reports.push(reportOf('zulu', { problems: [{ state: 'Unreachable', message: 'x'.repeat(9000) }] }));
  const status = policyStatus(policyOf({}), reports, undefined).statusFrom(undefined);
  expect(status).toMatchObject({ readyClusters: 10_000, states: { Unreachable: 1, Ready: 10_000 } });
  expect(status.clusters[0].name).toBe('zulu');
  expect(JSON.stringify(status).length).toBeLessThan(64_000);
});

test('a resync during a pass waits for its cleanup, and then counts the hardware again', () => {
  const progress = new Progress('edge', 'basis');
  progress.begin();
  progress.resync();
  progress.finish('apply', { findings: {}, capacity: [], leftovers: true }, 0);
  progress.resync();
  expect([progress.due.phase, progress.report]).toEqual(['cleanUp', undefined]);
  progress.begin();
  progress.finish('cleanUp', { findings: {} }, 0);
  expect([progress.due, progress.capacity, progress.report.state]).toEqual([
    { phase: 'apply', at: 0 },
    undefined,
    'Ready',
  ]);
});

test('jobs that never end keep no slot', async () => {
  const inSlot = patientSlots(1, 5);
  for (let stuck = 0; stuck < 3; stuck++) void inSlot(() => new Promise(() => undefined));
  await expect(inSlot(async () => 'done')).resolves.toBe('done');
});
