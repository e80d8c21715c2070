import { NAMESPACE } from '../api/core.js';
import type { KubeClient } from './client.js';
import { isAlreadyExists } from './errors.js';

/** Reads first, so that nothing is written, and no right to create is needed, when the namespace is there. */
export async function ensureNamespace(client: KubeClient, name: string): Promise<void> {
  if (await client.get(NAMESPACE, { name })) return;
  await client.create(NAMESPACE, { metadata: { name } }).catch((error: unknown) => {
    if (!isAlreadyExists(error)) throw error;
  });
}
