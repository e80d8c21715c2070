import { readdirSync, readFileSync, realpathSync, statSync, type Dirent } from 'node:fs';
import { isAbsolute, posix, relative, resolve } from 'node:path';
import { InputError } from '../../api/errors.js';
import { compareBytes } from '../../api/order.js';
import { MAX_FILE_BYTES, mebibytes } from '../limits.js';

export function liesWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith('../') && !isAbsolute(way);
}

/** A path with no trailing or leading slash, and `.` for the root. */
export const tidyPath = (...parts: string[]): string => posix.join('.', ...parts).replace(/\/$/, '');

/**
 * The only way that a scan touches the disk. Paths are relative to the root, as they appear in messages, and nothing
 * outside the boundary can be read, whatever `..` or symbolic links a path holds.
 */
export class SourceFolder {
  private readonly root: string;
  private readonly boundary: string;

  constructor(root: string, boundary = root) {
    this.root = realpathSync.native(root);
    this.boundary = realpathSync.native(boundary);
  }

  /** Undefined when nothing is there. */
  realPath(path: string): string | undefined {
    const outside = () => new InputError(`${path} leads outside the repository. Move what it points to inside`);
    const absolute = resolve(this.root, path);
    if (!liesWithin(this.boundary, absolute) || path.includes('\0')) throw outside();
    let real: string;
    try {
      real = realpathSync.native(absolute);
    } catch (error) {
      if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'].includes((error as NodeJS.ErrnoException).code ?? ''))
        return undefined;
      throw error;
    }
    if (!liesWithin(this.boundary, real)) throw outside();
    return real;
  }

  isFolder(path: string): boolean {
    const real = this.realPath(path);
    return real !== undefined && statSync(real).isDirectory();
  }

  list(path: string): Dirent[] {
    const entries = readdirSync(this.existing(path), { withFileTypes: true });
    return entries.sort((a, b) => compareBytes(a.name, b.name));
  }

  read(path: string): Buffer {
    const real = this.existing(path);
    const stats = statSync(real);
    if (!stats.isFile()) throw new InputError(`${path} is not a regular file. Remove it, or list it in .fleetignore`);
    if (stats.size > MAX_FILE_BYTES) {
      throw new InputError(
        `${path} is over the limit of ${mebibytes(MAX_FILE_BYTES)} for one file. List it in .fleetignore`,
      );
    }
    return readFileSync(real);
  }

  private existing(path: string): string {
    const real = this.realPath(path);
    if (real === undefined) throw new InputError(`${path} does not exist`);
    return real;
  }
}
