import { isGrpcServiceError, type Client } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../temporal-config/names.js';

const INVALID_ARGUMENT = 3;

/** Those of ours that the namespace lacks. It asks by query, since Temporal Cloud keeps the operator API to itself. */
export async function missingAttributes({ workflowService, options: { namespace } }: Client): Promise<string[]> {
  const checks = Object.values(SEARCH_ATTRIBUTES).map((name) =>
    workflowService.countWorkflowExecutions({ namespace, query: `${name} = "x"` }).then(
      () => [],
      (error: unknown) =>
        isGrpcServiceError(error) && error.code === INVALID_ARGUMENT ? [name] : Promise.reject(error),
    ),
  );
  return (await Promise.all(checks)).flat();
}
