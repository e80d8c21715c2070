import { delimiter, join } from 'node:path';
import { cacheFolder } from '../api/cache-folder.js';

export const toolsFolder = (): string => process.env.FAIRLEAD_TOOLS_DIR || cacheFolder('tools');

/** The folder goes first on PATH: a tool is installed there only when PATH had none, or one of the wrong version. */
export function useInstalledTools(): void {
  const bin = join(toolsFolder(), 'bin');
  const others = (process.env.PATH?.split(delimiter) ?? []).filter((folder) => folder !== bin);
  process.env.PATH = [bin, ...others].join(delimiter);
}
