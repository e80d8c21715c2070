import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CONTENT, type Content } from '../../api/content.js';
import { isConflict } from '../../kube/errors.js';
import type { Hub } from '../hub.js';
import { keepSweeping } from '../sweep.js';
import { contentsOfBundle, contentsOfDeployment } from './references.js';

/** Deletes Content that no Bundle or BundleDeployment of any shard names. */
export function startContentCollector(hub: Hub, graceMs: number): void {
  const { client, signal } = hub;

  function unused(): Content[] {
    const named = new Set([
      ...hub.bundles.list().flatMap(contentsOfBundle),
      ...hub.deployments.list().flatMap(contentsOfDeployment),
    ]);
    return hub.contents.list().filter(({ metadata }) => !named.has(metadata.name) && !metadata.deletionTimestamp);
  }

  async function remove(due: Content[]): Promise<void> {
    const doomed = new Set(due.map(({ metadata }) => metadata.name));
    const spare = (names: string[]) => names.forEach((name) => doomed.delete(name));
    for await (const { items } of client.pages(BUNDLE, { pageSize: 100, signal }))
      spare(items.flatMap(contentsOfBundle));
    for await (const { items } of client.pages(BUNDLE_DEPLOYMENT, { signal }))
      spare(items.flatMap(contentsOfDeployment));

    // The lists take a while, and the caches have heard of whatever changed meanwhile.
    const stillUnused = new Set(unused().map(({ metadata }) => metadata.name));
    for (const { name, uid, resourceVersion } of due.map(({ metadata }) => metadata)) {
      if (!doomed.has(name) || !stillUnused.has(name)) continue;
      await client.delete(CONTENT, { name }, { uid, resourceVersion, signal }).catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });
    }
  }

  void keepSweeping(hub, { title: 'deleting unused Content', graceMs, unused, remove });
}
