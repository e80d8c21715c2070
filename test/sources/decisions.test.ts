import { createHmac } from 'node:crypto';
import { jest } from '@jest/globals';
import { Poller, type Question } from '../../hub/sources/poller.js';
import { PROVIDERS, textsAt } from '../../hub/sources/webhook-providers.js';
import { DEFAULT_REMOVAL_LIMITS } from '../../planning/removals.js';
import { planPrune } from '../../planning/source-removals.js';
import { sourceResources } from '../../planning/source-resources.js';

describe('the removal guard', () => {
  const plan = (obsolete: string, kept: string, more: object = {}) =>
    planPrune({
      uid: 'u',
      obsolete: [...obsolete],
      kept: [...kept],
      mayRemove: true,
      limits: DEFAULT_REMOVAL_LIMITS,
      now: 0,
      ...more,
    });
  const approval = (bundles: string, uid = 'u') => ({
    removals: { held: [...'abc'] },
    removalApproval: { uid, bundles: [...bundles], by: 'x', at: '' },
  });

  test.each<[string, string, string, object, string]>([
    ['fewer than three go', 'ab', '', {}, 'ab'],
    ['half goes', 'abc', 'def', {}, 'abc'],
    ['over half is held', 'abc', 'de', {}, ''],
    ['a hold outlasts new Bundles', 'abc', 'defghi', { removals: { held: [...'abc'] } }, ''],
    ['removals in quick commits add up', 'c', 'd', { removals: plan('ab', 'cd').removals }, ''],
    ['an approval releases its set', 'abc', 'd', approval('cba'), 'abc'],
    ['but not a larger one', 'abcd', '', approval('abc'), ''],
    ['nor a smaller one', 'ab', 'cd', approval('abc'), ''],
    ['nor that of another GitRepo', 'abc', 'd', approval('abc', 'old'), ''],
    ['nothing goes while paused', 'a', 'bcd', { mayRemove: false }, ''],
  ])('%s', (_, obsolete, kept, more, removed) => expect(plan(obsolete, kept, more).remove.join('')).toBe(removed));

  test('an approval is kept until it is used, and no longer', () => {
    expect(plan('abc', 'd', { ...approval('abc'), mayRemove: false }).removalApproval).toBeDefined();
    expect(plan('abc', 'd', approval('abc'))).toEqual({ remove: [...'abc'] });
  });
});

describe('webhook providers', () => {
  const url = 'https://example.com/org/repo';
  const hub = { ref: 'main', after: 'c', repository: { html_url: url } };
  const mac = (prefix: string) => (body: string, key: string) =>
    prefix + createHmac('sha256', key).update(body).digest('hex');

  test.each<[string, string, string[], string, (body: string, key: string) => string, object]>([
    ['GitHub', 'github', ['x-github-event'], 'x-hub-signature-256', mac('sha256='), hub],
    ['Gitea', 'gitea', ['x-github-event', 'x-gogs-event', 'x-gitea-event'], 'x-gitea-signature', mac(''), hub],
    ['Gogs', 'gogs', ['x-gogs-event'], 'x-gogs-signature', mac(''), hub],
    ['GitLab', 'gitlab', ['x-gitlab-event'], 'x-gitlab-token', (_, key) => key, { ...hub, project: { web_url: url } }],
    [
      'Bitbucket Cloud',
      'bitbucket',
      ['x-event-key', 'x-hook-uuid'],
      'x-hook-uuid',
      (_, key) => key,
      {
        repository: { links: { html: { href: url } } },
        push: { changes: [{ new: { name: 'main', target: { hash: 'c' } } }, { new: null }] },
      },
    ],
    [
      'Bitbucket Server',
      'bitbucket-server',
      ['x-event-key'],
      'x-hub-signature',
      mac('sha256='),
      { repository: { links: { clone: [{ href: url }] } }, changes: [{ ref: { id: 'main' }, toHash: 'c' }] },
    ],
    [
      'Azure DevOps',
      'azure-password',
      ['x-vss-activityid'],
      'authorization',
      (_, key) => `Basic ${btoa(`:${key}`)}`,
      { resource: { repository: { remoteUrl: url }, refUpdates: [{ name: 'main', newObjectId: 'c' }] } },
    ],
  ])('%s', (name, key, marks, proof, prove, payload) => {
    const provider = PROVIDERS.find(({ headers }) => headers.some((header) => marks.includes(header)));
    const body = JSON.stringify(payload);
    const verifies = (sent: string, held?: string) =>
      provider.verify(
        { body: Buffer.from(body), header: (header) => (header === proof ? prove(body, sent) : undefined) },
        (asked) => (asked === key ? held : undefined),
      );
    expect([provider.name, verifies('k', 'k'), verifies('other', 'k'), verifies('', undefined)]).toEqual([
      name,
      true,
      false,
      false,
    ]);
    expect([...provider.urls, provider.refs, provider.commits].flatMap((path) => textsAt(payload, path))).toEqual([
      url,
      'main',
      'c',
    ]);
  });
});

