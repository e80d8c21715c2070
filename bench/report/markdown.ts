import type { Result } from '../results.js';
import type { Scenario } from '../scenario.js';
import { figure, measurementsOf, medianCost, ratioText, SYSTEM_LABELS, valueText, type Row } from './rows.js';

/** One scenario at one scale. */
export interface Section {
  readonly scenario: Scenario;
  readonly results: readonly Result[];
}

const COSTS = {
  cpuSeconds: 'CPU s',
  peakMegabytes: 'Peak MB',
  hubRequests: 'Hub requests',
  hubWrites: 'Hub writes',
  clusterRequests: 'Cluster requests',
} as const;

const HEADINGS = ['Measurement', 'System', 'Median', 'Range', 'Runs', 'Faster than Fleet', 'Time over floor'];

const tableLine = (cells: readonly string[]) => `| ${cells.join(' | ')} |`;

function cellsOf(row: Row, peers: readonly Row[]): string[] {
  const values = row.samples.map(({ value }) => value);
  const peer = (system: Row['system']) => peers.find((other) => other.system === system && other !== row);
  return [
    row.name,
    SYSTEM_LABELS[row.system],
    valueText(row),
    values.length > 1 ? `${figure(Math.min(...values))} to ${figure(Math.max(...values))}` : '',
    String(values.length),
    row.system === 'floor' ? '' : ratioText(peer('fleet'), row),
    ratioText(row, peer('floor')),
    ...(Object.keys(COSTS) as (keyof typeof COSTS)[]).map((field) => {
      const cost = medianCost(row, field);
      return cost === undefined ? '' : figure(cost);
    }),
  ];
}

function table(results: readonly Result[]): string {
  const body = measurementsOf(results).flatMap((rows) => rows.map((row) => cellsOf(row, rows)));
  if (body.length === 0) return '';
  const headings = [...HEADINGS, ...Object.values(COSTS)];
  const inUse = (_: string, column: number) =>
    body.some((cells) => !['', '0'].includes(cells[column] ?? '') || column < 3);
  return [headings, headings.map(() => '---'), ...body].map((cells) => tableLine(cells.filter(inUse))).join('\n');
}

function problemsOf({ system, samples, failures }: Result): string[] {
  const timeouts = samples.flatMap(({ name, timedOut }) => (timedOut ? `"${name}" timed out at ${timedOut}` : []));
  return [...timeouts, ...failures].map((problem) => `**${SYSTEM_LABELS[system]}:** ${problem.split('\n')[0]}`);
}

export function sectionMarkdown({ scenario, results }: Section): string {
  const remarks = [...results.flatMap(problemsOf), ...(scenario.notes ?? [])];
  const size = results.find((result) => result.size)?.size;
  return [
    `## ${scenario.title} (\`${scenario.id}\`)`,
    `${size ? `Size: ${size}. ` : ''}Target: ${scenario.target}.`,
    table(results),
    remarks.map((remark) => `- ${remark}`).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function reportMarkdown(sections: readonly Section[]): string {
  const results = sections.flatMap((section) => section.results);
  const distinct = (of: (result: Result) => string) => [...new Set(results.map(of))].join('; ');
  const facts = [
    `- Machine: ${distinct(({ machine }) => machine)}`,
    `- Versions: ${distinct(({ version }) => version)}`,
    `- Seed: ${distinct(({ seed }) => String(seed))}`,
    `- Commands: ${distinct(({ command }) => `\`${command}\``)}`,
    '- CPU is that of all processes, servers included. Memory is that of the system alone, Temporal and `helm` included.',
    "- Requests leave out watches, Leases and the benchmark's own. Those to clusters include the stand-in for nodes.",
  ];
  return `${['# Benchmark results', facts.join('\n'), ...sections.map(sectionMarkdown)].join('\n\n')}\n`;
}
