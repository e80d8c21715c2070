import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { VERSION } from '../../api/package.js';
import { CLI_PATH } from '../../sandbox/fairlead.js';
import type { System } from './system.js';

export const fairlead: System = {
  version: () => Promise.resolve(`Fairlead ${VERSION}`),
  servers: () => Promise.resolve({ crds: true, temporal: true }),
  async startControllers({ sandbox, processes, env, workerArgs }) {
    if (sandbox.temporal) processes.set('temporal', sandbox.temporal.process());
    processes.set('worker', await sandbox.startWorker({ env, args: workerArgs }));
  },
  cli: () => [process.execPath, CLI_PATH],
};

export const fairleadWithAgents: System = {
  ...fairlead,
  startAgent: ({ sandbox }, { server }) =>
    sandbox.spawn(['agent'], { env: { KUBECONFIG: server.kubeconfigPath, NAMESPACE: DEFAULT_SYSTEM_NAMESPACE } }),
};
