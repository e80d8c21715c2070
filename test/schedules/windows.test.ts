import fc from 'fast-check';
import { InputError } from '../../api/errors.js';
import { clusterFacts } from '../../planning/cluster-facts.js';
import { parseCron } from '../../planning/cron.js';
import { scheduleOutlook } from '../../planning/schedule-status.js';
import { compileWindows } from '../../planning/windows.js';

const MINUTE = 60_000;
const utc = (text: string) => Date.parse(`${text.replace(' ', 'T')}Z`);
const shown = (time?: number) => time && new Date(time).toISOString().slice(0, 16).replace('T', ' ');

const schedule = (name: string, cron: string, duration?: string, more = {}): any => ({
  metadata: { name, namespace: 'ws' },
  spec: { schedule: cron, duration, targets: { clusters: [{ clusterSelector: {} }] }, ...more },
});
const cluster = (name = 'edge', { labels = {}, timeZone = '', groups = [] }: any = {}) =>
  clusterFacts({ metadata: { name, namespace: 'ws', labels }, spec: { timeZone } }, groups);

/** The next `count` times at which the cluster opens or closes. */
function edges(schedules: any[], from: string, count: number, facts = cluster()) {
  const windows = compileWindows(schedules);
  let time: number | undefined = utc(from);
  return Array.from({ length: count }, () => {
    time &&= windows.at(facts, time).changesAt;
    return time && `${windows.at(facts, time).open ? 'opens' : 'closes'} ${shown(time)}`;
  });
}

describe('cron', () => {
  test.each([
    ['0 30 1 ? * 2-6', '2027-01-29 01:30', '2027-02-01 01:30'],
    ['30 1 * * 1-5', '2027-01-29 01:30', '2027-02-01 01:30'],
    ['0 0 0 ? * 1', '2027-01-31 00:00', '2027-02-07 00:00'],
    ['0 0 * * 0', '2027-01-31 00:00', '2027-02-07 00:00'],
    ['0 0 * * 7', '2027-01-31 00:00', '2027-02-07 00:00'],
    ['0 0 0 ? * L', '2027-01-30 00:00', '2027-02-06 00:00'],
    ['0 0 3 * mon', '2027-02-01 00:00', '2027-02-03 00:00'],
    [' 0  0 2 ? feb,Mar Sat ', '2027-02-06 02:00', '2027-02-13 02:00'],
    ['0 10/25 * * * ?', '2027-01-28 12:10', '2027-01-28 12:35'],
    ['0 10-30/15 * * * ?', '2027-01-28 12:10', '2027-01-28 12:25'],
    ['0 0 0 L * ?', '2027-01-31 00:00', '2027-02-28 00:00'],
    ['0 0 18 L-3 * ?', '2027-01-28 18:00', '2027-02-25 18:00'],
    ['0 0 0 L-29 * ?', '2027-03-02 00:00', '2027-04-01 00:00'],
    ['0 0 0 L-28 2 ?', '2028-02-01 00:00', '2032-02-01 00:00'],
    ['0 0 0 LW * ?', '2027-01-29 00:00', '2027-02-26 00:00'],
    ['0 0 0 15W 5,8 ?', '2027-05-14 00:00', '2027-08-16 00:00'],
    ['0 0 0 ? * 2L', '2027-02-22 00:00', '2027-03-29 00:00'],
    ['0 0 0 ? * 2#1', '2027-02-01 00:00', '2027-03-01 00:00'],
    ['0 0 0 1 1 ? 2030,2035', '2030-01-01 00:00', '2035-01-01 00:00'],
    ['@weekly', '2027-01-31 00:00', '2027-02-07 00:00'],
    ['@monthly', '2027-02-01 00:00', '2027-03-01 00:00'],
  ])('%s fires at %s and %s', (expression, first, second) => {
    const { next } = parseCron(expression);
    const time = next(utc('2027-01-28 12:00'));
    expect([shown(time), shown(next(time))]).toEqual([first, second]);
  });

  test.each([
    ['', 'five cron fields'],
    ['2027-01-01T00:00:00', 'five cron fields'],
    ['@reboot', 'five cron fields'],
    ['0 0 0 1 * MON', 'restricts both'],
    ['0 0 0 ? * 0', 'dayOfWeek'],
    ['0 0 25 * * ?', 'hour'],
    ['0 0 0 30 2 ?', 'no date'],
    ['0 0 0 L-30 2 ?', 'no date'],
    ['0 0 0 L-31 * ?', 'L-30'],
  ])('"%s" is refused', (expression, cause) => expect(() => parseCron(expression)).toThrow(cause));

  test('any text is refused with a reason, or fires strictly later', () => {
    const field = fc.oneof(
      { weight: 4, arbitrary: fc.constantFrom('*', '?', '1', '2-4', '*/2') },
      fc.string({ unit: fc.constantFrom(...'0139*?,-/#LW', 'MON', 'FEB', 'L-'), minLength: 1, maxLength: 3 }),
    );
    fc.assert(
      fc.property(fc.array(field, { minLength: 5, maxLength: 7 }), (fields) => {
        try {
          expect(parseCron(fields.join(' ')).next(1.8e12)).toBeGreaterThan(1.8e12);
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
        }
      }),
      { seed: 2, numRuns: 1000 },
    );
  });
});

