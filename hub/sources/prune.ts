import { BUNDLE } from '../../api/bundle.js';
import { keyOf } from '../../api/object.js';
import { setFinalizer, sameJson } from '../../kube/update.js';
import { recordEvent } from '../../kube/events.js';
import type { RemovalLimits } from '../../planning/removals.js';
import { someOf } from '../../planning/rollout/wording.js';
import { planPrune } from '../../planning/source-removals.js';
import { isObserved } from '../../planning/source-status.js';
import type { Source } from './source.js';
import type { Sources } from './sources.js';
import type { Standing, Status } from './status.js';
import { deleteBundles } from './write-bundles.js';

export interface Pruned extends Standing {
  readonly fields: Pick<Status, 'removals' | 'removalApproval'>;
}

/** Deletes the Bundles that a synced source no longer has, as far as the removal guard allows. `had` is the list before. */
export async function prune<T extends Source>(
  sources: Sources<T>,
  source: T,
  {
    wanted,
    had,
    limits,
    signal,
  }: { wanted: readonly string[]; had: readonly string[]; limits: RemovalLimits; signal: AbortSignal },
): Promise<Pruned> {
  const { hub, kind, cache } = sources;
  const { metadata, status: { removals, removalApproval } = {} } = source;
  const names = new Set(wanted);
  const bundles = sources.bundlesOf(metadata).filter((bundle) => !bundle.metadata.deletionTimestamp);
  const obsolete = bundles.filter((bundle) => !names.has(bundle.metadata.name));
  // A moved folder is a new Bundle, which must be on its way before the old one lets go of the objects.
  const isUnderWay = bundles.every((bundle) => !names.has(bundle.metadata.name) || isObserved(bundle));
  const { remove, ...fields } = planPrune({
    uid: metadata.uid ?? '',
    obsolete: obsolete.map((bundle) => bundle.metadata.name),
    kept: had.filter((name) => names.has(name)),
    mayRemove: isUnderWay && !source.spec?.paused,
    ...{ removals, removalApproval, limits, now: Date.now() },
  });

  if (remove.length > 0) {
    const live = await cache.refresh(metadata, signal);
    const basis = (one?: T) => [one?.metadata.uid, one?.metadata.generation, one?.status?.removalApproval];
    if (!sameJson(basis(live), basis(source))) throw new Error(`the ${kind.kind} changed during the pass`);
    const going = new Set(remove);
    await deleteBundles(
      hub.client,
      obsolete.filter((bundle) => going.has(bundle.metadata.name)),
      signal,
    );
    const by = removalApproval && removals?.held ? `, as ${removalApproval.by} approved` : '';
    void recordEvent(hub.client, kind, source, {
      reason: 'Pruned',
      message: `deleted the Bundles ${someOf(remove)}${by}`,
    });
  }

  const held = fields.removalApproval ? [] : (fields.removals?.held ?? []);
  if (held.length > 0) {
    const command = `fairlead approve gitrepo/${metadata.name} --removals -n ${metadata.namespace}`;
    const message = `held the removal of ${held.length} Bundles that the repository no longer has: ${someOf(held)}. Restore them, or run: ${command}`;
    return { fields, stalled: { reason: 'RemovalsHeld', message } };
  }
  const waiting = obsolete.length - remove.length;
  const until = source.spec?.paused ? 'it is no longer paused' : 'the other Bundles are under way';
  return { fields, working: waiting > 0 ? `${waiting} of its Bundles will be removed once ${until}` : undefined };
}

/** Deletes all of a deleted source's Bundles. Lets it go, and returns true, once a live read finds none. */
export async function finalize<T extends Source>(
  sources: Sources<T>,
  source: T,
  signal: AbortSignal,
): Promise<boolean> {
  const { hub, kind, names } = sources;
  const { namespace, name, finalizers = [] } = source.metadata;
  // Someone who has removed the finalizer wants the Bundles left.
  if (!finalizers.includes(names.finalizer)) return true;
  const bundles = await hub.client.list(BUNDLE, {
    namespace,
    labelSelector: `${names.label}=${name}`,
    metadataOnly: true,
    signal,
  });
  await deleteBundles(
    hub.client,
    bundles.filter(({ metadata }) => !metadata.deletionTimestamp),
    signal,
  );
  if (bundles.length > 0) return false;
  await setFinalizer(hub.client, kind, source, names.finalizer, false, signal);
  hub.log.info({ kind: kind.kind, source: keyOf(source.metadata) }, 'source removed');
  return true;
}
