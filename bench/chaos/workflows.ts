import { Client, Connection } from '@temporalio/client';
import { messageOf } from '../../api/errors.js';
import { WORKSPACE } from './apps.js';
import type { Fleet } from './fleet.js';

/** Temporal's view of the objects that should each have a workflow. */
export class Workflows {
  readonly client: Client;

  constructor(private readonly fleet: Fleet) {
    const connection = Connection.lazy({ address: fleet.sandbox.temporal?.address });
    fleet.sandbox.onStop(() => connection.close());
    this.client = new Client({ connection });
  }

  /** The objects that have no run on their own shard's queue. */
  async misplaced(): Promise<string[]> {
    return (await this.describe()).flatMap(({ id, queue, found }) =>
      found === `RUNNING on ${queue}` ? [] : `workflow ${id} should run on ${queue}: ${found}`,
    );
  }

  async longestHistory(): Promise<number> {
    return Math.max(0, ...(await this.describe()).map(({ events }) => events));
  }

  private describe() {
    const objects = this.fleet.checker.wishes.now.entries().filter(([, { kind }]) => kind !== 'Cluster');
    return Promise.all(
      objects.map(async ([, { kind = '', metadata }]) => {
        const id = `${kind.toLowerCase()}/${WORKSPACE}/${metadata.name}`;
        const queue = ['fairlead', metadata.labels?.['fleet.cattle.io/shard-ref']].filter(Boolean).join('-');
        try {
          const { status, taskQueue, historyLength } = await this.client.workflow.getHandle(id).describe();
          return { id, queue, found: `${status.name} on ${taskQueue}`, events: historyLength };
        } catch (error) {
          return { id, queue, found: messageOf(error), events: 0 };
        }
      }),
    );
  }
}
