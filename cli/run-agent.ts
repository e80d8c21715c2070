import { parseDuration } from '../api/duration.js';
import { loadKubeconfig } from '../kube/kubeconfig.js';
import { runAgent } from '../workers/agent/agent.js';
import { createLog } from '../workers/log.js';
import type { KubeFlags } from './connect.js';

export interface AgentFlags extends KubeFlags {
  readonly namespace: string;
  readonly checkinInterval?: string;
  readonly leaseSeconds: number;
  readonly logLevel: string;
}

export async function runAgentCommand(flags: AgentFlags): Promise<void> {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());
  try {
    await runAgent({
      ...flags,
      checkinIntervalMs: flags.checkinInterval ? parseDuration(flags.checkinInterval, '--checkin-interval') : undefined,
      connection: await loadKubeconfig(flags),
      log: createLog(flags.logLevel),
      signal: stop.signal,
    });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  }
  process.exit(0);
}
