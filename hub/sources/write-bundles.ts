import pLimit from 'p-limit';
import { BUNDLE, type Bundle, type BundleSpec } from '../../api/bundle.js';
import { SECRET, type Secret } from '../../api/core.js';
import { InputError } from '../../api/errors.js';
import { ANNOTATION, LABEL, SECRET_TYPE } from '../../api/keys.js';
import { keyOf, type Labels } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/errors.js';
import { sameJson, update } from '../../kube/update.js';
import { extractValues, type SecretData } from '../../planning/bundle-values.js';
import { makerOf, SOURCE_FIELD_MANAGER, withOthersKeys } from './ownership.js';
import { putValuesSecret } from './values-secret.js';

export interface Written {
  readonly bundle: Bundle;
  readonly change: 'created' | 'updated' | 'unchanged';
}

interface Plan {
  readonly wanted: Bundle;
  readonly data?: SecretData;
  readonly live?: Bundle;
  readonly secret?: Secret;
}

const CONCURRENCY = 8;
/** etcd takes 1.5 MiB, and the status needs some of that. */
const MAX_BUNDLE_BYTES = 1400 * 1024;
const MAX_SECRET_BYTES = 1024 * 1024;

/** A spec as the API server stores it, with the one default that the CRD fills in. */
export const storedSpec = (spec?: BundleSpec): BundleSpec => ({ targetCustomizationMode: 'FirstMatch', ...spec });

/**
 * Checks Bundles whose values are inline, changing nothing, and returns the function that writes them. A Bundle that
 * differs only in its commit is left alone, so its label names the commit that last changed it.
 */
export async function prepareWrites(
  client: KubeClient,
  bundles: readonly Bundle[],
  signal?: AbortSignal,
): Promise<() => Promise<Written[]>> {
  const limit = pLimit(CONCURRENCY);
  const plans = await limit.map(bundles, (bundle) => plan(client, bundle, signal));
  // The hub has rules of its own, such as admission policies, and must not take half of a commit.
  if (plans.length > 1) await limit.map(plans, (one) => rehearse(client, one, signal));
  return async () => {
    const results = await Promise.allSettled(plans.map((one) => limit(() => write(client, one, signal))));
    return results.map((result) => {
      if (result.status === 'rejected') throw result.reason;
      return result.value;
    });
  };
}

async function plan(client: KubeClient, bundle: Bundle, signal?: AbortSignal): Promise<Plan> {
  const { spec, data } = extractValues(bundle.spec ?? {});
  const wanted = { ...bundle, spec: storedSpec(spec) };
  const title = `Bundle ${keyOf(bundle.metadata)}`;
  if (Buffer.byteLength(JSON.stringify(wanted)) > MAX_BUNDLE_BYTES) throw tooLarge(wanted);
  if (Object.values(data ?? {}).reduce((sum, text) => sum + Buffer.byteLength(text, 'base64'), 0) > MAX_SECRET_BYTES) {
    throw new InputError(
      `${title}: its Helm values are over the 1 MiB that a Secret holds. Move some to helm.valuesFrom`,
    );
  }

  const live = await client.get(BUNDLE, bundle.metadata, { signal });
  if (live?.metadata.deletionTimestamp)
    throw new Error(`${title} is still being deleted, and can be written once it is gone`);
  if (live) assertSameMaker(live, wanted);
  const secret = data || live?.spec?.valuesHash ? await client.get(SECRET, bundle.metadata, { signal }) : undefined;
  const isOurs = secret?.type === SECRET_TYPE.bundleValues;
  if (data && secret && !isOurs) {
    throw new Error(
      `${title} keeps its Helm values in a Secret of its own name, which is taken. Rename the Bundle or that Secret`,
    );
  }
  return { wanted, data, live, secret: isOurs ? secret : undefined };
}

export function assertSameMaker(live: Bundle, wanted: Bundle): void {
  if (makerOf(live) === makerOf(wanted)) return;
  const holder = makerOf(live) ? `belongs to ${makerOf(live)}` : 'was applied by hand';
  throw new Error(
    `name clash: Bundle ${keyOf(live.metadata)} already exists and ${holder}. Rename one of the two, or delete the other first`,
  );
}

function put(client: KubeClient, { wanted, live }: Plan, more: { dryRun?: boolean; signal?: AbortSignal }) {
  const options = { fieldManager: SOURCE_FIELD_MANAGER, ...more };
  return live
    ? update(client, BUNDLE, live, (current) => merged(current, wanted), options)
    : client.create(BUNDLE, wanted, options);
}

