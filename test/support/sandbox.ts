import { Sandbox, type SandboxOptions } from '../../sandbox/sandbox.js';

export { runCli, type FairleadProcess } from '../../sandbox/fairlead.js';
export type { Sandbox, SandboxCluster } from '../../sandbox/sandbox.js';
export { eventually } from './eventually.js';

/** A hub with Fairlead's CRDs, and whatever else is asked for. Every API server logs its `writes()`. */
export function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  return Sandbox.start({ crds: true, audit: true, leastPrivilege: true, ...options });
}
