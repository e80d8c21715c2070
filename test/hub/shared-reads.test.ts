import { SharedReads } from '../../hub/bundle/shared-reads.js';

function server() {
  const requests = [];
  const request = () => new Promise((resolve, reject) => requests.push({ resolve, reject }));
  return { reads: new SharedReads(), requests, request };
}

test('callers that come during a read share the next one, and never get the older answer', async () => {
  const { reads, requests, request } = server();
  const [first, ...later] = [1, 2, 3].map(() => reads.read('groups', request));
  expect(requests).toHaveLength(1);
  requests[0].resolve('old');
  expect(await first).toBe('old');
  await new Promise(setImmediate);
  expect(requests).toHaveLength(2);
  requests[1].resolve('new');
  expect(await Promise.all(later)).toEqual(['new', 'new']);
});

test('a read that fails or hangs is not the fate of those behind it', async () => {
  const { reads, requests, request } = server();
  const failing = reads.read('groups', request);
  const next = reads.read('groups', async () => 'after a failure');
  requests[0].reject(new Error('refused'));
  await expect(failing).rejects.toThrow('refused');
  expect(await next).toBe('after a failure');

  void reads.read('groups', request);
  expect(await reads.read('groups', async () => 'after silence')).toBe('after silence');
});

test('different reads do not wait for each other', () => {
  const { reads, requests, request } = server();
  for (const key of ['groups', 'schedules']) void reads.read(key, request);
  expect(requests).toHaveLength(2);
});
