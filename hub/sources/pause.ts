import pLimit from 'p-limit';
import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { SOURCE_ANNOTATION } from '../../api/source-sync.js';
import { update } from '../../kube/update.js';
import { SOURCE_FIELD_MANAGER } from './ownership.js';
import type { Source } from './source.js';
import type { Sources } from './sources.js';

const CONCURRENCY = 8;

/** Without its hash the Bundle is written again by the next sync that succeeds, which is what can lift the pause. */
function paused(bundle: Bundle): Bundle {
  const { [SOURCE_ANNOTATION.hash]: hash, ...annotations } = bundle.metadata.annotations ?? {};
  return { ...bundle, metadata: { ...bundle.metadata, annotations }, spec: { ...bundle.spec, paused: true } };
}

/** A pause must not wait for a remote that is down, or for a commit that can be built. */
export async function passOnPause<T extends Source>(
  sources: Sources<T>,
  source: T,
  signal: AbortSignal,
): Promise<void> {
  if (!source.spec?.paused) return;
  const running = sources.bundlesOf(source.metadata).filter(({ spec }) => !spec?.paused);
  const options = { fieldManager: SOURCE_FIELD_MANAGER, signal };
  await pLimit(CONCURRENCY).map(running, (bundle) => update(sources.hub.client, BUNDLE, bundle, paused, options));
}
