import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Result } from '../results.js';
import type { Scenario } from '../scenario.js';
import { chartSvg } from './chart.js';
import { reportMarkdown, type Section } from './markdown.js';

/** Only results from the same inputs on the same machine are compared. */
const conditionsOf = ({ scenario, scale, seed, machine }: Result) => JSON.stringify([scenario, scale, seed, machine]);

function sectionsOf(results: readonly Result[], scenarios: readonly Scenario[]): Section[] {
  return scenarios.flatMap((scenario) => {
    const own = results.filter((result) => result.scenario === scenario.id);
    return [...new Set(own.map(conditionsOf))].map((conditions) => ({
      scenario,
      results: own.filter((result) => conditionsOf(result) === conditions),
    }));
  });
}

/**
 * Puts `latest` in place of its earlier result in `folder`, keeps the others, and writes the reports again. So a long
 * benchmark can be run in parts. Returns the section that `latest` belongs to.
 */
export async function saveResult(folder: string, latest: Result, scenarios: readonly Scenario[]) {
  const file = join(folder, 'results.json');
  const earlier = existsSync(file) ? (JSON.parse(await readFile(file, 'utf8')) as Result[]) : [];
  const isReplaced = (result: Result) =>
    result.system === latest.system && conditionsOf(result) === conditionsOf(latest);
  const results = [...earlier.filter((result) => !isReplaced(result)), latest];
  const sections = sectionsOf(results, scenarios);
  await mkdir(folder, { recursive: true });
  await writeFile(file, JSON.stringify(results, undefined, 1));
  await writeFile(join(folder, 'results.md'), reportMarkdown(sections));
  await writeFile(join(folder, 'results.svg'), chartSvg(sections));
  return sections.find((section) => section.results.includes(latest));
}
