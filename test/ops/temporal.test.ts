import { eventually, startSandbox } from '../support/sandbox.js';
import { Workspace } from '../support/workspace.js';
import { issue, SERVER_NAME, startGateway } from './gateway.js';

const KEY = 'the-api-key';
let sandbox, ws, cloud;

beforeAll(async () => {
  sandbox = await startSandbox({ temporal: true });
  await issue(sandbox, 'ca');
  await issue(sandbox, 'server', SERVER_NAME);
  [ws, cloud] = await Promise.all([Workspace.create(sandbox, 'secure'), startGateway(sandbox, KEY)]);
});
afterAll(() => sandbox?.stop());

/** Shows that the worker and the CLI both get through. */
async function works(name: string, env: object) {
  const worker = await sandbox.startWorker({ env });
  await ws.bundle(name, '1');
  await ws.untilState(name, 'NoClusters');
  await eventually(async () =>
    expect((await sandbox.cli(['doctor'], { env })).stdout).toMatch(/ok +Temporal +a worker polls/),
  );
  return worker;
}

test('a wrong API key, or search attributes that it may not add, end a worker with the remedy', async () => {
  const attempt = (TEMPORAL_API_KEY) =>
    sandbox.cli(['worker'], { env: { ...cloud.env, TEMPORAL_API_KEY }, timeoutMs: 60_000 });
  const [wrong, bare] = await Promise.all([attempt('a-wrong-key'), attempt(KEY)]);
  expect(wrong).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/refuses .*unknown key.*credentials/) });
  expect(wrong.stdout + wrong.stderr).not.toContain('a-wrong-key');
  expect(bare).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/add the Keyword search attributes FairleadKind/),
  });
});

test('with mTLS a worker needs its certificate, makes its namespace, and leaves when the certificate is renewed', async () => {
  const gateway = await startGateway(sandbox);
  const stranger = await sandbox.startWorker({ env: gateway.env, wait: false });
  await stranger.untilLogged('waiting for Temporal');
  await stranger.stop();
  expect([...gateway.callers]).toEqual([]);

  const { crt, key } = await issue(sandbox, 'worker');
  const env = {
    ...gateway.env,
    TEMPORAL_TLS_CLIENT_CERT_PATH: crt,
    TEMPORAL_TLS_CLIENT_KEY_PATH: key,
    TEMPORAL_NAMESPACE: 'hub',
  };
  const worker = await works('mutual', env);
  expect([...gateway.callers]).toEqual(['worker']);
  await issue(sandbox, 'worker');
  expect(await worker.exited).toBe(1);
  expect(worker.lines.join()).toMatch(/has changed; start the worker again/);
});

test('with an API key a worker needs no operator API, and never logs the key', async () => {
  const worker = await works('keyed', { ...cloud.env, TEMPORAL_API_KEY: `${KEY}\n`, TEMPORAL_NAMESPACE: 'hub' });
  expect(worker.lines.join()).not.toContain(KEY);
});
