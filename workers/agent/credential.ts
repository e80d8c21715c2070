import * as z from 'zod';
import { AGENT_NAME } from '../../api/agent.js';
import { CONFIG_MAP, secretText, type Secret } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { parseYaml } from '../../api/yaml.js';
import type { KubeClient } from '../../kube/client.js';
import { tenantConnection } from '../../kube/tenant-kubeconfig.js';
import type { Connection } from '../../kube/transport.js';

/** Who this agent is on the hub. */
export interface Credential {
  readonly connection: Connection;
  readonly cluster: ObjectRef;
  /** Where its BundleDeployments live. */
  readonly namespace: string;
}

/** Reads the Secret that a registration leaves, whether this agent made it or Fleet's did. */
export async function readCredential(secret: Secret): Promise<Credential> {
  const source = `Secret ${keyOf(secret.metadata)}`;
  const required = (key: string) => {
    const text = secretText(secret, key);
    if (!text) throw new InputError(`${source} has no ${key}; apply the output of \`fairlead cluster token\` again`);
    return text;
  };
  const connection = await tenantConnection(required('kubeconfig'), source);
  const cluster = { namespace: required('clusterNamespace'), name: required('clusterName') };
  return { connection, cluster, namespace: connection.namespace ?? required('deploymentNamespace') };
}

const configSchema = z.object({
  clientID: z.string().nullish(),
  labels: z.record(z.string(), z.string()).nullish(),
  agentTLSMode: z.string().nullish(),
  agentCheckinInterval: z.string().nullish(),
});

export async function readAgentConfig(client: KubeClient, namespace: string): Promise<z.infer<typeof configSchema>> {
  const source = `ConfigMap ${namespace}/${AGENT_NAME}`;
  const configMap = await client.get(CONFIG_MAP, { namespace, name: AGENT_NAME });
  const result = configSchema.safeParse(parseYaml(configMap?.data?.config ?? '', source) ?? {});
  if (result.success) return result.data;
  throw new InputError(
    `${source}: ${result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ')}`,
  );
}
