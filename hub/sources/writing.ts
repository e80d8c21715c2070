import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { ANNOTATION } from '../../api/keys.js';
import { annotate } from '../../kube/annotate.js';
import type { Hub } from '../hub.js';

/**
 * The Bundles of one commit reach the hub one by one, and a write or the worker may fail. Until `endWriting`, a mark on
 * one of them keeps the repository's Bundles from deleting what another will take.
 */
export async function beginWriting(
  hub: Hub,
  existing: readonly Bundle[],
  changed: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const bearer = existing.find(({ metadata }) => changed.includes(metadata.name));
  const other = changed.findLast((name) => name !== bearer?.metadata.name);
  if (bearer && other) await annotate(hub.client, BUNDLE, bearer, { [ANNOTATION.writtenWith]: other }, signal);
}

export async function endWriting(hub: Hub, bundles: readonly Bundle[], signal: AbortSignal): Promise<void> {
  for (const bundle of bundles)
    await annotate(hub.client, BUNDLE, bundle, { [ANNOTATION.writtenWith]: undefined }, signal);
}
