import type { BundleDeployment } from '../api/bundle-deployment.js';
import { keyOf } from '../api/object.js';
import type { DeploymentOptions } from '../api/options.js';
import { releaseOf } from '../bundles/render/release.js';
import type { Actor } from './accounts.js';
import type { Hub, Placement } from './hub.js';
import type { ReleaseRef } from './objects/identity.js';
import type { Site } from './site.js';

/** One BundleDeployment on its cluster, as it stood when a pass over it began. */
export interface Pass {
  readonly site: Site;
  readonly hub: Hub;
  readonly deployment: BundleDeployment;
  readonly placement: Placement;
  readonly signal: AbortSignal;
}

/** A pass that is about to change one release. */
export interface Job extends Pass {
  readonly options: DeploymentOptions;
  readonly release: ReleaseRef;
  /** The revision whose objects it writes or deletes, once there is one. */
  readonly version?: number;
  readonly actor: Actor;
}

export function wantedRelease({ metadata, spec }: BundleDeployment): ReleaseRef {
  return releaseOf(metadata.name, (spec?.deploymentID ? spec.options : spec?.stagedOptions) ?? {});
}

export async function jobFor(pass: Pass): Promise<Job> {
  const options = pass.deployment.spec?.options ?? {};
  const actor = await pass.site.accounts.actor(pass.placement.agentNamespace, options.serviceAccount);
  return { ...pass, options, actor, release: wantedRelease(pass.deployment) };
}

export const releaseText = (release: ReleaseRef & { version: number }): string =>
  `${keyOf(release)}:${release.version}`;

/** The release and revision that `status.release` names. */
export function recordedRelease({ status }: BundleDeployment): (ReleaseRef & { version: number }) | undefined {
  const [, namespace, name, version] = /^([^/]+)\/([^:/]+):(\d+)$/.exec(status?.release ?? '') ?? [];
  return namespace && name ? { namespace, name, version: Number(version) } : undefined;
}
