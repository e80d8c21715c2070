import { InvalidArgumentError, Option, type Command } from 'commander';
import type { DeliveryMode } from '../../api/cluster.js';
import type { Labels } from '../../api/object.js';
import { labelProblem } from '../../planning/selectors.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';

interface Flags extends KubeFlags {
  readonly fromKubeconfig: string;
  readonly fromContext?: string;
  readonly label?: Labels;
  readonly delivery?: DeliveryMode;
}

/** Each BundleDeployment carries its Cluster's name as a label, so the name must suit both. */
export function clusterName(text: string): string {
  if (/^(?=.{1,63}$)[a-z0-9]+((-+|\.)[a-z0-9]+)*$/.test(text)) return text;
  throw new InvalidArgumentError(
    'Use up to 63 lower-case letters, digits, dashes and dots, with a letter or digit at each end.',
  );
}

function addLabels(text: string, earlier: Labels = {}): Labels {
  const pairs = text.split(',').map((pair) => {
    const [, key, value = ''] = /^([^=]+)=(.*)$/.exec(pair.trim()) ?? [];
    const problem = key === undefined ? 'Write key=value' : labelProblem(key, value);
    if (problem) throw new InvalidArgumentError(`${problem}.`);
    return [key, value];
  });
  return { ...earlier, ...(Object.fromEntries(pairs) as Labels) };
}

export default (command: Command): void => {
  withKubeFlags(command)
    .description('Register a cluster by its kubeconfig, or update its credentials and labels')
    .argument('<name>', "the Cluster's name", clusterName)
    .requiredOption('--from-kubeconfig <file>', 'a kubeconfig for the cluster to add')
    .option('--from-context <name>', 'the context in that file (default: its current one)')
    .option('-l, --label <key=value>', 'a label to set; repeat it, or separate several with commas', addLabels)
    .addOption(new Option('--delivery <mode>', 'how the cluster gets its Bundles').choices(['Direct', 'Agent']))
    .action(async (name: string, flags: Flags) => {
      const [{ flattenKubeconfig }, { registerCluster }] = await Promise.all([
        import('./flatten.js'),
        import('./register.js'),
      ]);
      const { kubeconfig, server, runs } = await flattenKubeconfig(flags.fromKubeconfig, flags.fromContext);
      await connected(flags, async (client, namespace) => {
        const wanted = { namespace, name, kubeconfig, labels: flags.label, delivery: flags.delivery };
        console.log(`cluster ${namespace}/${name} ${await registerCluster(client, wanted)} (${server})`);
      });
      if (runs)
        console.error(`warning: this kubeconfig runs "${runs}"; workers need that command, and --allow-exec for it`);
    });
};
