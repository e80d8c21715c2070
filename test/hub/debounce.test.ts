import { jest } from '@jest/globals';
import { debounceKeys } from '../../hub/debounce.js';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('a lone change goes out at once, and once', () => {
  const flushed: string[] = [];
  const touch = debounceKeys((key) => flushed.push(key));
  touch('a');
  touch('a');
  jest.advanceTimersByTime(200);
  expect(flushed).toEqual(['a']);
  expect(jest.getTimerCount()).toBe(0);
});

test('a key that never rests still goes out every second', () => {
  let flushes = 0;
  const touch = debounceKeys(() => flushes++);
  for (let step = 0; step < 100; step++) {
    touch('a');
    jest.advanceTimersByTime(50);
  }
  expect(flushes).toBe(5);
});

test('50 Bundles that reach 200 clusters in a minute, with pauses between them, cost a few writes per cluster', () => {
  const flushed: string[] = [];
  const touch = debounceKeys((key) => flushed.push(key));
  for (let step = 1; step <= 50 * 200; step++) {
    touch(`cluster-${step % 200}`);
    jest.advanceTimersByTime(step % 200 === 0 ? 600 : 3);
  }
  jest.runAllTimers();
  expect(new Set(flushed.slice(-200)).size).toBe(200);
  expect(flushed.length).toBeLessThanOrEqual(4 * 200);
});
