import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { saveResult } from '../../bench/report/store.js';
import { countRequests } from '../../bench/requests.js';
import { median, percentile } from '../../bench/results.js';
import { scratchFolder } from '../../sandbox/scratch.js';

const scenario = { id: 'fan-out', title: 'Fan-out', target: '3x Fleet' };
const result = (system: string, values: number[], extra = {}, scale = 1) => ({
  ...{ scenario: 'fan-out', system, scale, seed: 1, command: 'bench', machine: 'm', version: 'v', failures: [] },
  samples: values.map((value) => ({ name: 'done', value, unit: 's', ...extra })),
});

async function report(...results: object[]) {
  const { path, remove } = await scratchFolder();
  for (const each of results) await saveResult(path, each, [scenario]);
  const files = await Promise.all(['md', 'svg'].map((type) => readFile(join(path, `results.${type}`), 'utf8')));
  await remove();
  return files;
}

test('medians and percentiles', () => {
  expect([median([9, 1, 2]), median([4, 1, 2, 9]), percentile([3, 1, 2], 99)]).toEqual([2, 3, 3]);
});

test('a later result replaces its own earlier one, and is compared with the others', async () => {
  const earlier = [result('fairlead', [99]), result('fleet', [12]), result('floor', [2])];
  const [markdown] = await report(...earlier, result('fairlead', [3, 5, 2]));
  expect(markdown).toContain('| done | Fairlead | 3 s | 2 to 5 | 3 | 4.00x | 1.50x |');
  expect(markdown).not.toContain('99');
});

test('a timeout is shown as a bound, never as a time', async () => {
  const [markdown, chart] = await report(
    result('fairlead', [10]),
    result('fleet', [60], { timedOut: '4 of 9 things' }),
  );
  expect(markdown).toContain('| done | Fairlead | 10 s | 1 | > 6.00x |');
  expect(markdown).toContain('**Fleet:** "done" timed out at 4 of 9 things');
  expect(chart).toContain('&#62; 60 s');
});

test('results at different scales are not compared', async () => {
  const [markdown] = await report(result('fairlead', [1], {}, 0.1), result('fleet', [60]));
  expect(markdown).not.toContain('Faster than Fleet');
});

test('request counts leave out watches, Leases and health checks', () => {
  const line = (resource: string, subresource: string, verb: string, count: string) =>
    `apiserver_request_total{code="200",resource="${resource}",subresource="${subresource}",verb="${verb}"} ${count}`;
  const metrics = [
    line('bundles', '', 'LIST', '2'),
    line('bundles', 'status', 'PATCH', '1e+06'),
    line('bundles', '', 'WATCH', '5'),
    line('leases', '', 'PUT', '7'),
    line('', '/readyz', 'GET', '11'),
  ];
  expect(countRequests(metrics.join('\n'))).toEqual({ requests: 1_000_002, writes: 1_000_000 });
});
