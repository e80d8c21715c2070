import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import type { Outlook } from '../../hub/bundle/outlook.js';
import type { Surveyor } from '../../hub/bundle/surveyor.js';
import type { Hub } from '../../hub/hub.js';
import { assertSameMaker, merged, storedSpec } from '../../hub/sources/write-bundles.js';
import type { KubeClient } from '../../kube/client.js';
import { sameJson } from '../../kube/update.js';
import { extractValues, inlineValues } from '../../planning/bundle-values.js';
import { DEFAULT_REMOVAL_LIMITS, isTooMany } from '../../planning/removals.js';
import { inspecting } from '../inspect.js';
import type { BundlePlan } from './report.js';

/** What a worker would make of one Bundle, had it been written. */
export interface Forecast {
  readonly change: BundlePlan['change'];
  readonly outlook: Outlook;
  /** The key of the Cluster whose BundleDeployments live in a namespace. */
  clusterAt(namespace: string | undefined): string | undefined;
}

/** No event from the hub is newer than this, so none replaces an imagined Bundle in the cache. */
const LATEST = String(Number.MAX_SAFE_INTEGER);
/** A selector with more names would not fit in a request. */
const MAX_SELECTED = 100;

/** Runs the workers' own planner on the hub as it would be with `wanted` written and `deleted` gone. */
export async function forecast(
  client: KubeClient,
  wanted: readonly Bundle[],
  deleted: readonly Bundle[],
): Promise<Forecast[]> {
  const names = [...wanted, ...deleted].map(({ metadata }) => metadata.name);
  const selector = names.length <= MAX_SELECTED ? `${LABEL.bundleName} in (${names.join()})` : undefined;
  const run = (labelSelector?: string) =>
    inspecting(client, { labelSelector, cached: true }, (hub, surveyor) => survey(hub, surveyor, wanted, deleted));
  const forecasts = await run(selector);
  return selector && forecasts.some(needsOtherBundles) ? run() : forecasts;
}

/** Whether a cluster loses too many depends on how many it has, which only all of its BundleDeployments tell. */
function needsOtherBundles({ outlook }: Forecast): boolean {
  if (outlook.kind !== 'planned' || !outlook.memory.removals?.held) return false;
  const losing = outlook.memory.removals.held.length;
  const of = losing + outlook.targets.filter(({ deployment }) => deployment).length;
  return !isTooMany({ losing, of }, DEFAULT_REMOVAL_LIMITS.minimum, DEFAULT_REMOVAL_LIMITS.bundlePercent);
}

async function survey(
  hub: Hub,
  surveyor: Surveyor,
  wanted: readonly Bundle[],
  deleted: readonly Bundle[],
): Promise<Forecast[]> {
  const deletionTimestamp = new Date().toISOString();
  const imagined = [
    ...wanted.map((bundle) => written(bundle, hub.bundles.get(bundle.metadata))),
    ...deleted.map((bundle) => ({
      change: 'delete' as const,
      bundle: { ...bundle, metadata: { ...bundle.metadata, deletionTimestamp } },
    })),
  ];
  // The removal guard counts a cluster's losses over all Bundles, so each must see the others' new targets.
  for (const { bundle } of imagined)
    hub.bundles.record({ ...bundle, metadata: { ...bundle.metadata, resourceVersion: LATEST } });
  const clusterAt = (namespace = '') => hub.members.living(namespace)?.facts.key;
  return Promise.all(
    imagined.map(async ({ change, bundle }) => {
      if (change !== 'delete') await surveyor.prepare(bundle);
      const outlook = surveyor.survey(bundle);
      if (!outlook) throw new Error(`the rollout of Bundle ${keyOf(bundle.metadata)} changed meanwhile. Try again`);
      return { change, outlook, clusterAt };
    }),
  );
}

/** The Bundle as a worker would read it back, except that its values stay inline. */
function written(bundle: Bundle, live: Bundle | undefined): { change: Forecast['change']; bundle: Bundle } {
  if (live) assertSameMaker(live, bundle);
  const { spec: extracted, data } = extractValues(bundle.spec ?? {});
  const wanted = { metadata: { ...bundle.metadata, uid: 'planned' }, spec: storedSpec(extracted) };
  const next = live ? merged(live, wanted) : wanted;
  const { valuesHash: _, ...spec } = inlineValues(next.spec ?? {}, data);
  return { change: !live ? 'create' : sameJson(live.spec, next.spec) ? 'none' : 'update', bundle: { ...next, spec } };
}
