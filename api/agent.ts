import * as z from 'zod';
import { secretText, type Secret } from './core.js';
import { InputError } from './errors.js';
import { keyOf } from './object.js';
import { parseYaml } from './yaml.js';

/** The agent's Deployment, account, Lease, ConfigMap and credential Secret all have this name, as with Fleet. */
export const AGENT_NAME = 'fleet-agent';
export const BOOTSTRAP_SECRET = 'fleet-agent-bootstrap';

export const AGENT_ANNOTATION = {
  /** On a Cluster: an image for its agent alone, to try an upgrade on. */
  image: 'fairlead.dev/agent-image',
  /** On the `fleet-controller` ConfigMap: the image that Fleet's agents ran when the hub was taken over. */
  fleetImage: 'fairlead.dev/fleet-agent-image',
  /** On a Cluster: what its last import was made from. */
  imported: 'fairlead.dev/imported',
  /** On a token: the one Cluster that it registers. */
  boundTo: 'fairlead.dev/cluster',
  /** On a bound token: the credential that it was exchanged for. */
  spentOn: 'fairlead.dev/spent-on',
} as const;

const bootstrapSchema = z.object({
  apiServerURL: z.string().default(''),
  apiServerCA: z.string().default(''),
  clusterNamespace: z.string().min(1),
  systemRegistrationNamespace: z.string().min(1),
  token: z.string().min(1),
  tokenName: z.string().min(1),
  /** Set when the token is bound to a Cluster. */
  clusterName: z.string().optional(),
});

/** What an agent needs to ask the hub for a credential. */
export type Bootstrap = z.infer<typeof bootstrapSchema>;

/** Reads a token's Secret on the hub, or the bootstrap Secret on a cluster: flat keys, or YAML under `values`. */
export function readBootstrap(secret: Secret): Bootstrap {
  const source = `Secret ${keyOf(secret.metadata)}`;
  const nested = secretText(secret, 'values');
  const flat = Object.keys(secret.data ?? {}).map((key) => [key, secretText(secret, key)?.trim()]);
  const result = bootstrapSchema.safeParse(nested ? parseYaml(nested, source) : Object.fromEntries(flat));
  if (result.success) return result.data;
  const keys = result.error.issues.map(({ path }) => path.join('.') || 'values');
  throw new InputError(`${source} lacks ${keys.join(', ')}; apply the output of \`fairlead cluster token\` again`);
}
