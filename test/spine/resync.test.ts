import pLimit from 'p-limit';
import { BUNDLE } from '../../api/bundle.js';
import { eventually, startSandbox } from '../support/sandbox.js';
import { temporalClient, Workspace } from '../support/workspace.js';

const HOUR = 3_600_000;
let sandbox, temporal, worker, ws;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  [worker, temporal, ws] = await Promise.all([
    sandbox.startWorker(),
    temporalClient(sandbox),
    Workspace.create(sandbox, 'resync'),
  ]);
});
afterAll(() => sandbox?.stop());

const handleOf = (name) => temporal.workflow.getHandle(ws.workflowId(name));
const resyncOf = (name) => handleOf(name).query('resync');

test('a short period resyncs again and again, and 0s turns it off', async () => {
  await ws.bundle('quick', '1', { resyncPeriod: '1s' });
  const times = new Set();
  await eventually(async () => times.add((await resyncOf('quick')).lastAt).size > 3);
  await ws.bundle('quick', '1', { resyncPeriod: '0s' });
  await eventually(async () => expect((await resyncOf('quick')).nextAt).toBeUndefined());
  await ws.delete(BUNDLE, 'quick');
});

test('200 Bundles created together stay spread over [P, 1.2 P) through signals, new runs and a restart', async () => {
  const names = Array.from({ length: 200 }, (_, i) => `app-${i}`);
  const each = (work) => pLimit(8).map(names, work);
  await each((name) => ws.bundle(name, '1', { resyncPeriod: '1h' }));
  const drawn = await each((name) => eventually(async () => ((await resyncOf(name)).nextAt ? resyncOf(name) : false)));

  const delays = drawn.map(({ lastAt, nextAt }) => Date.parse(nextAt) - Date.parse(lastAt));
  expect(Math.min(...delays)).toBeGreaterThanOrEqual(HOUR);
  expect(Math.max(...delays)).toBeLessThan(1.2 * HOUR);
  // Each quarter expects 50. The chance that a fair draw puts under 15 in one is below one in a billion.
  for (const quarter of [0, 1, 2, 3]) {
    expect(
      delays.filter((delay) => Math.floor((delay - HOUR) / (0.05 * HOUR)) === quarter).length,
    ).toBeGreaterThanOrEqual(15);
  }

  for (const name of names.slice(0, 2)) {
    const { runId } = await handleOf(name).describe();
    await eventually(async () => {
      await Promise.all(Array.from({ length: 100 }, () => handleOf(name).signal('reconcile', { reasons: ['test'] })));
      return (await handleOf(name).describe()).runId !== runId;
    });
  }
  await worker.stop();
  worker = await sandbox.startWorker();
  const signalled = async (name) =>
    (await handleOf(name).fetchHistory()).events.some((event) =>
      /worker started/.test(event.workflowExecutionSignaledEventAttributes?.input.payloads[0].data),
    );
  await each((name) => eventually(() => signalled(name)));
  expect(await each(async (name) => (await resyncOf(name)).nextAt)).toEqual(drawn.map(({ nextAt }) => nextAt));
});
