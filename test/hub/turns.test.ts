import { Turns } from '../../hub/bundle/turns.js';

function allTaken() {
  const turns = new Turns();
  while (turns.takeFree());
  return turns;
}

test('a small job overtakes large ones, which keep their order', async () => {
  const turns = allTaken();
  const order = [];
  const jobs = Object.entries({ first: 100_000, second: 100_000, small: 10 }).map(async ([name, writes]) => {
    await turns.waitFor(writes, 60_000);
    order.push(name);
    turns.release();
  });
  turns.release();
  await Promise.all(jobs);
  expect(order).toEqual(['small', 'first', 'second']);
  expect([turns.takeFree(), turns.takeFree()]).toEqual([true, false]);
});

test('a job that gives up is handed no turn', async () => {
  const turns = allTaken();
  expect(await turns.waitFor(10, 1)).toBe(false);
  turns.release();
  expect(turns.takeFree()).toBe(true);
});
