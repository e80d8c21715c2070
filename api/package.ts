import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);

/** A path inside this package, whether the caller runs from source or from a bundled chunk. */
export function packagePath(...parts: string[]): string {
  return join(dirname(require.resolve('fairlead/package.json')), ...parts);
}

export const VERSION = (require(packagePath('package.json')) as { version: string }).version;
