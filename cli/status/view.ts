import type { Bundle } from '../../api/bundle.js';
import { keyOf } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { findUnserved } from '../lookup.js';
import { formatted, type OutputFlags } from '../print.js';
import type { Served } from '../subject.js';
import { bundleLines } from './bundle.js';
import { overviewLines } from './overview.js';
import { readPlacements } from './placements.js';
import { policyLines } from './policy.js';
import { rowOf } from './row.js';
import { isSource, readSourceBundles, sourceLines } from './source.js';

export async function overview(
  client: KubeClient,
  objects: readonly Served[],
  namespace: string | undefined,
  flags: OutputFlags,
): Promise<string> {
  const unserved = await findUnserved(client, objects);
  const entries = objects.map((object) => ({ object, row: rowOf(object, unserved(object)) }));
  return formatted(flags, { items: entries.map(({ row }) => row) }, () =>
    entries.length > 0
      ? overviewLines(entries, !namespace)
      : [`Nothing in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`],
  );
}

export async function closeUp(client: KubeClient, object: Served, flags: OutputFlags): Promise<string> {
  const bundle = object.kind === 'Bundle' ? (object as Bundle) : undefined;
  const [unserved, clusters, bundles] = await Promise.all([
    findUnserved(client, [object]),
    bundle && readPlacements(client, bundle),
    isSource(object) ? readSourceBundles(client, object) : undefined,
  ]);
  const row = rowOf(object, unserved(object));
  return formatted(flags, { ...row, clusters, bundles, status: object.status }, () => [
    `${row.kind} ${keyOf(object.metadata)}: ${row.state}${row.ready ? `, ${row.ready} clusters ready` : ''}`,
    ...(row.message ? [row.message] : []),
    ...(bundle ? bundleLines(bundle, row, clusters ?? []) : detailLines(object, row.message)),
    ...(bundles ? sourceLines(object, bundles) : []),
    ...(object.kind === 'ClusterPolicy' ? policyLines(object) : []),
  ]);
}

function detailLines({ status }: Served, shown: string | undefined): string[] {
  return (status?.conditions ?? []).flatMap(({ type, message }) =>
    message && message !== shown ? `${type}: ${message}` : [],
  );
}
