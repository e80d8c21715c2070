import type { Command } from 'commander';
import { messageOf } from '../../api/errors.js';
import { temporalTarget } from '../../temporal-config/connection.js';
import { RECONCILE_ANNOTATION, RECONCILE_SIGNAL, workflowId } from '../../temporal-config/names.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { findUnserved, mustGet } from '../lookup.js';
import { parseSubject, SERVED_KINDS } from '../subject.js';

async function signal(id: string): Promise<void> {
  const { Client, Connection } = await import('@temporalio/client');
  const { address, namespace, tls, apiKey } = temporalTarget();
  const connection = await Connection.connect({ address, tls, apiKey }).catch((error: unknown) => {
    throw new Error(`cannot reach Temporal at ${address}: ${messageOf(error)}`);
  });
  try {
    await new Client({ connection, namespace }).workflow.getHandle(id).signal(RECONCILE_SIGNAL);
  } finally {
    await connection.close();
  }
}

export default (command: Command): void => {
  withKubeFlags(command)
    .description("signal an object's workflow to check everything again now")
    .argument('<kind/name>', 'a bundle, gitrepo, helmop, schedule or clusterpolicy')
    .action((text: string, flags: KubeFlags) =>
      connected(flags, async (client, namespace) => {
        const { kind, name } = parseSubject(text);
        const object = await mustGet(client, SERVED_KINDS[kind], { namespace, name });
        const unserved = (await findUnserved(client, [object]))(object);
        if (unserved) throw new Error(unserved);
        const id = workflowId(kind, object.metadata);
        if (temporalTarget().address) {
          await signal(id);
        } else {
          // An embedded Temporal listens only on its worker's machine, so that worker is asked to send the signal.
          const annotations = { [RECONCILE_ANNOTATION]: new Date().toISOString() };
          await client.patch(SERVED_KINDS[kind], object.metadata, { metadata: { annotations } });
        }
        console.log(`signalled ${id}`);
      }),
    );
};