describe('windows', () => {
  const night = schedule('night', '0 2 * * *', '2h');
  const at = (schedules: any[], time: string, facts = cluster()) => compileWindows(schedules).at(facts, utc(time));

  test('a window includes its start and not its end, whenever the Schedule was made', () => {
    const times = ['01:59:59.999', '02:00', '03:59:59.999', '04:00'];
    expect(times.map((time) => at([night], `2027-05-04 ${time}`).open)).toEqual([false, true, true, false]);
    expect(at([night], '2027-05-04 12:00').reason).toBe(
      'outside the window of Schedule night; it opens at 2027-05-05T02:00:00Z',
    );
  });

  test('a cluster that no live Schedule covers is open', () => {
    const others = [
      schedule('other', '0 2 * * *', '1h', { targets: { clusters: [{ clusterName: 'other' }] } }),
      schedule('empty', '0 2 * * *', '1h', { targets: undefined }),
      { ...night, metadata: { name: 'leaving', deletionTimestamp: 'now' } },
    ];
    expect(at(others, '2027-05-04 12:00')).toEqual({ scheduled: false, open: true });
  });

  test('overlapping and touching windows unite', () => {
    const schedules = [night, schedule('later', '0 3,5 * * *', '2h')];
    expect(edges(schedules, '2027-05-04 00:00', 2)).toEqual(['opens 2027-05-04 02:00', 'closes 2027-05-04 07:00']);
  });

  test('a freeze beats a window, and on its own leaves the rest of the time open', () => {
    const freeze = schedule('holiday', '0 3 24 12 *', '48h', { effect: 'Deny' });
    expect(edges([night, freeze], '2027-12-24 02:30', 2)).toEqual([
      'closes 2027-12-24 03:00',
      'opens 2027-12-26 03:00',
    ]);
    expect(at([freeze], '2027-12-25 00:00').reason).toBe(
      'frozen by Schedule holiday; it opens at 2027-12-26T03:00:00Z',
    );
    expect(at([freeze], '2027-06-01 00:00')).toEqual({
      scheduled: true,
      open: true,
      changesAt: utc('2027-12-24 03:00'),
    });
  });

  test('windows that never end, or never come again, say so', () => {
    const always = at([schedule('always', '* * * * * *', '24h')], '2027-05-04 00:00');
    expect([always.open, always.changesAt! > utc('2027-06-01 00:00')]).toEqual([true, true]);
    for (const never of [schedule('s', '0 0 0 1 1 ? 2020', '1h'), schedule('s', '* * * * *', '0s')]) {
      expect(at([never], '2027-05-04 00:00')).toEqual({
        scheduled: true,
        open: false,
        reason: 'outside the window of Schedule s; no window lies ahead',
      });
    }
  });

  test('local time follows each cluster, and closes those whose zone is unknown', () => {
    const windows = compileWindows([schedule('local', '0 2 * * *', '1h', { location: 'ClusterLocal' })]);
    const stateIn = (timeZone: string) => windows.at(cluster('edge', { timeZone }), utc('2027-05-04 12:00'));
    expect(['Asia/Kathmandu', 'America/New_York'].map((zone) => shown(stateIn(zone).changesAt))).toEqual([
      '2027-05-04 20:15',
      '2027-05-05 06:00',
    ]);
    expect(stateIn('')).toMatchObject({ open: false, reason: expect.stringContaining('spec.timeZone is not set') });
    expect(stateIn('Mars/Base')).toMatchObject({
      open: false,
      reason: expect.stringContaining('"Mars/Base" is not a time zone'),
    });
  });

  const badSelector = { matchExpressions: [{ key: 'a', operator: 'Is' }] };
  test.each([
    ['cron', schedule('bad', 'at night', '1h'), 'spec.schedule'],
    ['missing duration', schedule('bad', '0 2 * * *', undefined, { effect: 'Deny' }), 'spec.duration'],
    ['duration', schedule('bad', '0 2 * * *', '1d'), 'spec.duration'],
    ['zone', schedule('bad', '0 2 * * *', '1h', { location: 'Local' }), 'spec.location'],
    [
      'selector',
      schedule('bad', '0 2 * * *', '1h', { targets: { clusters: [{ clusterSelector: badSelector }] } }),
      'spec.targets',
    ],
  ])('an invalid %s closes the cluster, even inside another window', (_, bad, field) => {
    expect(at([night, bad], '2027-05-04 02:30')).toEqual({
      scheduled: true,
      open: false,
      reason: expect.stringContaining(`Schedule bad is invalid: ${field}`),
    });
  });

  test('an invalid Schedule leaves alone the clusters that it cannot mean', () => {
    const bad = schedule('bad', 'at night', '1h', { targets: { clusters: [{ clusterName: 'other' }] } });
    expect(at([bad], '2027-05-04 02:30').open).toBe(true);
  });

  test('a broken group closes the clusters that it might hold', () => {
    const groups = [{ metadata: { name: 'shops' }, spec: { selector: badSelector } }];
    const byGroup = schedule('s', '0 2 * * *', '1h', { targets: { clusters: [{ clusterGroup: 'shops' }] } });
    expect(at([byGroup], '2027-05-04 02:30', cluster('edge', { groups })).reason).toContain('ClusterGroup shops');
  });
});

