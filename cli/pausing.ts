import { BUNDLE, type Bundle } from '../api/bundle.js';
import { ANNOTATION } from '../api/keys.js';
import type { KubeClient } from '../kube/client.js';
import { whoAmI } from './approvals.js';

/** While the annotation is set, applying the Bundle again or pushing a commit leaves `spec.paused` on. */
export async function setPaused(client: KubeClient, { metadata }: Bundle, paused: boolean): Promise<void> {
  const annotations = { [ANNOTATION.pausedBy]: paused ? await whoAmI(client) : null };
  await client.patch(BUNDLE, metadata, {
    metadata: { uid: metadata.uid, annotations },
    spec: { paused: paused || null },
  });
  console.log(`bundle/${metadata.name} ${paused ? 'paused' : 'resumed'}`);
}
