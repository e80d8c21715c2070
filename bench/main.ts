import { availableParallelism, cpus, totalmem } from 'node:os';
import { messageOf } from '../api/errors.js';
import { Sandbox } from '../sandbox/sandbox.js';
import { parseOptions } from './options.js';
import { sectionMarkdown, type Section } from './report/markdown.js';
import { figure } from './report/rows.js';
import { saveResult } from './report/store.js';
import type { Result, Sample, SystemName } from './results.js';
import type { Scenario } from './scenario.js';
import { SCENARIOS } from './scenarios/index.js';
import { SYSTEMS } from './systems/index.js';
import { TimedOut, Trial } from './trial.js';

const options = parseOptions();

async function emptyResult(scenario: Scenario, system: SystemName): Promise<Result> {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return {
    scenario: scenario.id,
    system,
    scale: options.scale,
    seed: options.seed,
    command: ['npm run bench --', ...process.argv.slice(2)].join(' '),
    machine: `${availableParallelism()} cores of ${cpus()[0]?.model}, ${memory}, Node.js ${process.versions.node}`,
    version: await SYSTEMS[system].version(),
    samples: [],
    failures: [],
  };
}

/** Adds one sandbox's samples to `result`. Returns false after a timeout or a failure, which more runs would repeat. */
async function runTrial(scenario: Scenario, result: Result): Promise<boolean> {
  const say = (words: string) =>
    console.error(`[${process.uptime().toFixed(0).padStart(4)} s] ${scenario.id}, ${result.system}: ${words}`);
  const onSample = ({ name, value, unit, timedOut }: Sample) =>
    say(`${name}: ${timedOut ? `timed out at ${timedOut}, after ` : ''}${figure(value)} ${unit}`);
  const { clusters = 0, scale = 1, controllerManager } = scenario;
  const settings = { runs: options.runs, scale: scale * options.scale, timeoutMs: options.timeout * 1000, onSample };
  let sandbox: Sandbox | undefined;
  let trial: Trial | undefined;
  try {
    const servers = await SYSTEMS[result.system].servers();
    sandbox = await Sandbox.start({ ...servers, clusters, nodes: clusters > 0, controllerManager });
    trial = new Trial(sandbox, result, settings);
    await scenario.run(trial);
    return true;
  } catch (error) {
    if (result.samples.at(-1)?.timedOut) return false;
    const failure = `${error instanceof TimedOut ? 'an untimed wait ran out at' : 'failed:'} ${messageOf(error)}`;
    result.failures.push(failure);
    say(failure);
    for (const [name, { lines }] of trial?.processes ?? []) say(`${name} last said:\n${lines.slice(-5).join('\n')}`);
    process.exitCode = 1;
    return false;
  } finally {
    await sandbox?.stop();
  }
}

function canRun(system: SystemName): boolean {
  if (options.system && !options.system.includes(system)) return false;
  const reason = SYSTEMS[system].unavailable?.();
  if (reason) console.error(`Leaving out ${system}: ${reason}`);
  if (reason && options.system) process.exitCode = 1;
  return !reason;
}

const scenarios = SCENARIOS.filter(({ id }) => options.only?.includes(id) ?? true);
const systems = new Set([...new Set(scenarios.flatMap((scenario) => scenario.systems))].filter(canRun));

for (const scenario of scenarios) {
  const chosen = scenario.systems.filter((system) => systems.has(system));
  const remaining = new Set(await Promise.all(chosen.map((system) => emptyResult(scenario, system))));
  let section: Section | undefined;
  // The systems take turns, so that a slow spell of the machine does not fall on one of them alone.
  for (let run = 0; run < (scenario.repeatsItself ? 1 : options.runs); run++) {
    for (const result of remaining) {
      if (!(await runTrial(scenario, result))) remaining.delete(result);
      section = await saveResult(options.out, result, SCENARIOS);
    }
  }
  if (section) console.log(`\n${sectionMarkdown(section)}\n`);
}
console.error(`Results are in ${options.out}: results.md, results.json and results.svg`);
