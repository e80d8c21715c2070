import { Option, type Command } from 'commander';

export interface OutputFlags {
  readonly output?: 'json' | 'yaml';
}

export function withOutputFlag(command: Command): Command {
  return command.addOption(new Option('-o, --output <format>', 'print data, not text').choices(['json', 'yaml']));
}

/** Messages come from clusters and repositories, and must not be able to drive the terminal. */
export function printable(line: string): string {
  return line.replace(/\p{Cc}+/gu, ' ');
}

export async function formatted(
  { output }: OutputFlags,
  data: unknown,
  lines: () => readonly string[],
): Promise<string> {
  if (output === 'json') return `${JSON.stringify(data, null, 2)}\n`;
  if (output === 'yaml') return (await import('../api/yaml.js')).toYaml(JSON.parse(JSON.stringify(data)));
  return lines()
    .map((line) => `${printable(line).trimEnd()}\n`)
    .join('');
}

export async function print(flags: OutputFlags, data: unknown, lines: () => readonly string[]): Promise<void> {
  process.stdout.write(await formatted(flags, data, lines));
}

/** Aligns rows in columns, and leaves out a column whose cells below the heading are all empty. */
export function table(rows: readonly (readonly (string | number | undefined)[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => String(cell ?? '')));
  const widths = (cells[0] ?? []).map((_, column) => {
    const used = cells.some((row, index) => index > 0 && row[column]);
    return used ? cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0) + 2 : 0;
  });
  return cells.map((row) =>
    row
      .map((cell, column) => (widths[column] ? cell.padEnd(widths[column]) : ''))
      .join('')
      .trimEnd(),
  );
}

export const shortCommit = (commit: string | undefined): string | undefined => commit?.slice(0, 12);
