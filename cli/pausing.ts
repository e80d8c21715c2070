import { BUNDLE, type Bundle } from '../api/bundle.js';
import type { KubeClient } from '../kube/client.js';
import { whoAmI } from './approvals.js';

/** While it is set, applying the Bundle again or pushing a commit leaves `spec.paused` on. */
const PAUSED_BY = 'fairlead.dev/paused-by';

export async function setPaused(client: KubeClient, { metadata }: Bundle, paused: boolean): Promise<void> {
  const annotations = { [PAUSED_BY]: paused ? await whoAmI(client) : null };
  await client.patch(BUNDLE, metadata, {
    metadata: { uid: metadata.uid, annotations },
    spec: { paused: paused || null },
  });
  console.log(`bundle/${metadata.name} ${paused ? 'paused' : 'resumed'}`);
}
