const MIB = 1024 * 1024;

/** What one bundle or one chart may hold once unpacked. Helm itself stops at 5 MiB a file and 100 MiB a chart. */
export const MAX_FILE_BYTES = 32 * MIB;
export const MAX_BUNDLE_BYTES = 128 * MIB;
export const MAX_BUNDLE_FILES = 20_000;
export const MAX_FOLDER_DEPTH = 64;
export const MAX_DOWNLOAD_BYTES = 64 * MIB;

export function mebibytes(bytes: number): string {
  return `${Number((bytes / MIB).toFixed(1))} MiB`;
}
