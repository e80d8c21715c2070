import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { InputError } from '../api/errors.js';
import { liesWithin } from '../bundles/scan/source-folder.js';

function commonFolder([first = '/', ...others]: readonly string[]): string {
  return others.every((other) => liesWithin(first, other)) ? first : commonFolder([dirname(first), ...others]);
}

/** The git checkout that holds a folder, if one does. */
export function checkoutOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return folder === dirname(folder) ? undefined : checkoutOf(dirname(folder));
}

/**
 * Where a scan of paths from the command line starts, and how far it may read. Names count from the current folder, as
 * in Fleet, except that absolute paths elsewhere count from their common folder. Reads stay within the git checkout.
 */
export function localSource(typed: readonly string[]): { root: string; boundary: string; paths: string[] } {
  const elsewhere = typed.length > 0 && typed.every((path) => isAbsolute(path) && !liesWithin(process.cwd(), path));
  const absolute = typed.map((path) => resolve(path));
  const missing = elsewhere && absolute.find((path) => !existsSync(path));
  if (missing) throw new InputError(`the path ${JSON.stringify(missing)} matches no folder`);
  const root = elsewhere ? commonFolder(absolute) : process.cwd();
  const paths = absolute.map((path) => relative(root, path) || '.');
  const reach = realpathSync(commonFolder([root, ...absolute]));
  return { root, boundary: checkoutOf(reach) ?? reach, paths };
}
