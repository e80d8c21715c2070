import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { safeName } from './resources.js';

/** Lays files out under a folder, for a tool to read. */
export function writeFiles(folder: string, files: Iterable<readonly [string, Uint8Array | string]>): void {
  const made = new Set<string>();
  for (const [name, bytes] of files) {
    const path = join(folder, safeName(name));
    if (!made.has(dirname(path))) mkdirSync(dirname(path), { recursive: true });
    made.add(dirname(path));
    writeFileSync(path, bytes, { mode: 0o600 });
  }
}
