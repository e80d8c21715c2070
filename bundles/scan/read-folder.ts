import { InputError } from '../../api/errors.js';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, MAX_FOLDER_DEPTH, mebibytes } from '../limits.js';
import { textOf } from '../render/manifests.js';
import type { Files } from '../resources.js';
import { parseFleetignore, type IgnoreRule } from './fleetignore.js';
import { liesWithin, tidyPath, type SourceFolder } from './source-folder.js';

export type Warn = (message: string) => void;

/** Every file under `base` but the hidden ones, those that `.fleetignore` matches and those named in `except`. */
export function readFolder(
  source: SourceFolder,
  base: string,
  warn: Warn,
  except: ReadonlySet<string> = new Set(),
): Files {
  const files: Files = new Map();
  let bytes = 0;
  const tooLarge = (limit: string) =>
    new InputError(`${base} holds over the limit of ${limit}. Split it, or list what is not deployed in .fleetignore`);

  function visit(folder: string, inherited: readonly IgnoreRule[], depth: number): void {
    if (depth > MAX_FOLDER_DEPTH) throw tooLarge(`${MAX_FOLDER_DEPTH} levels of folders`);
    const entries = source.list(tidyPath(base, folder));
    const ignoreFile = tidyPath(base, folder, '.fleetignore');
    const rules = entries.some(({ name }) => name === '.fleetignore')
      ? [...inherited, ...parseFleetignore(textOf(source.read(ignoreFile), ignoreFile), ignoreFile, warn)]
      : inherited;

    for (const entry of entries) {
      const name = tidyPath(folder, entry.name);
      if (entry.name.startsWith('.') || except.has(name)) continue;
      if (rules.some((ignores) => ignores(entry.name, entry.isDirectory()))) continue;
      if (entry.isDirectory()) {
        visit(name, rules, depth + 1);
        continue;
      }
      if (entry.isSymbolicLink()) checkLink(source, base, tidyPath(base, name));
      const content = source.read(tidyPath(base, name));
      files.set(name, content);
      bytes += content.length;
      if (files.size > MAX_BUNDLE_FILES) throw tooLarge(`${MAX_BUNDLE_FILES} files`);
      if (bytes > MAX_BUNDLE_BYTES) throw tooLarge(mebibytes(MAX_BUNDLE_BYTES));
    }
  }
  visit('.', [], 0);
  return files;
}

function checkLink(source: SourceFolder, base: string, link: string): void {
  const refuse = (where: string) => new InputError(`${link} is a symbolic link to ${where}. Put a copy in its place`);
  const target = source.realPath(link);
  if (target === undefined) throw refuse('nothing');
  if (!liesWithin(source.realPath(base) ?? base, target)) throw refuse("a file outside the bundle's folder");
  if (source.isFolder(link)) throw refuse('a folder');
}
