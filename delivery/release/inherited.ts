import { SECRET, type Secret } from '../../api/core.js';
import { ANNOTATION } from '../../api/keys.js';
import { keyOf, type Labels } from '../../api/object.js';
import { recordedRelease, type Pass } from '../job.js';
import { decodeRelease } from './record.js';
import { UNLABELLED, type Revision } from './store.js';

/** A record that cannot be read is nobody's. */
function marksOf(secret: Secret): Labels {
  try {
    return decodeRelease(secret).chart.metadata.annotations ?? {};
  } catch {
    return {};
  }
}

/**
 * The releases that Fleet's agent last wrote at or after `since`, or for one of the `deleted` BundleDeployments, and
 * that none in `namespace` reports, each with the name of the one that it was for. Only the record itself tells, so
 * each is read, and none is kept.
 */
export async function inheritedReleases(
  { site, hub, placement, signal }: Omit<Pass, 'deployment'>,
  namespace: string,
  since: string,
  deleted: ReadonlyMap<string, unknown>,
): Promise<[name: string, revision: Revision][]> {
  const reported = new Set(
    hub
      .deploymentsIn(namespace)
      .flatMap((one) => recordedRelease(one) ?? [])
      .map(keyOf),
  );
  const found: [string, Revision][] = [];
  for (const revision of site.releases.find('cluster', UNLABELLED)) {
    const older = (revision.secret.creationTimestamp ?? '') < since;
    if (reported.has(keyOf(revision)) || (older && deleted.size === 0)) continue;
    if ((await site.releases.history(revision)).at(-1)?.version !== revision.version) continue;
    const secret = await site.client.get(SECRET, revision.secret, { signal });
    const { [ANNOTATION.bundleId]: name, [ANNOTATION.agentNamespace]: agent } = secret ? marksOf(secret) : {};
    if (name && agent === placement.agentNamespace && (!older || deleted.has(name))) found.push([name, revision]);
  }
  return found;
}
