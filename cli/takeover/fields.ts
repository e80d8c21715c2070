import { buildCrd } from '../../api/crd-builder.js';
import { CONTENT } from '../../api/content.js';
import { CRD_DEFINITIONS } from '../../api/crds.js';
import type { Hub } from '../../hub/hub.js';
import { unknownFields } from '../../planning/takeover.js';
import { schemaOf } from '../../workers/preflight.js';
import type { Plan } from './plan.js';

/** Finds the fields in use that our CRDs would drop or refuse. Status is left out, since a worker writes that anew. */
export async function surveyFields({ client, deployments, clusters }: Hub, plan: Plan): Promise<void> {
  for (const definition of CRD_DEFINITIONS.filter(({ kind }) => kind !== CONTENT)) {
    const { kind } = definition;
    const schema = schemaOf(buildCrd(definition));
    const cache = [deployments, clusters].find((candidate) => candidate.kind === kind);
    for await (const page of cache ? [{ items: cache.list() }] : client.pages(kind, { pageSize: 100 })) {
      for (const object of page.items) {
        const body = { ...object, apiVersion: undefined, kind: undefined, metadata: undefined, status: undefined };
        for (const field of unknownFields(body, schema))
          plan.note('unsupported', `${kind.kind} field ${field}, which will be dropped`, object);
        for (const { path, message } of definition.schema.safeParse(body).error?.issues ?? [])
          plan.note('unsupported', `${kind.kind} field ${path.join('.')}: ${message}`, object);
      }
    }
  }
}
