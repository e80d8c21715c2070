import { messageOf } from '../../api/errors.js';
import { hasCode } from '../../kube/errors.js';
import { connected, type KubeFlags } from '../connect.js';
import { problem, type Finding } from './finding.js';
import { checkClusters, checkCrds, checkHub, checkShards } from './hub.js';
import { checkTemporal } from './temporal.js';
import { checkTools } from './tools.js';

export interface Result extends Finding {
  readonly check: string;
}

/** A check that cannot be made is a finding too, so that the others still are. */
async function run(check: string, work: () => Promise<Finding[]>, remedy?: string): Promise<Result[]> {
  const findings = await work().catch((error: unknown) => [
    problem(messageOf(error), hasCode(error, 403) ? "run this with an administrator's kubeconfig" : remedy),
  ]);
  return findings.map((finding) => ({ check, ...finding }));
}

/** Each step needs those before it. */
async function examineHub(flags: KubeFlags): Promise<Result[]> {
  const results = await run('hub', () => connected(flags, checkHub), 'check the kubeconfig, and the route to the hub');
  for (const step of [{ CRDs: checkCrds }, { shards: checkShards, clusters: checkClusters }]) {
    const blocker = results.find(({ level }) => level === 'problem')?.check;
    for (const [check, work] of Object.entries(step)) {
      if (blocker) results.push({ check, level: 'skipped', message: `it needs the ${blocker}` });
      else results.push(...(await run(check, () => connected(flags, work))));
    }
  }
  return results;
}

export async function examine(flags: KubeFlags): Promise<Result[]> {
  const remedy = 'check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the credentials';
  return (
    await Promise.all([examineHub(flags), run('Temporal', checkTemporal, remedy), run('tools', checkTools)])
  ).flat();
}
