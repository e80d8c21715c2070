import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { bundleOf, type Hub } from '../hub.js';

const byHub = new WeakMap<Hub, Map<string, readonly Bundle[]>>();

/** The Bundles of one commit reach the hub one by one. Meanwhile, none of them may prune what a later one will take. */
export async function whileWriting<T>(
  hub: Hub,
  repo: ObjectRef,
  bundles: readonly Bundle[],
  write: () => Promise<T>,
): Promise<T> {
  const repos = byHub.get(hub) ?? new Map<string, readonly Bundle[]>();
  byHub.set(hub, repos.set(keyOf(repo), bundles));
  try {
    return await write();
  } finally {
    repos.delete(keyOf(repo));
  }
}

/** Names another Bundle of a deployment's repository that a commit is writing just now. */
export function beingWritten(hub: Hub, deployment: BundleDeployment): string | undefined {
  const repo = { namespace: bundleOf(deployment)?.namespace, name: deployment.metadata.labels?.[LABEL.repoName] ?? '' };
  const bundles = byHub.get(hub)?.get(keyOf(repo));
  return bundles?.findLast(({ metadata }) => metadata.name !== deployment.metadata.name)?.metadata.name;
}
