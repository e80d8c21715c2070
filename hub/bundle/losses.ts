import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import { keyOf, refOf } from '../../api/object.js';
import { recentRemovals, type Loss, type RemovalLimits } from '../../planning/removals.js';
import { compileTargets, namespacesInScope } from '../../planning/targeting.js';
import { bundleOf, type Hub } from '../hub.js';
import type { Member } from '../members.js';
import { targetingOf } from './inputs.js';

const JUST_ADDED_MS = 10_000;

/** The workspaces whose Clusters a Bundle may reach. It throws for an invalid mapping. */
export function scopeOf(hub: Hub, bundle: Bundle): string[] {
  const mappings = hub.mappings.list();
  return namespacesInScope(bundle, mappings, mappings.length > 0 ? hub.namespaces.list() : []);
}

export function approvedRemovals({ metadata, status }: Bundle): Set<string> {
  const approvals = (status?.approvals ?? []).filter(
    ({ kind, bundleUID }) => kind === 'Removals' && bundleUID === metadata.uid,
  );
  return new Set(approvals.flatMap(({ clusters = [] }) => clusters));
}

/**
 * Tells how many of its Bundles a cluster is losing. Every shard works this out from all Bundles' targets, so each
 * holds its own part of a large loss without waiting to hear from the others. The result is for one moment only.
 */
export function clusterLosses(hub: Hub, limits: RemovalLimits, now: number): (cluster: string) => Loss {
  const views = new Map<Bundle, (member: Member) => boolean>();
  let recent: Map<string, string[]> | undefined;

  function drops(bundle: Bundle, member: Member): boolean {
    let view = views.get(bundle);
    if (!view) views.set(bundle, (view = dropTest(hub, bundle)));
    return view(member);
  }

  function recentlyLost(): Map<string, string[]> {
    const lost = new Map<string, string[]>();
    for (const { metadata, status } of hub.bundles.list()) {
      for (const cluster of recentRemovals(status?.removals, limits, now).flatMap(({ clusters }) => clusters)) {
        lost.set(cluster, [...(lost.get(cluster) ?? []), keyOf(metadata)]);
      }
    }
    return lost;
  }

  return (cluster) => {
    const { namespace = '', name } = refOf(cluster);
    const member = hub.members.get(namespace, name);
    const losing = new Set((recent ??= recentlyLost()).get(cluster));
    const kept: number[] = [];
    let newestLost = 0;
    for (const deployment of hub.deploymentsIn(member?.namespace ?? '')) {
      const ref = bundleOf(deployment);
      const bundle = ref && hub.bundles.get(ref);
      if (!member || !bundle || bundle.metadata.deletionTimestamp || deployment.metadata.deletionTimestamp) continue;
      const created = Date.parse(deployment.metadata.creationTimestamp ?? '');
      if (drops(bundle, member)) {
        losing.add(keyOf(bundle.metadata));
        newestLost = Math.max(newestLost, created);
      } else {
        losing.delete(keyOf(bundle.metadata));
        kept.push(created);
      }
    }
    // What the same edit has just added must not dilute the loss, or the verdict would hang on which pass ran first.
    const had = kept.filter((created) => created <= newestLost || now - created > JUST_ADDED_MS);
    return { losing: losing.size, of: losing.size + had.length };
  };
}

export function isTargeted(hub: Hub, { metadata: { namespace = '', name, labels } }: BundleDeployment): boolean {
  const bundle = hub.bundles.get({ namespace: labels?.[LABEL.bundleNamespace], name });
  const member = hub.members.living(namespace);
  return !!bundle && !bundle.metadata.deletionTimestamp && !!member && !dropTest(hub, bundle)(member);
}

function dropTest(hub: Hub, bundle: Bundle): (member: Member) => boolean {
  try {
    const select = compileTargets(bundle.spec, targetingOf(bundle));
    const scope = scopeOf(hub, bundle);
    return ({ facts }) => {
      const selection = select(facts);
      return !scope.includes(facts.namespace) || (!selection.selected && !selection.undecided);
    };
  } catch {
    // A Bundle with invalid targets removes nothing.
    return () => false;
  }
}
