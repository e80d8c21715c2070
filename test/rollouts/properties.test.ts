import fc from 'fast-check';
import { DEFAULT_REMOVAL_LIMITS, planRemovals } from '../../planning/removals.js';
import { catchUpDelay, keepOrDraw } from '../../workflows/resync.js';
import { Simulation, stage } from './simulation.js';

const SOAK_MS = 5000;
const options = { seed: 4, numRuns: 400 };
const EVENTS = [
  'pass',
  'pass',
  'pass',
  'heal',
  'healAll',
  'healAll',
  'sicken',
  'offline',
  'window',
  'tick',
  'push',
  'approve',
  'join',
];

const scenario = fc.record({
  budget: fc.integer({ min: 0, max: 4 }),
  canaries: fc.integer({ min: 1, max: 3 }),
  rest: fc.integer({ min: 1, max: 6 }),
  events: fc.array(fc.tuple(fc.constantFrom(...EVENTS), fc.nat(20)), { minLength: 30, maxLength: 120 }),
});

function play({ budget, canaries, rest, events }, onPass) {
  const partitions = [
    stage('canary', { soak: `${SOAK_MS}ms`, maxUnavailable: 0 }),
    stage('rest', { requireApproval: true }),
  ];
  const fleet = new Simulation({ maxUnavailable: budget, partitions }, { canary: canaries, rest }).settled().push('b');
  fleet.pass();
  const seen = { approved: false, soaked: false, healthySince: undefined };
  const canariesWell = () =>
    fleet.clusters.every((c) => c.stage !== 'canary' || (c.live === fleet.revision && c.ready && !c.offline));

  for (const [event, number] of events) {
    const cluster = fleet.clusters[number % fleet.clusters.length];
    fleet.now += 1;
    if (event === 'heal') fleet.heal([cluster]);
    if (event === 'healAll') fleet.heal();
    if (event === 'sicken') cluster.ready = false;
    if (event === 'offline') Object.assign(cluster, { offline: !cluster.offline, readySince: fleet.now });
    if (event === 'window') cluster.open = !cluster.open;
    if (event === 'tick') fleet.now += number * 500;
    if (event === 'join') fleet.join('rest');
    if (event === 'approve') {
      fleet.grant('Partition', { partition: 'rest' });
      seen.approved = true;
    }
    if (event === 'push' && number < 6 && fleet.revision !== `r${number % 2}`) {
      fleet.push(`r${number % 2}`);
      Object.assign(seen, { approved: false, soaked: false, healthySince: undefined });
    } else if (event !== 'pass') {
      seen.healthySince = canariesWell() ? (seen.healthySince ?? fleet.now) : undefined;
      continue;
    }
    seen.healthySince = canariesWell() ? (seen.healthySince ?? fleet.now) : undefined;
    seen.soaked ||= fleet.now - seen.healthySince >= SOAK_MS;
    const down = () => fleet.clusters.filter((c) => c.live && (!c.ready || c.offline)).length;
    const downBefore = down();
    const promoted = fleet.pass();
    onPass({ promoted, downBefore, downAfter: down(), ...seen });
  }
  return fleet;
}

test('no order of events exceeds the budget, skips a gate or promotes outside a window', () => {
  let pastTheGates = 0;
  const property = fc.property(scenario, (input) => {
    play(input, ({ promoted, downBefore, downAfter, approved, soaked }) => {
      expect(downAfter).toBeLessThanOrEqual(Math.max(downBefore, input.budget, 1));
      for (const cluster of promoted) {
        expect(cluster.open).toBe(true);
        if (cluster.stage !== 'rest') continue;
        expect({ approved, soaked }).toEqual({ approved: true, soaked: true });
        pastTheGates++;
      }
    });
  });
  fc.assert(property, options);
  expect(pastTheGates).toBeGreaterThan(50);
});