describe('daylight saving', () => {
  test.each([
    [
      'a skipped start opens at the jump',
      'Europe/Berlin',
      '30 2 * * *',
      '1h',
      '2027-03-27 12:00',
      ['03-28 01:00', '03-28 02:00', '03-29 00:30'],
    ],
    [
      'a repeated start opens once',
      'Europe/Berlin',
      '30 2 * * *',
      '10m',
      '2027-10-30 12:00',
      ['10-31 00:30', '10-31 00:40', '11-01 01:30'],
    ],
    [
      'an hourly start opens in both passes',
      'Europe/Berlin',
      '30 * * * *',
      '10m',
      '2027-10-31 00:00',
      ['10-31 00:30', '10-31 00:40', '10-31 01:30', '10-31 01:40', '10-31 02:30'],
    ],
    [
      'a duration is elapsed time',
      'America/New_York',
      '0 0 * * *',
      '4h',
      '2027-03-13 12:00',
      ['03-14 05:00', '03-14 09:00', '03-15 04:00'],
    ],
    [
      'midnight can be skipped',
      'America/Santiago',
      '0 0 * * *',
      '1h',
      '2027-09-04 12:00',
      ['09-05 04:00', '09-05 05:00', '09-06 03:00'],
    ],
    [
      'a shift can be half an hour',
      'Australia/Lord_Howe',
      '15 2 * * *',
      '5m',
      '2027-10-02 00:00',
      ['10-02 15:30', '10-02 15:35', '10-03 15:15'],
    ],
  ])('%s', (_, location, cron, duration, from, expected) => {
    const found = edges([schedule('s', cron, duration, { location })], from, expected.length);
    expect(found.map((edge) => String(edge).slice(-11))).toEqual(expected);
  });

  test('open and changesAt agree with a walk along the wall clock', () => {
    const STEP = 15 * MINUTE;
    const walks = [
      ['Europe/Berlin', '2027-03-26'],
      ['Europe/Berlin', '2027-10-29'],
      ['America/Santiago', '2027-04-02'],
      ['Australia/Lord_Howe', '2027-04-02'],
      ['Pacific/Auckland', '2027-09-24'],
    ].map(([location, day]) => {
      const clock = new Intl.DateTimeFormat('sv', { timeZone: location, dateStyle: 'short', timeStyle: 'short' });
      const times = Array.from({ length: 400 }, (_, index) => utc(`${day} 00:00`) + index * STEP);
      return { location, times, walls: times.map((time) => utc(clock.format(time))) };
    });
    const rule = fc.record({
      minute: fc.constantFrom(0, 15, 30, 45),
      hour: fc.constantFrom(0, 1, 2, 3, 23, '*'),
      steps: fc.integer({ min: 1, max: 20 }),
      deny: fc.boolean(),
    });
    fc.assert(
      fc.property(
        fc.constantFrom(...walks),
        fc.array(rule, { minLength: 1, maxLength: 3 }),
        fc.array(fc.integer({ min: 30, max: 290 }), { minLength: 5 }),
        ({ location, times, walls }, rules, probes) => {
          const fires = ({ minute, hour }: any, wall: number) =>
            new Date(wall).getUTCMinutes() === minute && [new Date(wall).getUTCHours(), '*'].includes(hour);
          const actives = rules.map((rule) => {
            let [reached, endsAt] = [walls[0], 0];
            return walls.map((wall, index) => {
              let starts = rule.hour === '*' && fires(rule, wall);
              while (reached < wall) starts = fires(rule, (reached += STEP)) || starts;
              if (starts) endsAt = index + rule.steps;
              return index < endsAt;
            });
          });
          const any = (deny: boolean, index: number) =>
            rules.some((rule, at) => rule.deny === deny && actives[at][index]);
          const open = times.map(
            (_, index) => !any(true, index) && (any(false, index) || rules.every(({ deny }) => deny)),
          );
          const windows = compileWindows(
            rules.map(({ minute, hour, steps, deny }, at) =>
              schedule(`s${at}`, `${minute} ${hour} * * *`, `${steps * 15}m`, {
                location,
                effect: deny ? 'Deny' : 'Allow',
              }),
            ),
          );
          for (const probe of probes) {
            const state = windows.at(cluster(), times[probe] + 1234);
            const flip = times.find((_, index) => index > probe && open[index] !== open[probe]);
            expect(state.open).toBe(open[probe]);
            if (flip) expect(state.changesAt).toBe(flip);
          }
        },
      ),
      { seed: 4, numRuns: 100 },
    );
  });
});

