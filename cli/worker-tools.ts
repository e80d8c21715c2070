import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** A worker installs these when PATH lacks them. */
export const RENDER_TOOLS = ['helm', 'kustomize', 'kubectl'] as const;

/** These come from the operating system. Each is listed with the argument that makes it print its version. */
const SYSTEM_TOOLS = { git: '--version', ssh: '-V' };

export async function missingSystemTools(): Promise<string[]> {
  const checks = Object.entries(SYSTEM_TOOLS).map(([tool, flag]) =>
    promisify(execFile)(tool, [flag]).then(
      () => [],
      () => [tool],
    ),
  );
  return (await Promise.all(checks)).flat();
}
