import type { Command } from 'commander';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { keyOf, refOf, type KubeObject, type ObjectRef } from '../../api/object.js';
import { explain, type Explanation } from '../../hub/bundle/explain.js';
import { deploymentSelector } from '../../hub/bundle/live-reads.js';
import type { KubeClient } from '../../kube/client.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { explainPolicy } from '../explain-policy.js';
import { inspecting } from '../inspect.js';
import { findUnserved, noSuch } from '../lookup.js';
import { print, shortCommit, withOutputFlag, type OutputFlags } from '../print.js';
import { bundleName, parseSubject } from '../subject.js';

function explainBundle(
  client: KubeClient,
  ref: ObjectRef,
  cluster: Required<ObjectRef>,
): Promise<[KubeObject, Explanation]> {
  const deployments = { labelSelector: deploymentSelector({ metadata: ref }), cached: true };
  return inspecting(client, deployments, async (hub, surveyor) => {
    const [bundle, member] = [hub.bundles.get(ref), hub.members.get(cluster.namespace, cluster.name)];
    if (!bundle) throw noSuch(BUNDLE, ref);
    if (!member) throw noSuch(CLUSTER, cluster);
    await surveyor.prepare(bundle);
    const outlook = surveyor.survey(bundle);
    if (!outlook) throw new Error('the Bundle is changing; run this again');
    return [bundle, explain(hub, surveyor, outlook, member)];
  });
}

export default (command: Command): void => {
  withOutputFlag(withKubeFlags(command))
    .description('Say why a cluster is or is not up to date, and what would move it on')
    .argument('<bundle>', 'a Bundle, or clusterpolicy/NAME')
    .argument('<cluster>', 'its name, or NAMESPACE/NAME if it is in another workspace')
    .action((subject: string, clusterText: string, flags: KubeFlags & OutputFlags) =>
      connected(flags, async (client, namespace) => {
        const cluster = { namespace, ...refOf(clusterText) };
        const { kind, name } = parseSubject(subject);
        if (kind === 'ClusterPolicy') return explainPolicy(client, { namespace, name }, cluster, flags);
        const [object, found] = await explainBundle(client, { namespace, name: bundleName(subject) }, cluster);
        const unserved = (await findUnserved(client, [object]))(object);
        const { message, command, revision, commit } = found;
        await print(flags, { name: keyOf(object.metadata), cluster: keyOf(cluster), ...found, unserved }, () => [
          `${object.metadata.name} on ${cluster.name}: ${message}`,
          ...(revision
            ? [`It was last promoted to revision ${revision}${commit ? `, commit ${shortCommit(commit)}` : ''}.`]
            : []),
          ...(unserved ? [`Nothing moves while ${unserved}`] : []),
          ...(command ? [`To move it on: ${command}`] : []),
        ]);
      }),
    );
};
