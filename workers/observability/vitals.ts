import type { Client } from '@temporalio/client';
import type { KubeObject } from '../../api/object.js';
import type { Hub } from '../../hub/hub.js';
import type { WorkflowKind } from '../../temporal-config/names.js';
import type { Feature } from '../feature.js';
import type { Runs } from '../runs.js';

/** How far a worker has got. The worker fills it in, and probes and metrics read it. */
export class Vitals {
  /** A standby is as ready as the active worker: it has reached the hub and Temporal, and it takes webhooks. */
  phase: 'starting' | 'standby' | 'active' | 'stopping' = 'starting';
  hub?: Hub;
  temporal?: Client;
  /** Set once this worker serves its shard. */
  serving?: { readonly runs: Runs; readonly features: readonly Feature[] };

  /** Only the active worker of an object's shard reports on it, so a sum over all workers counts each once. */
  owned<T extends KubeObject>(cacheOf: (hub: Hub) => { list(): T[] } | undefined): T[] {
    const { hub, serving } = this;
    return (
      (hub &&
        serving &&
        cacheOf(hub)
          ?.list()
          .filter((object) => hub.owns(object))) ||
      []
    );
  }

  /** This shard's objects of a kind that runs as a workflow. The caller vouches for their type. */
  served<T extends KubeObject>(kind: WorkflowKind): T[] {
    return this.owned(() => this.serving?.runs.stores.get(kind)) as T[];
  }
}
