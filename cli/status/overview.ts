import { partitionBars } from '../../hub/bundle/details.js';
import type { Bundle } from '../../api/bundle.js';
import { shortCommit, table } from '../print.js';
import type { Served } from '../subject.js';
import type { Row } from './row.js';

const MAX_MESSAGE = 160;

/** A command at the end is what the reader needs next, so it stays whole. */
function shortened(message: string): string {
  const [, text = message, command = ''] = /^(.*)( run: fairlead .*)$/s.exec(message) ?? [];
  return text.length > MAX_MESSAGE ? `${text.slice(0, MAX_MESSAGE)}...${command}` : message;
}

/** A table of objects. Below each Bundle that is partway through a rollout are its partitions. */
export function overviewLines(entries: readonly { object: Served; row: Row }[], withNamespace: boolean): string[] {
  const [heading = '', ...lines] = table([
    ['NAMESPACE', 'NAME', 'READY', 'STATE', 'COMMIT', 'MESSAGE'],
    ...entries.map(({ row: { namespace, kind, name, ready, state, commit, message } }) => [
      withNamespace ? namespace : undefined,
      `${kind.toLowerCase()}/${name}`,
      ready,
      state,
      shortCommit(commit),
      message && shortened(message),
    ]),
  ]);
  return [
    heading,
    ...entries.flatMap(({ object, row }, index) => {
      const { partitions = [], rollout } = (object as Bundle).status ?? {};
      const staged = row.kind === 'Bundle' && partitions.length > 1 && rollout?.phase !== 'Complete';
      return [lines[index] ?? '', ...(staged ? partitionBars(partitions).map((bar) => `  ${bar}`) : [])];
    }),
  ];
}
