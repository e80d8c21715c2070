import { InputError, messageOf } from '../../api/errors.js';
import { MAX_BUNDLE_BYTES, MAX_BUNDLE_FILES, MAX_FILE_BYTES, mebibytes } from '../limits.js';
import { safeName, type Files } from '../resources.js';

/** Unpacks a tar, gzipped tar or zip archive into memory. Hidden files are left out, as they are from a folder. */
export async function unpack(archive: Buffer, title: string, type: 'tar' | 'zip' = 'tar'): Promise<Files> {
  const files: Files = new Map();
  let [entries, bytes] = [0, 0];
  /** Called before an entry is read. Returns its name if it is to be kept. */
  function admit(path: string, size: number): string | undefined {
    if (++entries > MAX_BUNDLE_FILES) throw new Error(`it is over the limit of ${MAX_BUNDLE_FILES} files`);
    if (size > MAX_FILE_BYTES) throw new Error(`${path} is over the limit of ${mebibytes(MAX_FILE_BYTES)}`);
    if ((bytes += size) > MAX_BUNDLE_BYTES) throw new Error(`it is over the limit of ${mebibytes(MAX_BUNDLE_BYTES)}`);
    const name = safeName(path);
    return /(^|\/)\.|\/$/.test(name) ? undefined : name;
  }
  try {
    await (type === 'zip' ? unzip : untar)(archive, admit, files);
  } catch (error) {
    throw new InputError(`${title} cannot be unpacked as a ${type === 'zip' ? 'zip' : 'tar or tar.gz'} archive: ${messageOf(error)}`);
  }
  return files;
}

type Admit = (path: string, size: number) => string | undefined;

async function untar(archive: Buffer, admit: Admit, files: Files): Promise<void> {
  const [{ Parser }, { gunzip }, { promisify }] = await Promise.all([import('tar'), import('node:zlib'), import('node:util')]);
  const isGzip = (bytes: Buffer) => bytes[0] === 0x1f && bytes[1] === 0x8b;
  // The parser would inflate without any bound, so it is given only what is already inflated.
  const tar = isGzip(archive) ? await promisify(gunzip)(archive, { maxOutputLength: MAX_BUNDLE_BYTES }) : archive;
  if (isGzip(tar)) throw new Error('it is compressed twice');
  await new Promise<void>((resolve, reject) => {
    const parser = new Parser({ strict: true, brotli: false, zstd: false });
    parser.on('error', reject).on('end', resolve);
    parser.on('entry', (entry: import('tar').ReadEntry) => {
      try {
        const name = admit(entry.path, entry.size);
        if (!name || entry.type === 'Directory') return void entry.resume();
        if (!['File', 'OldFile'].includes(entry.type)) throw new Error(`${name} is a link or a device, not a file`);
        entry.concat().then((content) => files.set(name, content), reject);
      } catch (error) {
        reject(error as Error);
      }
    });
    parser.end(tar);
  });
  // The last entry's bytes are handed over a turn after the end.
  await new Promise(setImmediate);
}

async function unzip(archive: Buffer, admit: Admit, files: Files): Promise<void> {
  const { unzipSync } = await import('fflate');
  const entries = unzipSync(archive, { filter: ({ name, originalSize }) => admit(name, originalSize) !== undefined });
  for (const [name, content] of Object.entries(entries)) files.set(safeName(name), Buffer.from(content));
}