test('after any events, a healthy and approved fleet converges and then rests', () => {
  const property = fc.property(scenario, (input) => {
    const fleet = play(input, () => undefined);
    for (const cluster of fleet.clusters) Object.assign(cluster, { offline: false, open: true });
    fleet.grant('Partition', { partition: 'rest' });
    for (let step = 0; step < 3; step++) {
      fleet.heal();
      fleet.rounds();
      fleet.now += SOAK_MS;
    }
    expect(fleet.clusters.filter(({ live }) => live !== fleet.revision)).toEqual([]);
    const resting = fleet.memory;
    fleet.now += 3_600_000;
    expect([fleet.pass(), fleet.memory]).toEqual([[], resting]);
    expect(fleet.phase).toBe('Complete');
  });
  fc.assert(property, { ...options, numRuns: 150 });
});

describe('removal guard', () => {
  const names = (from, to) => Array.from({ length: to - from }, (_, i) => `c${from + i}`);
  const plan = (unwanted, kept, more = {}) =>
    planRemovals({
      unwanted,
      kept: new Set(kept),
      approved: new Set(),
      remembered: undefined,
      lossOf: () => ({ losing: 1, of: 1 }),
      mayChange: () => true,
      limits: DEFAULT_REMOVAL_LIMITS,
      now: 0,
      ...more,
    });

  test.each([
    [2, 2, false],
    [3, 3, true],
    [3, 11, true],
    [3, 12, false],
    [25, 100, false],
    [26, 100, true],
  ])('losing %d of %d clusters is held: %p', (losing, of, held) => {
    expect(plan(names(0, losing), names(losing, of)).remove).toHaveLength(held ? 0 : losing);
  });

  test.each([
    [3, 5, true],
    [3, 6, false],
    [2, 2, false],
  ])('a cluster losing %d of %d Bundles is held: %p', (losing, of, held) => {
    expect(plan(['c0'], names(1, 50), { lossOf: () => ({ losing, of }) }).remove).toHaveLength(held ? 0 : 1);
  });

  test('a hold outlasts the window, an approval frees exactly its set, and an undo clears it', () => {
    const remembered = plan(names(0, 4), []).remember;
    expect(plan(['c0'], names(1, 100), { remembered, now: 1e9 }).remove).toEqual([]);
    expect(plan(names(0, 4), [], { remembered, approved: new Set(['c0', 'c1', 'c2']) })).toMatchObject({
      remove: ['c0', 'c1', 'c2'],
      remember: { held: ['c3'] },
    });
    expect(plan([], names(0, 4), { remembered }).remember).toBeUndefined();
  });

  test('however a loss is split into edits within the window, no more than the limit goes unasked', () => {
    const property = fc.property(
      fc.integer({ min: 1, max: 60 }),
      fc.array(fc.integer({ min: 1, max: 8 }), { maxLength: 20 }),
      (total, edits) => {
        const removed = new Set();
        let [dropped, remembered, now] = [0, undefined, 0];
        for (const size of edits) {
          dropped = Math.min(total, dropped + size);
          const step = plan(
            names(0, dropped).filter((name) => !removed.has(name)),
            names(dropped, total),
            { remembered, now: (now += 25_000) },
          );
          remembered = step.remember;
          for (const name of step.remove) removed.add(name);
        }
        expect(removed.size).toBeLessThanOrEqual(Math.max(2, total / 4));
      },
    );
    fc.assert(property, options);
  });
});

test('a resync deadline is in [P, 1.2 P), and is kept until the period changes', () => {
  const draw = fc.double({ min: 0, max: 0.999999, noNaN: true });
  const property = fc.property(fc.integer({ min: 1000, max: 1e8 }), draw, (period, r) => {
    const resync = keepOrDraw(undefined, period, 0, () => r);
    expect(resync.at).toBeGreaterThanOrEqual(period);
    expect(resync.at).toBeLessThan(period * 1.2);
    expect(keepOrDraw(resync, period, 500, () => 1 - r)).toBe(resync);
    expect(keepOrDraw(resync, period + 1, 500, () => 0).at).toBe(period + 501);
    expect(keepOrDraw(resync, 0, 500, () => r)).toBeUndefined();
    expect(catchUpDelay(resync, resync.at + period / 10, () => r)).toBe(0);
    expect(catchUpDelay(resync, resync.at + period, () => 0.5)).toBeGreaterThan(0);
  });
  fc.assert(property, options);
});
