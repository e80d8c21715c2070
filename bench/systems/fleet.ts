import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import type { Manifest } from '../../api/object.js';
import { parseDocuments } from '../../api/yaml.js';
import { freePort, LOOPBACK } from '../../sandbox/ports.js';
import { TetheredProcess } from '../../sandbox/process.js';
import type { Trial } from '../trial.js';
import type { System } from './system.js';

const { FLEET_BIN_DIR = '', FLEET_CRDS, FLEET_VERSION } = process.env;

const program = (name: string) => resolve(FLEET_BIN_DIR, name);

const RECONCILERS = ['BUNDLE', 'BUNDLEDEPLOYMENT', 'CLUSTER', 'CLUSTERGROUP', 'CONTENT', 'SCHEDULE', 'DRIFT'];

/** What Fleet's chart sets. Left alone, each reconciler would have one worker. */
const CHART_SETTINGS = {
  ...Object.fromEntries(RECONCILERS.map((kind) => [`${kind}_RECONCILER_WORKERS`, '50'])),
  NAMESPACE: DEFAULT_SYSTEM_NAMESPACE,
  CATTLE_ELECTION_LEASE_DURATION: '30s',
  CATTLE_ELECTION_RENEW_DEADLINE: '25s',
  CATTLE_ELECTION_RETRY_PERIOD: '10s',
};

function start({ sandbox }: Trial, name: string, args: string[], env: NodeJS.ProcessEnv = {}): TetheredProcess {
  const home = { HOME: join(sandbox.folder, 'fleet-home') };
  const child = new TetheredProcess(program(name), args, {
    env: { ...sandbox.env, ...home, ...CHART_SETTINGS, ...env },
  });
  sandbox.onStop(() => child.kill());
  return child;
}

export const FLEET_AGENT_NOTE =
  "Fleet has no direct delivery, so it runs its agent. That agent keeps client-go's default limit of 5 hub requests a " +
  'second per kind, and looks at a changed object 5 s after the event. CPU seconds show the work without those waits.';

export const fleet: System = {
  unavailable: () => (FLEET_BIN_DIR ? undefined : 'FLEET_BIN_DIR is not set'),
  async version() {
    const version = FLEET_VERSION ?? (await execa(program('fleet'), ['--version'])).stdout.replace(/.*version /, '');
    return `Fleet ${version}${FLEET_CRDS ? '' : ", on Fairlead's CRDs"}`;
  },
  async servers() {
    if (!FLEET_CRDS) return { crds: true };
    const documents = parseDocuments(await readFile(FLEET_CRDS, 'utf8'), FLEET_CRDS);
    return { crds: documents.map(({ value }) => value as Manifest) };
  },
  async startControllers(trial) {
    const probes = {
      FLEET_HEALTHPROBE_BIND_ADDRESS: `${LOOPBACK}:${await freePort()}`,
      FLEET_METRICS_BIND_ADDRESS: '0',
    };
    const controller = start(trial, 'fleetcontroller', ['--leader-elect=false', '--disable-metrics'], probes);
    trial.processes.set('controller', controller);
    // It makes the namespaces of new Clusters, and outlasts a restart of the controller.
    if (!trial.processes.has('agent management')) {
      trial.processes.set(
        'agent management',
        start(trial, 'fleetcontroller', ['agentmanagement', '--disable-bootstrap']),
      );
    }
  },
  startAgent: (trial, { server }) =>
    start(trial, 'fleetagent', ['--leader-elect=false'], {
      KUBECONFIG: server.kubeconfigPath,
      FLEET_AGENT_METRICS_BIND_ADDRESS: '0',
      FLEET_AGENT_PROBE_BIND_ADDRESS: '0',
    }),
  cli: () => [program('fleet')],
};
