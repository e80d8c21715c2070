import { homedir } from 'node:os';
import { join } from 'node:path';

/** A folder of the user's own, for what can be made again. */
export function cacheFolder(name: string): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'fairlead', name);
}
