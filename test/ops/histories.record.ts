// Behind `npm run record-histories`. The real workflows run on a real Temporal, and scripted activities lead each one
// down every branch: a failed pass, timers set and cancelled, a resync, work beside the loop, and both endings.
import { mkdir, writeFile } from 'node:fs/promises';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { attempt } from '../../activities/attempt.js';
import { silentLog } from '../../api/log.js';
import { scratchFolder } from '../../sandbox/scratch.js';
import { startEmbeddedTemporal } from '../../sandbox/temporal.js';
import { RECONCILE_SIGNAL, WORKFLOW_TYPES, workflowId, type WorkflowKind } from '../../temporal-config/names.js';
import { Signaller } from '../../workers/signaller.js';
import { connectTemporal, createWorker, installRuntime, prepareNamespace } from '../../workers/temporal.js';
import { eventually } from '../support/eventually.js';
import { historyPath, IDENTITY } from './histories.js';

const HOUR = 3_600_000;
/** Its run ends by continuing as new. The others' objects are deleted. */
const LONG_LIVED = 'Schedule';

const fail = () => Promise.reject(new Error('scripted failure'));
const report = (state: string, more = {}) => ({
  state,
  details: state,
  resyncMs: HOUR,
  deliver: false,
  due: [],
  ...more,
});

/** Plays the steps in turn, then repeats the last. */
function script(...steps: (() => object)[]) {
  const player = { calls: 0, finished: () => player.calls >= steps.length, gone: false };
  const activity = attempt(async () =>
    player.gone ? { gone: true } : steps[Math.min(player.calls++, steps.length - 1)](),
  );
  return Object.assign(player, { activity });
}

/** Each step brings the next about, with no signal. */
const passes = (work = {}) =>
  script(
    fail,
    () => report('Progressing', { wakeAt: Date.now() + 100, ...work }),
    () => report('Progressing', { resyncMs: 300, wakeAt: Date.now() + HOUR, ...work }),
    () => report('Soaking', { wakeAt: Date.now() + 100, ...work }),
    () => report('Ready'),
  );

const SCRIPTS: Record<WorkflowKind, Record<string, ReturnType<typeof script>>> = {
  Bundle: {
    reconcileBundle: passes({ deliver: true }),
    deliverBundle: script(
      fail,
      () => ({ retryInMs: 100 }),
      () => ({}),
    ),
  },
  ClusterPolicy: {
    reviewPolicy: passes({ due: ['apply', 'cleanUp'] }),
    applyQueues: script(fail, () => ({})),
    cleanUpQueues: script(() => ({})),
  },
  GitRepo: { syncGitRepo: passes() },
  HelmOp: { syncHelmOp: passes() },
  Schedule: { reconcileSchedule: passes() },
};

test('records a history of each workflow', async () => {
  const scratch = await scratchFolder();
  const server = await startEmbeddedTemporal({ dbFile: join(scratch.path, 'temporal.db') });
  installRuntime(silentLog);
  const client = await connectTemporal({ address: server.address, namespace: 'default' });
  await prepareNamespace(client);
  const stop = new AbortController();
  const signaller = new Signaller({ client, shard: '', log: silentLog, signal: stop.signal });

  async function record(kind: WorkflowKind) {
    const object = { namespace: 'shop', name: 'web', uid: 'uid-1' };
    const id = workflowId(kind, object);
    const players = Object.values(SCRIPTS[kind]);
    await signaller.post(kind, object, 'created');
    const { runId } = await client.workflow.getHandle(id).describe();
    const run = client.workflow.getHandle(id, runId);
    await eventually(() => players.every(({ finished }) => finished()));
    for (const hint of [{ reasons: ['generation 2'] }, undefined]) {
      const { calls } = players[0];
      await run.signal(RECONCILE_SIGNAL, hint);
      await eventually(() => players[0].calls > calls);
    }
    if (kind === LONG_LIVED) {
      while ((await run.describe()).status.name === 'RUNNING') {
        await Promise.allSettled(Array.from({ length: 40 }, () => run.signal(RECONCILE_SIGNAL)));
        // Temporal lets no run end while signals keep arriving.
        await eventually(async () => !(await run.describe()).raw.pendingWorkflowTask);
      }
    } else {
      players[0].gone = true;
      await signaller.post(kind, object, 'deleted', true);
      await run.result();
    }

    const flags = [`--address=${server.address}`, `--workflow-id=${id}`, `--run-id=${runId}`, '--output=json'];
    const { stdout } = await execa('temporal', ['workflow', 'show', ...flags]);
    const { events } = JSON.parse(stdout.replaceAll(`${process.pid}@${hostname()}`, IDENTITY));
    await mkdir(dirname(historyPath(kind)), { recursive: true });
    await writeFile(
      historyPath(kind),
      `{"events":[\n${events.map((event) => JSON.stringify(event)).join(',\n')}\n]}\n`,
    );
  }

  try {
    const named = Object.values(SCRIPTS).flatMap((scripts) => Object.entries(scripts));
    const worker = await createWorker(
      client,
      '',
      Object.fromEntries(named.map(([name, { activity }]) => [name, activity])),
      200,
    );
    await worker.runUntil(Promise.all((Object.keys(WORKFLOW_TYPES) as WorkflowKind[]).map(record)));
  } finally {
    stop.abort();
    await client.connection.close();
    await server.stop();
    await scratch.remove();
  }
});