describe("a Schedule's outlook", () => {
  test('names the next start after the open window, and stays the same inside it', () => {
    const overlapping = schedule('s', '0 2,3 * * *', '90m');
    const [early, late] = ['02:10', '04:20'].map((time) =>
      scheduleOutlook(overlapping, [cluster()], utc(`2027-05-04 ${time}`)),
    );
    expect(early).toEqual({
      active: true,
      clusters: ['edge'],
      changesAt: utc('2027-05-04 04:30'),
      nextStartAt: utc('2027-05-05 02:00'),
    });
    expect(late).toEqual(early);
  });

  test('with local time, joins the zones of its clusters and reports those without one', () => {
    const local = schedule('s', '0 2 * * *', '3h', { location: 'ClusterLocal' });
    const clusters = [
      cluster('a', { timeZone: 'Europe/Berlin' }),
      cluster('b', { timeZone: 'Europe/London' }),
      cluster('c'),
    ];
    expect(scheduleOutlook(local, clusters, utc('2027-05-04 00:30'))).toEqual({
      active: true,
      clusters: ['a', 'b', 'c'],
      changesAt: utc('2027-05-04 01:00'),
      nextStartAt: utc('2027-05-04 01:00'),
      problem: expect.stringContaining('closed for cluster c'),
    });
  });
});
