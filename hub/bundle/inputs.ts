import type { Bundle, BundleSpec } from '../../api/bundle.js';
import { parseDuration } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import { contentManifest } from '../../api/hashes.js';
import { SECRET_TYPE } from '../../api/keys.js';
import { AGENT_BUNDLE_PREFIX, MAX_LABEL_LENGTH } from '../../api/names.js';
import type { DeploymentOptions } from '../../api/options.js';
import { inlineValues } from '../../planning/bundle-values.js';
import { restoredRevision, revisionOf, type Revision } from '../../planning/revision.js';
import { compileStrategy } from '../../planning/rollout/partitions.js';
import type { TargetingOptions } from '../../planning/targeting.js';
import type { Hub } from '../hub.js';
import { loadRevision } from './revisions.js';

const DEFAULT_RESYNC_MS = 30 * 60_000;
const LEAST_RESYNC_MS = 1000;

/** What one generation of a Bundle compiles to. */
export interface Inputs {
  readonly revision: Revision;
  readonly digest: string;
  readonly layOut: ReturnType<typeof compileStrategy>;
  /** A saved revision, under the same tenant limits. Undefined if it is no longer saved. */
  restore(id: string): Promise<Revision | undefined>;
}

/** Checks a spec against its workspace's limits. It throws an `InputError`, or returns the options that they force. */
export type Admit = (bundle: Bundle, spec: BundleSpec) => DeploymentOptions | undefined;

export function resyncMsOf(period: string | undefined, fallbackMs = DEFAULT_RESYNC_MS): number {
  const ms = period ? parseDuration(period, 'spec.resyncPeriod') : fallbackMs;
  if (ms > 0 && ms < LEAST_RESYNC_MS)
    throw new InputError(`spec.resyncPeriod: ${period} is too short; the least is 1s, and 0s is off`);
  return ms;
}

export function targetingOf({ metadata }: Bundle): TargetingOptions {
  return { realNamesOnly: metadata.name.startsWith(`${AGENT_BUNDLE_PREFIX}-`) };
}

/** An `InputError` means that the Bundle must be edited. Any other error may pass. */
export async function readInputs(hub: Hub, bundle: Bundle, admit?: Admit): Promise<Inputs> {
  const given = bundle.spec ?? {};
  refuseUnsupported(bundle);
  resyncMsOf(given.resyncPeriod);
  const layOut = compileStrategy(given.rolloutStrategy);
  const secret = given.valuesHash ? await hub.secrets.get(bundle.metadata) : undefined;
  const spec = inlineValues(given, secret?.type === SECRET_TYPE.bundleValues ? secret.data : undefined);
  const { name: content, sha256sum: digest } = contentManifest(spec.resources);
  return {
    revision: revisionOf(spec, content, admit?.(bundle, spec), targetingOf(bundle)),
    digest,
    layOut,
    restore: restorer(hub, { metadata: bundle.metadata }, admit),
  };
}

function restorer(hub: Hub, bundle: Bundle, admit?: Admit): Inputs['restore'] {
  return async (id) => {
    const data = await loadRevision(hub, bundle, id);
    return data && restoredRevision(id, data, admit?.(bundle, data.spec), targetingOf(bundle));
  };
}

function refuseUnsupported({ metadata, spec = {} }: Bundle): void {
  if (metadata.name.length > MAX_LABEL_LENGTH) {
    throw new InputError(
      `the name is used as a label, so it can have at most ${MAX_LABEL_LENGTH} characters; shorten it`,
    );
  }
  if (spec.contentsId) {
    throw new InputError(
      'spec.contentsId: OCI bundle storage is not supported; apply the Bundle again with its files inline',
    );
  }
  if (spec.helmOpOptions && !spec.resources?.length) {
    throw new InputError(
      'spec.helmOpOptions: clusters do not download charts; let a HelmOp write this Bundle with the chart in it',
    );
  }
}
