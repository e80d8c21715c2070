import { CLUSTER_LABELS, fairlead, WORKSPACE, type Step } from '../demo.js';
import { AGENT_CLUSTER } from './agent.js';

export const clusters: Step = {
  title: 'Registering the clusters',
  async run(sandbox) {
    await sandbox.addNamespace(WORKSPACE);
    for (const [name, labels] of Object.entries(CLUSTER_LABELS)) {
      if (name === AGENT_CLUSTER) continue;
      const flags = Object.entries(labels).flatMap(([key, value]) => ['-l', `${key}=${value}`]);
      const args = ['cluster', 'add', name, '--from-kubeconfig', `${name}.kubeconfig`, ...flags];
      await fairlead(sandbox, args, sandbox.folder);
    }
  },
};
