import { amountOf, compileStrategy } from '../../planning/rollout/partitions.js';
import { Simulation, stage } from './simulation.js';

const MINUTE = 60_000;
const updating = (strategy, stages) => new Simulation(strategy, stages).settled().push('b');

test.each([
  [10, 15, 10],
  [10, 0, 0],
  [10, -1, 0],
  [10, '49%', 4],
  [5, '10%', 1],
  [10, '0%', 0],
  [10, '15', 15],
  [10, '250%', 10],
])('of %d clusters, %p is %d', (count, amount, expected) => {
  expect(amountOf(count, amount, 'maxUnavailable')).toBe(expected);
});

test.each([
  [{ maxUnavailable: 'half' }, /maxUnavailable: "half" is neither/],
  [{ partitions: [stage('a'), stage('a')] }, /another partition is named "a"/],
  [{ partitions: [stage('a', { soak: '1d' })] }, /partitions\[0\].soak: "1d" is not a duration/],
])('refuses the strategy %j', (strategy, message) => {
  expect(() => compileStrategy(strategy)([])).toThrow(message);
});

test.each([
  ['the defaults promote all at once', {}, { all: 230 }, [230]],
  ['two at a time', { maxUnavailable: 2 }, { all: 10 }, [2, 2, 2, 2, 2]],
  ['zero means one at a time', { maxUnavailable: 0 }, { all: 3 }, [1, 1, 1]],
  ['a canary of one gates the rest', { partitions: [stage('canary'), stage('rest')] }, { canary: 1, rest: 9 }, [1, 9]],
  [
    'a tolerance never covers a whole partition',
    { maxUnavailable: '100%', partitions: [stage('canary'), stage('rest')] },
    { canary: 1, rest: 9 },
    [1, 9],
  ],
  [
    'an explicit limit lets that many lag',
    { partitions: [stage('canary', { maxUnavailable: 1 }), stage('rest', { maxUnavailable: '50%' })] },
    { canary: 2, rest: 8 },
    [1, 5, 4],
  ],
  [
    'an empty partition without a gate is passed over',
    { partitions: [stage('canary'), stage('rest')] },
    { rest: 3 },
    [3],
  ],
])('%s', (_, strategy, stages, rounds) => {
  const fleet = updating(strategy, stages);
  expect(fleet.rounds()).toEqual(rounds);
  expect(fleet.phase).toBe('Complete');
  expect(fleet.memory.lastGood.revision).toBe('b');
});

test("automatic partitions have Fleet's sizes, names and pace", () => {
  const fleet = updating({ maxUnavailable: '10%' }, { all: 230 });
  expect(fleet.rounds().slice(0, 12)).toEqual([...Array(11).fill(5), 7]);
  expect(fleet.layout.budget).toBe(23);
  expect(fleet.layout.partitions.map(({ members, budget }) => [members.length, budget])).toEqual([
    ...Array(4).fill([57, 5]),
    [2, 1],
  ]);
  expect(fleet.layout.partitions[1].name).toBe('Partition 57 - 114');
});

test('first installs keep to the budget', () => {
  expect(new Simulation({ maxUnavailable: 2 }, { all: 100 }).rounds()).toEqual(Array(50).fill(2));
});

test('maxNew of zero updates clusters and adds none', () => {
  const fleet = updating({ maxNew: 0 }, { all: 2 });
  fleet.join('all');
  expect(fleet.rounds()).toEqual([2]);
});

test('a partition can name a cluster that is in no group, and the others are left out', () => {
  const fleet = updating({ partitions: [{ name: 'one', clusterName: 'all-001' }] }, { all: 3 });
  expect(fleet.pass().map(({ name }) => name)).toEqual(['all-001']);
  expect([...fleet.plan.holds.values()]).toEqual([{ kind: 'unassigned' }, { kind: 'unassigned' }]);
});

test('a cluster that is already down is updated beyond the budget', () => {
  const fleet = updating({ maxUnavailable: 1 }, { all: 4 });
  fleet.clusters[2].ready = fleet.clusters[3].ready = false;
  expect(fleet.pass().map(({ name }) => name)).toEqual(['all-002', 'all-003']);
});

test.each([
  ['paused', { paused: true }, [1, 2]],
  ['offline', { offline: true }, [2]],
  ['outside its window', { open: false }, [1]],
])('with one of two canaries %s', (_, state, rounds) => {
  const fleet = updating({ partitions: [stage('canary'), stage('rest')] }, { canary: 2, rest: 2 });
  Object.assign(fleet.clusters[0], state);
  expect(fleet.rounds()).toEqual(rounds);
});

test('pausing the Bundle passes no gate', () => {
  const fleet = updating({ partitions: [stage('canary'), stage('rest')] }, { canary: 1, rest: 2 });
  fleet.paused = true;
  expect(fleet.rounds()).toEqual([]);
  fleet.paused = false;
  expect(fleet.rounds()).toEqual([1, 2]);
});

