import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { applyYaml } from '../../install.js';
import { CLUSTER_LABELS, quoted, type Step } from '../demo.js';

export const AGENT_CLUSTER = 'prod-us';

export const agent: Step = {
  title: `Registering ${AGENT_CLUSTER} through an agent, as if it were behind a firewall`,
  async run(sandbox) {
    const cluster = sandbox.clusters.find(({ name }) => name === AGENT_CLUSTER);
    if (!cluster) throw new Error(`the sandbox has no cluster ${AGENT_CLUSTER}`);
    const labels = Object.entries(CLUSTER_LABELS[AGENT_CLUSTER]).map((pair) => pair.join('='));
    const args = ['cluster', 'token', AGENT_CLUSTER, '-l', labels.join()];
    const onCluster = ['--kubeconfig', `${AGENT_CLUSTER}.kubeconfig`];
    console.log(`  $ fairlead ${args.join(' ')} | kubectl ${onCluster.join(' ')} apply -f -`);
    const { exitCode, stdout, stderr } = await sandbox.cli(args);
    if (exitCode !== 0) throw new Error(`fairlead cluster token failed: ${stderr}`);
    await applyYaml(cluster.client, stdout);

    console.log(`  $ fairlead agent ${onCluster.join(' ')} &`);
    const onLine = (line: string) => appendFileSync(join(sandbox.folder, 'agent.log'), `${line}\n`);
    await sandbox.spawn(['agent', ...onCluster], { cwd: sandbox.folder, onLine }).untilLogged('agent ready');
  },
  suggestions: (sandbox) => [
    {
      what: `Follow the agent of ${AGENT_CLUSTER}`,
      commands: [`tail -f ${quoted(join(sandbox.folder, 'agent.log'))}`],
    },
  ],
};
