import { CRD, LEASE, type Lease } from '../api/core.js';
import { crds } from '../api/crds.js';
import { InputError } from '../api/errors.js';
import type { Manifest } from '../api/object.js';
import { isRecord } from '../api/records.js';
import type { KubeClient } from '../kube/client.js';
import { HOLDER_PREFIX, isHeld } from '../kube/lease.js';

const FLEET_LEASE = /^fleet-((controller|gitops|helmops)-leader-election-shard(-.+)?|(agentmanagement|cleanup)-lock)$/;
const MAX_NAMED = 3;

export const CRD_REMEDY =
  'if Fleet managed this hub, run `fairlead takeover`; otherwise run `fairlead crds | kubectl apply --server-side -f -`';

/** The Leases, of any shard, that one of Fleet's controllers holds just now. */
export async function fleetLeases(client: KubeClient, systemNamespace: string): Promise<Lease[]> {
  const leases = await client.list(LEASE, { namespace: systemNamespace });
  return leases.filter(
    (lease) =>
      FLEET_LEASE.test(lease.metadata.name) && isHeld(lease) && !lease.spec?.holderIdentity?.startsWith(HOLDER_PREFIX),
  );
}

export async function assertFleetStopped(client: KubeClient, systemNamespace: string): Promise<void> {
  const held = (await fleetLeases(client, systemNamespace)).map(
    ({ metadata, spec }) => `${metadata.name} (${spec?.holderIdentity})`,
  );
  if (held.length > 0)
    throw new InputError(
      `Fleet is running: it holds the Leases ${held.join(', ')} in ${systemNamespace}; scale its Deployments to zero, let the Leases lapse, and run \`fairlead takeover\``,
    );
}

export function schemaOf(crd: Manifest): unknown {
  const { versions } = crd.spec as { versions: { name: string; schema?: { openAPIV3Schema?: unknown } }[] };
  return versions.find(({ name }) => name === 'v1alpha1')?.schema?.openAPIV3Schema;
}

/** The fields of one schema that the API server would drop under another. */
function missingFields(wanted: unknown, served: unknown, path = ''): string[] {
  if (!isRecord(wanted)) return [];
  if (!isRecord(served)) return [path || 'every field'];
  const properties = isRecord(served.properties) ? served.properties : {};
  return [
    ...Object.entries(wanted.properties ?? {}).flatMap(([name, field]) =>
      missingFields(field, properties[name], path ? `${path}.${name}` : name),
    ),
    ...missingFields(wanted.items, served.items, `${path}[]`),
  ];
}

/** One line for each CRD that is missing or lacks fields of ours. A write to such a field is dropped without a word. */
export async function crdProblems(client: KubeClient): Promise<string[]> {
  const problems = crds().map(async (wanted) => {
    const { name } = wanted.metadata;
    const served = await client.get(CRD, { name });
    if (!served) return `CRD ${name} is not installed`;
    const missing = missingFields(schemaOf(wanted), schemaOf(served));
    const more = missing.length > MAX_NAMED ? ` and ${missing.length - MAX_NAMED} more` : '';
    return missing.length > 0 ? `CRD ${name} lacks ${missing.slice(0, MAX_NAMED).join(', ')}${more}` : [];
  });
  return (await Promise.all(problems)).flat();
}

/** Throws, saying why, unless a worker may serve this hub. */
export async function preflight(client: KubeClient, systemNamespace: string): Promise<void> {
  await assertFleetStopped(client, systemNamespace);
  const [first, ...others] = await crdProblems(client);
  if (first)
    throw new InputError(
      `${first}${others.length > 0 ? ` (and ${others.length} more CRDs need updating)` : ''}; ${CRD_REMEDY}`,
    );
}
