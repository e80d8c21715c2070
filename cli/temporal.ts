import type { Client } from '@temporalio/client';
import { messageOf } from '../api/errors.js';
import { temporalTarget } from '../temporal-config/connection.js';

/** Runs `work` against the Temporal that the environment names, then closes the connection. */
export async function withTemporal<T>(work: (client: Client) => Promise<T>, timeoutMs = 30_000): Promise<T> {
  const { Client, Connection } = await import('@temporalio/client');
  const { address, namespace, tls, apiKey } = temporalTarget();
  const options = { address, tls, apiKey, connectTimeout: timeoutMs / 3 };
  const connection = await Connection.connect(options).catch((error: unknown) => {
    throw new Error(`cannot reach Temporal at ${address}: ${messageOf((error as Error).cause ?? error)}`);
  });
  try {
    return await connection.withDeadline(Date.now() + timeoutMs, () => work(new Client({ connection, namespace })));
  } finally {
    await connection.close();
  }
}
