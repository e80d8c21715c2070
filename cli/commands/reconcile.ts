import type { Command } from 'commander';
import { temporalTarget } from '../../temporal-config/connection.js';
import { RECONCILE_ANNOTATION, RECONCILE_SIGNAL, workflowId } from '../../temporal-config/names.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { findUnserved, mustGet } from '../lookup.js';
import { parseSubject, SERVED_KINDS } from '../subject.js';
import { withTemporal } from '../temporal.js';

export default (command: Command): void => {
  withKubeFlags(command)
    .description("Signal an object's workflow to check everything again now")
    .argument('<kind/name>', 'a bundle, gitrepo, helmop, schedule or clusterpolicy')
    .action((text: string, flags: KubeFlags) =>
      connected(flags, async (client, namespace) => {
        const { kind, name } = parseSubject(text);
        const object = await mustGet(client, SERVED_KINDS[kind], { namespace, name });
        const unserved = (await findUnserved(client, [object]))(object);
        if (unserved) throw new Error(unserved);
        const id = workflowId(kind, object.metadata);
        if (temporalTarget().address) {
          await withTemporal((temporal) => temporal.workflow.getHandle(id).signal(RECONCILE_SIGNAL));
        } else {
          // An embedded Temporal listens only on its worker's machine, so that worker is asked to send the signal.
          const annotations = { [RECONCILE_ANNOTATION]: new Date().toISOString() };
          await client.patch(SERVED_KINDS[kind], object.metadata, { metadata: { annotations } });
        }
        console.log(`signalled ${id}`);
      }),
    );
};
