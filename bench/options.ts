import { Command, InvalidArgumentError } from 'commander';
import { SYSTEM_NAMES, type SystemName } from './results.js';
import { SCENARIOS } from './scenarios/index.js';

export interface Options {
  readonly only?: readonly string[];
  readonly system?: readonly SystemName[];
  readonly runs: number;
  readonly scale: number;
  readonly seed: number;
  readonly timeout: number;
  readonly out: string;
}

function positive(text: string): number {
  if (!(Number(text) > 0 && Number.isFinite(Number(text)))) throw new InvalidArgumentError('It must be above 0.');
  return Number(text);
}

function whole(text: string): number {
  if (!Number.isInteger(positive(text))) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

/** Reads a comma-separated list of names, or of their positions from 1. */
const someOf = (names: readonly string[]) => (text: string) =>
  text.split(',').map((item) => {
    const name = names.find((each, index) => each === item || String(index + 1) === item);
    if (!name) throw new InvalidArgumentError(`Choose from ${names.join(', ')}.`);
    return name;
  });

export function parseOptions(): Options {
  const list = SCENARIOS.map(({ id, title }, index) => `${String(index + 1).padStart(4)} ${id.padEnd(16)}${title}`);
  return new Command('npm run bench --')
    .description('Measure Fairlead against the write floor, and against Fleet when FLEET_BIN_DIR is set')
    .option('--only <scenarios>', 'names or numbers, separated by commas', someOf(SCENARIOS.map(({ id }) => id)))
    .option('--system <systems>', `any of ${SYSTEM_NAMES.join(', ')}`, someOf(SYSTEM_NAMES))
    .option('--runs <count>', 'runs of each scenario on each system', whole, 3)
    .option('--scale <factor>', 'multiplies the size of the inputs', positive, 1)
    .option('--seed <number>', 'what the inputs are made from', whole, 1)
    .option('--timeout <seconds>', 'for each measurement, and each wait of the set-up', positive, 300)
    .option('--out <folder>', 'where results.json, .md and .svg go', '.cache/bench')
    .addHelpText('after', `\nScenarios:\n${list.join('\n')}`)
    .parse()
    .opts<Options>();
}
