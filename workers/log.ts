import { pino } from 'pino';
import type { Log } from '../api/log.js';

interface Line {
  readonly time: string;
  readonly level: string;
  readonly msg: string;
}

/** JSON lines on standard output, or the same fields as plain text when that is a terminal. */
export function createLog(level: string, fields: Record<string, unknown> = {}): Log {
  const options = {
    level,
    base: fields,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
    // An error's other fields can hold a request or a command line.
    serializers: { err: (error: Error) => error.stack ?? String(error) },
  };
  return pino(
    options,
    process.stdout.isTTY ? { write: (json) => process.stdout.write(readable(json)) } : process.stdout,
  );
}

function readable(json: string): string {
  const { time, level, msg, ...fields } = JSON.parse(json) as Line;
  const pairs = Object.entries(fields).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  return `${time.slice(11, 23)} ${level.toUpperCase().padEnd(5)} ${msg}${pairs.join('')}\n`;
}
