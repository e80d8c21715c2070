import { execa } from 'execa';
import {
  FLEET_BIN_DIR,
  FLEET_CRDS,
  fleetCrds,
  fleetProgram,
  startFleetAgent,
  startFleetController,
} from '../../sandbox/fleet.js';
import type { System } from './system.js';

export const FLEET_AGENT_NOTE =
  "Fleet has no direct delivery, so it runs its agent. That agent keeps client-go's default limit of 5 hub requests a " +
  'second per kind, and looks at a changed object 5 s after the event. CPU seconds show the work without those waits.';

const ownVersion = async () => (await execa(fleetProgram('fleet'), ['--version'])).stdout.replace(/.*version /, '');

export const fleet: System = {
  unavailable: () => (FLEET_BIN_DIR ? undefined : 'FLEET_BIN_DIR is not set'),
  version: async () =>
    `Fleet ${process.env.FLEET_VERSION ?? (await ownVersion())}${FLEET_CRDS ? '' : ", on Fairlead's CRDs"}`,
  servers: async () => ({ crds: (await fleetCrds()) ?? true }),
  async startControllers({ sandbox, processes }) {
    processes.set('controller', await startFleetController(sandbox, ['--leader-elect=false', '--disable-metrics']));
    // It makes the namespaces of new Clusters, and outlasts a restart of the controller.
    if (!processes.has('agent management')) {
      processes.set(
        'agent management',
        await startFleetController(sandbox, ['agentmanagement', '--disable-bootstrap']),
      );
    }
  },
  startAgent: ({ sandbox }, { server }) => startFleetAgent(sandbox, server.kubeconfigPath),
  cli: () => [fleetProgram('fleet')],
};