describe('the poller', () => {
  let [head, looks, woken] = ['a' as string | Error, [] as number[], [] as string[]];
  let poller: Poller;
  const question = (intervalMs?: number): Question<string> => ({
    key: 'remote',
    intervalMs,
    look: () => (looks.push(Date.now()), head instanceof Error ? Promise.reject(head) : Promise.resolve(head)),
    pick: (listing) => listing,
  });
  const ask = (id: string, intervalMs?: number) => poller.ask(id, question(intervalMs), () => woken.push(id), false);
  const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
  const gaps = () => looks.slice(1).map((at, index) => at - looks[index]);

  beforeEach(() => {
    jest.useFakeTimers();
    [head, looks, woken, poller] = ['a', [], [], new Poller(new AbortController().signal)];
  });
  afterEach(() => jest.useRealTimers());

  test('shares jittered looks at the shortest interval, and wakes only on a change', async () => {
    const answers = Promise.all([ask('x', 60_000), ask('y', 10_000)]);
    await pass(200_000);
    expect([await answers, woken]).toEqual([[{ head: 'a' }, { head: 'a' }], []]);
    expect(gaps().filter((gap) => gap < 10_000 || gap > 11_001)).toEqual([]);
    expect(new Set(gaps()).size).toBeGreaterThan(5);
    head = 'b';
    await pass(30_000);
    expect([woken, await ask('x', 60_000)]).toEqual([['x', 'y'], { head: 'b' }]);
  });

  test('backs off while it fails, even with polling off, and then rests', async () => {
    head = new Error('down');
    const answer = ask('x');
    await pass(20_000);
    expect([await answer, looks.length, woken]).toEqual([{ error: 'down' }, 5, []]);
    head = 'a';
    await pass(3_600_000);
    expect([looks.length, woken]).toEqual([6, ['x']]);
  });

  test('follows a webhook up until the push shows', async () => {
    void ask('x');
    await pass(10);
    poller.hurry('x');
    await pass(3000);
    head = 'b';
    await pass(3_600_000);
    expect([looks.length, woken]).toEqual([4, ['x']]);
  });
});

test('the list of resources is bounded, and keeps the worst', () => {
  const key = (name: string) => ({ apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name });
  const resources = Array.from({ length: 1500 }, (_, index) => key(`app-${index}`));
  const deployment = (more = {}) => ({
    metadata: { name: 'b' },
    spec: { deploymentID: 'x' },
    status: { appliedDeploymentID: 'x', resources, ...more },
  });
  const healthy = deployment();
  const placements = Array.from({ length: 100 }, (_, index) => ({
    cluster: `fleet-default/edge-${index}`,
    deployment: healthy,
    offline: false,
  }));
  const listed = sourceResources([
    ...placements,
    {
      cluster: 'a/b',
      offline: false,
      deployment: deployment({ modifiedStatus: [{ ...key('app-999'), missing: true }] }),
    },
  ]);
  expect(listed[0]).toMatchObject({
    id: 'shop/app-999',
    type: 'apps.deployment',
    state: 'Missing',
    perClusterState: { missing: ['a/b'] },
    incompleteState: true,
  });
  expect(JSON.stringify(listed).length).toBeLessThan(500_000);
});
