import { temporalTarget } from '../../temporal-config/connection.js';
import { taskQueue } from '../../temporal-config/names.js';
import { missingAttributes } from '../../workers/search-attributes.js';
import { withTemporal } from '../temporal.js';
import { ok, problem, type Finding } from './finding.js';

const TIMEOUT_MS = 15_000;

export async function checkTemporal(): Promise<Finding[]> {
  const { address, namespace } = temporalTarget();
  if (!address) {
    const message = "TEMPORAL_ADDRESS is not set, and an embedded server listens only on its worker's loopback";
    return [
      { level: 'skipped', message, remedy: "set it as the workers have it, or see the workers' fairlead_temporal_up" },
    ];
  }
  return withTemporal(async (client) => {
    const where = `namespace ${namespace} at ${address}`;
    const { pollers } = await client.workflowService.describeTaskQueue({
      namespace,
      taskQueue: { name: taskQueue('') },
    });
    const findings = (await missingAttributes(client)).map((name) =>
      problem(`${where} lacks the search attribute ${name}`, 'start a worker, or add it as a Keyword'),
    );
    if (pollers.length === 0)
      findings.push(problem(`no worker polls ${where}`, 'check that the workers have this address and namespace'));
    return findings.length > 0 ? findings : [ok(`a worker polls ${where}`)];
  }, TIMEOUT_MS);
}