describe('soak', () => {
  const soaking = (rest = {}) => {
    const fleet = updating(
      { partitions: [stage('canary', { soak: '30m' }), stage('rest', rest)] },
      { canary: 1, rest: 2 },
    );
    expect(fleet.rounds()).toEqual([1]);
    return fleet;
  };

  test('starts anew for a long-healthy cluster, and ends on time', () => {
    const fleet = soaking();
    expect(fleet.plan.wakeAt).toBe(fleet.now + 30 * MINUTE);
    fleet.now += 30 * MINUTE - 1;
    expect(fleet.rounds()).toEqual([]);
    fleet.now += 1;
    expect(fleet.rounds()).toEqual([2]);
  });

  test.each([true, false])('restarts after ill health (seen by a pass: %p)', (seen) => {
    const fleet = soaking();
    fleet.now += 20 * MINUTE;
    fleet.clusters[0].ready = false;
    if (seen) fleet.pass();
    fleet.heal();
    fleet.now += 15 * MINUTE;
    expect(fleet.rounds()).toEqual([]);
    expect(fleet.plan.barrier.kind).toBe('soak');
  });

  test('restarts if the canary falls ill while the next partition awaits approval', () => {
    const fleet = soaking({ requireApproval: true });
    fleet.now += 40 * MINUTE;
    fleet.pass();
    expect(fleet.plan.barrier).toEqual({ kind: 'approval', partition: 'rest' });
    fleet.clusters[0].ready = false;
    fleet.pass();
    fleet.heal();
    fleet.grant('Partition', { partition: 'rest' });
    expect(fleet.rounds()).toEqual([]);
  });

  test('on an empty partition holds until it is skipped', () => {
    const fleet = updating({ partitions: [stage('canary', { soak: '1m' }), stage('rest')] }, { rest: 2 });
    fleet.pass();
    fleet.now += 60 * MINUTE;
    expect(fleet.rounds()).toEqual([]);
    fleet.grant('Skip', { partition: 'canary' });
    expect(fleet.rounds()).toEqual([2]);
  });
});

describe('approval', () => {
  const strategy = { partitions: [stage('canary'), stage('rest', { requireApproval: true })] };

  test('covers one rollout, so A, B, A needs another', () => {
    const fleet = new Simulation(strategy, { canary: 1, rest: 2 });
    expect(fleet.rounds()).toEqual([1]);
    fleet.grant('Partition', { partition: 'rest' });
    expect(fleet.push('b').rounds()).toEqual([1]);
    expect(fleet.push('a').rounds()).toEqual([1]);
    expect(fleet.memory.rollout.number).toBe(3);
    fleet.grant('Partition', { partition: 'rest' });
    expect(fleet.rounds()).toEqual([2]);
  });

  test("of another Bundle's UID opens nothing", () => {
    const fleet = new Simulation(strategy, { canary: 1, rest: 2 });
    fleet.rounds();
    fleet.grant('Partition', { partition: 'rest', bundleUID: 'earlier' });
    expect(fleet.rounds()).toEqual([]);
  });

  test('is still needed by a cluster that joins an empty partition later', () => {
    const fleet = new Simulation(strategy, { canary: 1 });
    fleet.rounds();
    expect(fleet.phase).toBe('Complete');
    fleet.join('rest');
    expect(fleet.rounds()).toEqual([]);
  });
});

describe('progress deadline', () => {
  const failing = (more) => {
    const fleet = updating({ maxUnavailable: 1, progressDeadline: '5m', ...more }, { all: 4 });
    fleet.heal(fleet.pass());
    fleet.now += 4 * MINUTE;
    fleet.pass();
    fleet.now += 4 * MINUTE;
    fleet.pass();
    expect(fleet.phase).toBe('Progressing');
    fleet.now += MINUTE;
    fleet.pass();
    return fleet;
  };

  test('halts, and stays halted until a retry', () => {
    const fleet = failing({});
    fleet.heal();
    expect([fleet.rounds(), fleet.phase]).toEqual([[], 'Halted']);
    fleet.grant('Retry');
    expect([fleet.rounds(), fleet.phase]).toEqual([[1, 1], 'Complete']);
  });

  test('rolls back only the clusters touched, until a new revision', () => {
    const fleet = failing({ onFailure: 'Rollback' });
    expect([fleet.rounds(), fleet.phase]).toEqual([[1, 1], 'RolledBack']);
    expect(fleet.clusters.map(({ live }) => live)).toEqual(['a', 'a', 'a', 'a']);
    expect(fleet.push('c').rounds()).toEqual([1, 1, 1, 1]);
    expect(fleet.memory.history.map(({ phase }) => phase)).toEqual(['RolledBack', 'Complete']);
  });

  test('halts a first revision, which has nothing to return to', () => {
    const fleet = new Simulation({ onFailure: 'Rollback' }, { all: 2 });
    fleet.pass();
    fleet.now += 10 * MINUTE;
    fleet.pass();
    expect(fleet.memory.rollout).toMatchObject({
      phase: 'Halted',
      failure: expect.stringContaining('no earlier good revision'),
    });
  });

  test('does not run during an approval or a closed window', () => {
    const fleet = updating(
      { progressDeadline: '1m', partitions: [stage('canary'), stage('rest', { requireApproval: true })] },
      { canary: 2, rest: 1 },
    );
    fleet.clusters[0].open = false;
    for (const open of [false, true]) {
      fleet.clusters[0].open = open;
      fleet.rounds();
      fleet.now += 60 * MINUTE;
      fleet.pass();
      expect(fleet.phase).toBe('Progressing');
    }
  });

  test.each([
    [1, 'Complete'],
    [6, 'RollingBack'],
  ])('with %d of 10 clusters gone offline, the rollout is %s', (count, phase) => {
    const fleet = updating({ progressDeadline: '1m', onFailure: 'Rollback' }, { all: 10 });
    fleet.heal(fleet.pass());
    for (const cluster of fleet.clusters.slice(0, count)) cluster.offline = true;
    fleet.pass();
    fleet.now += MINUTE;
    fleet.pass();
    expect(fleet.phase).toBe(phase);
  });
});
