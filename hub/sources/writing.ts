import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { LABEL } from '../../api/keys.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { bundleOf, type Hub } from '../hub.js';

const byHub = new WeakMap<Hub, Map<string, readonly string[]>>();

/**
 * The Bundles of one commit reach the hub one by one, and a write may fail. Until `endWriting`, none of them may prune
 * what another will take.
 */
export function beginWriting(hub: Hub, repo: ObjectRef, bundles: readonly string[]): void {
  byHub.set(hub, (byHub.get(hub) ?? new Map<string, readonly string[]>()).set(keyOf(repo), bundles));
}

export function endWriting(hub: Hub, repo: ObjectRef): void {
  byHub.get(hub)?.delete(keyOf(repo));
}

/** Names another Bundle of a deployment's repository that a commit has yet to finish writing. */
export function beingWritten(hub: Hub, deployment: BundleDeployment): string | undefined {
  const repo = { namespace: bundleOf(deployment)?.namespace, name: deployment.metadata.labels?.[LABEL.repoName] ?? '' };
  const bundles = byHub.get(hub)?.get(keyOf(repo));
  return bundles?.findLast((name) => name !== deployment.metadata.name);
}
