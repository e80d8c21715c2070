import type { SystemName } from '../results.js';
import type { Section } from './markdown.js';
import { measurementsOf, SYSTEM_LABELS, valueText, type Row } from './rows.js';

const COLOURS: Record<SystemName, string> = {
  fairlead: '#0b6fb8',
  'fairlead-agent': '#63b1e5',
  fleet: '#e08a1e',
  floor: '#9aa3ab',
};

const [WIDTH, LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, GAP, TOP] = [820, 290, 440, 14, 12, 64];

const escaped = (words: string) => words.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const text = (x: number, y: number, words: string, attributes = '') =>
  `<text x="${x.toFixed(1)}" y="${y}"${attributes}>${escaped(words)}</text>`;
const bar = (x: number, y: number, width: number, system: SystemName) =>
  `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="${BAR_HEIGHT - 2}" fill="${COLOURS[system]}"/>`;

function group(label: string, rows: readonly Row[], top: number): string[] {
  const slowest = Math.max(...rows.map(({ median }) => median));
  const bars = rows.flatMap((row, index) => {
    const [y, width] = [top + index * BAR_HEIGHT, Math.max(1, (BAR_WIDTH * row.median) / slowest)];
    return [bar(LABEL_WIDTH, y, width, row.system), text(LABEL_WIDTH + width + 6, y + 10, valueText(row))];
  });
  return [text(LABEL_WIDTH - 10, top + (rows.length * BAR_HEIGHT) / 2 + 3, label, ' text-anchor="end"'), ...bars];
}

/** Bars for every time that more than one system has. */
export function chartSvg(sections: readonly Section[]): string {
  const parts = [text(16, 24, 'Median time; shorter is better. Each group has its own scale.', ' font-weight="bold"')];
  const shown = new Set<SystemName>();
  let top = TOP;
  for (const { scenario, results } of sections) {
    for (const rows of measurementsOf(results)) {
      if (rows.length < 2 || rows[0]?.unit !== 's') continue;
      parts.push(...group(`${scenario.id}: ${rows[0].name}`, rows, top));
      for (const { system } of rows) shown.add(system);
      top += rows.length * BAR_HEIGHT + GAP;
    }
  }
  const legend = [...shown].flatMap((system, index) => [
    bar(16 + index * 150, 36, 12, system),
    text(34 + index * 150, 46, SYSTEM_LABELS[system]),
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" font-family="sans-serif" font-size="12">`,
    '<rect width="100%" height="100%" fill="white"/>',
    ...parts,
    ...legend,
    '</svg>\n',
  ].join('\n');
}
