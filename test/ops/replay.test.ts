import { readFileSync } from 'node:fs';
import { Worker } from '@temporalio/worker';
import { silentLog } from '../../api/log.js';
import { packagePath } from '../../api/package.js';
import { WORKFLOW_TYPES, WORKFLOW_VERSION, type WorkflowKind } from '../../temporal-config/names.js';
import { installRuntime } from '../../workers/temporal.js';
import { historyPath, IDENTITY } from './histories.js';

const KINDS = Object.keys(WORKFLOW_TYPES) as WorkflowKind[];
const textOf = (kind: WorkflowKind) => readFileSync(historyPath(kind), 'utf8');
const decoded = (base64: string) => Buffer.from(base64, 'base64').toString();
const failures = new Map<string, Error | undefined>();

beforeAll(async () => {
  installRuntime(silentLog);
  const texts = {
    ...Object.fromEntries(KINDS.map((kind) => [kind, textOf(kind)])),
    altered: textOf('GitRepo').replaceAll('"syncGitRepo"', '"anotherActivity"'),
  };
  const histories = Object.entries(texts).map(([workflowId, text]) => ({ workflowId, history: JSON.parse(text) }));
  const options = { workflowBundle: { codePath: packagePath('dist', 'workflows.js') } };
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories))
    failures.set(workflowId, error);
});

// A failure means that running workflows would break: raise WORKFLOW_VERSION, then `npm run record-histories`.
test.each(KINDS)('the stored history of a %s replays, and is of this version', (kind) => {
  expect([failures.has(kind), failures.get(kind)?.message]).toEqual([true, undefined]);
  const { workflowType, memo } = JSON.parse(textOf(kind)).events[0].workflowExecutionStartedEventAttributes;
  expect([workflowType.name, decoded(memo.fields.version.data)]).toEqual([WORKFLOW_TYPES[kind], `${WORKFLOW_VERSION}`]);
});

test('a history that the code would not have made fails to replay', () => {
  expect(failures.get('altered')?.message).toMatch(/nondeterminism/i);
});

test('the histories cover failures, timers and both endings, and name no machine or path', () => {
  const all = KINDS.map(textOf).join();
  for (const type of [
    'ACTIVITY_TASK_FAILED',
    'TIMER_FIRED',
    'TIMER_CANCELED',
    'EXECUTION_COMPLETED',
    'CONTINUED_AS_NEW',
  ])
    expect(all).toContain(type);
  expect(new Set(all.match(/"identity":"[^"]*"/g))).toEqual(new Set([`"identity":"${IDENTITY}"`]));
  const plain = all.replace(/"data":"([^"]*)"/g, (_, data) => decoded(data));
  expect(plain.match(/\d+@[\w.-]+|file:\/\/|[\s("]\/\w+\/\S{0,40}/g)).toBeNull();
});
