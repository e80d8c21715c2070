import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

export function toolsFolder(): string {
  const { FAIRLEAD_TOOLS_DIR, XDG_CACHE_HOME } = process.env;
  return FAIRLEAD_TOOLS_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairlead', 'tools');
}

/** The folder goes first on PATH: a tool is installed there only when PATH had none, or one of the wrong version. */
export function useInstalledTools(): void {
  const bin = join(toolsFolder(), 'bin');
  const others = (process.env.PATH?.split(delimiter) ?? []).filter((folder) => folder !== bin);
  process.env.PATH = [bin, ...others].join(delimiter);
}
