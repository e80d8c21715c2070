import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { DEFAULT_SYSTEM_NAMESPACE } from '../api/names.js';
import type { Manifest } from '../api/object.js';
import { parseDocuments } from '../api/yaml.js';
import { freePort, LOOPBACK } from './ports.js';
import { TetheredProcess } from './process.js';
import type { Sandbox } from './sandbox.js';

/** Fleet's own programs, for benchmarks and the compatibility suite. Whoever runs those supplies them. */
export const { FLEET_BIN_DIR = '', FLEET_CRDS } = process.env;

export const fleetProgram = (name: string): string => resolve(FLEET_BIN_DIR, name);

const RECONCILERS = ['BUNDLE', 'BUNDLEDEPLOYMENT', 'CLUSTER', 'CLUSTERGROUP', 'CONTENT', 'SCHEDULE', 'DRIFT'];

const electionSettings = (prefix: string) => ({
  [`${prefix}_ELECTION_LEASE_DURATION`]: '30s',
  [`${prefix}_ELECTION_RENEW_DEADLINE`]: '25s',
  [`${prefix}_ELECTION_RETRY_PERIOD`]: '10s',
});

/** What Fleet's chart sets. Left alone, each reconciler would have one worker. */
const CHART_SETTINGS = {
  ...Object.fromEntries(RECONCILERS.map((kind) => [`${kind}_RECONCILER_WORKERS`, '50'])),
  NAMESPACE: DEFAULT_SYSTEM_NAMESPACE,
  ...electionSettings('CATTLE'),
  ...electionSettings('FLEET_AGENT'),
};

/** Undefined unless `FLEET_CRDS` names their file. */
export async function fleetCrds(): Promise<Manifest[] | undefined> {
  if (!FLEET_CRDS) return undefined;
  return parseDocuments(await readFile(FLEET_CRDS, 'utf8'), FLEET_CRDS).map(({ value }) => value as Manifest);
}

function start(sandbox: Sandbox, name: string, args: readonly string[], env: NodeJS.ProcessEnv): TetheredProcess {
  const home = { HOME: join(sandbox.folder, 'fleet-home') };
  const child = new TetheredProcess(fleetProgram(name), args, {
    env: { ...sandbox.env, ...home, ...CHART_SETTINGS, ...env },
  });
  sandbox.onStop(() => child.kill());
  return child;
}

/** Left alone, it would listen on every interface. */
export async function startFleetController(
  sandbox: Sandbox,
  args: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Promise<TetheredProcess> {
  const addresses = {
    FLEET_HEALTHPROBE_BIND_ADDRESS: `${LOOPBACK}:${await freePort()}`,
    FLEET_METRICS_BIND_ADDRESS: '0',
  };
  return start(sandbox, 'fleetcontroller', args, { ...addresses, ...env });
}

export function startFleetAgent(
  sandbox: Sandbox,
  kubeconfigPath: string,
  env: NodeJS.ProcessEnv = {},
): TetheredProcess {
  const addresses = { FLEET_AGENT_METRICS_BIND_ADDRESS: '0', FLEET_AGENT_PROBE_BIND_ADDRESS: '0' };
  return start(sandbox, 'fleetagent', ['--leader-elect=false'], { KUBECONFIG: kubeconfigPath, ...addresses, ...env });
}
