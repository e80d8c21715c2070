import { overviewLines } from '../../cli/status/overview.js';

const shown = (message: string) => {
  const row = { kind: 'Bundle', name: 'app', state: 'RemovalsHeld', message };
  return overviewLines([{ object: { metadata: { name: 'app' } }, row }], false)[1].replace(/^.*RemovalsHeld +/, '');
};
const command = ' run: fairlead approve app --removals -n shop';

test.each([
  ['a long message is cut', 'x'.repeat(200), `${'x'.repeat(160)}...`],
  ['the command at its end is kept', 'x'.repeat(200) + command, `${'x'.repeat(160)}...${command}`],
  ['the command does not count towards the limit', 'x'.repeat(150) + command, 'x'.repeat(150) + command],
])('%s', (_, message, wanted) => expect(shown(message)).toBe(wanted));