async function rehearse(client: KubeClient, one: Plan, signal?: AbortSignal): Promise<void> {
  await put(client, one, { dryRun: true, signal }).catch((error: unknown) => {
    throw error instanceof ApiError ? explained(error, one.wanted) : error;
  });
}

/** The Secret goes first, so that the Bundle never names values that are not there. */
async function write(client: KubeClient, { wanted, data, live, secret }: Plan, signal?: AbortSignal): Promise<Written> {
  const ref = wanted.metadata;
  const saved = data ? await putValuesSecret(client, ref, { live: secret, data, owner: live, signal }) : secret;
  let bundle: Bundle | undefined;
  try {
    bundle = await put(client, { wanted, live }, { signal });
  } catch (error) {
    // Only a refusal proves that the Bundle is as it was, and so still needs its old values.
    if (!(error instanceof ApiError)) throw error;
    if (live || error.code !== 409)
      await putValuesSecret(client, ref, { live: saved, data: live && secret?.data, owner: live, signal });
    throw explained(error, wanted);
  }
  if (!bundle) throw new Error(`Bundle ${keyOf(ref)} was deleted while it was being written`);
  await putValuesSecret(client, ref, { live: saved, data, owner: bundle, signal });
  const isSame = bundle.metadata.resourceVersion === live?.metadata.resourceVersion && saved === secret;
  return { bundle, change: !live ? 'created' : isSame ? 'unchanged' : 'updated' };
}

/** The live Bundle as a write of `wanted` would leave it. */
export function merged(current: Bundle, wanted: Bundle): Bundle {
  const isHeld = current.spec?.paused && current.metadata.annotations?.[ANNOTATION.pausedBy] !== undefined;
  const spec = isHeld ? { ...wanted.spec, paused: true } : wanted.spec;
  const commit = current.metadata.labels?.[LABEL.commit];
  const keptCommit: Labels = commit && sameJson(current.spec, spec) ? { [LABEL.commit]: commit } : {};
  const labels = withOthersKeys(current, 'labels', { ...wanted.metadata.labels, ...keptCommit });
  const annotations = withOthersKeys(current, 'annotations', wanted.metadata.annotations);
  return { ...current, metadata: { ...current.metadata, labels, annotations }, spec };
}

function explained(error: ApiError, bundle: Bundle): Error {
  if (error.code === 413 || /too large|larger than max/.test(error.message)) return tooLarge(bundle);
  if ([400, 422].includes(error.code))
    return new InputError(`Bundle ${keyOf(bundle.metadata)} was refused: ${error.message}`);
  if (error.code !== 404) return error;
  return new Error(
    error.message.startsWith('namespaces')
      ? `the namespace ${bundle.metadata.namespace} does not exist. Create it, or choose another with -n`
      : 'the cluster does not know the kind Bundle. Run: fairlead crds | kubectl apply --server-side -f -',
  );
}

function tooLarge(bundle: Bundle): InputError {
  const kib = (text = '') => `${Math.ceil(Buffer.byteLength(text) / 1024)} KiB`;
  const largest = (bundle.spec?.resources ?? [])
    .toSorted((a, b) => (b.content?.length ?? 0) - (a.content?.length ?? 0))
    .slice(0, 3)
    .map(({ name = '', content }) => `${name.replace(/^\.chart\/\w+\//, '')} (${kib(content)})`);
  return new InputError(
    `Bundle ${keyOf(bundle.metadata)} is too large for the API server: ${kib(JSON.stringify(bundle))} compressed, of ` +
      `${MAX_BUNDLE_BYTES / 1024} KiB at most. Its largest files are ${largest.join(', ')}. ` +
      (bundle.metadata.labels?.[LABEL.helmOpName]
        ? 'Unpack the chart into a git repository, give its CRDs a bundle of their own, and deploy both with a GitRepo'
        : 'List what is not deployed in .fleetignore, or split it into several bundles'),
  );
}

/** Deletes Bundles that are still as they were seen, and still have the same maker. */
export async function deleteBundles(
  client: KubeClient,
  bundles: readonly Bundle[],
  signal?: AbortSignal,
): Promise<void> {
  await pLimit(CONCURRENCY).map(bundles, async (seen) => {
    const live = await client.get(BUNDLE, seen.metadata, { signal, metadataOnly: true });
    if (
      !live ||
      live.metadata.uid !== seen.metadata.uid ||
      live.metadata.deletionTimestamp ||
      makerOf(live) !== makerOf(seen)
    )
      return;
    await client.delete(BUNDLE, seen.metadata, { uid: live.metadata.uid, signal });
  });
}
