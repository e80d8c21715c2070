import type { Bundle } from '../../api/bundle.js';
import { isObserved } from '../../planning/source-status.js';
import type { Wake } from '../waker.js';
import type { Source } from './source.js';
import type { Sources } from './sources.js';

/** Wakes a source for the changes to its Bundles that can alter what its pass does. Health is not one. */
export function routeToSources<T extends Source>(sources: Sources<T>, wake: Wake): void {
  const { hub, cache } = sources;
  const makerOf = (bundle?: Bundle) => cache.get((bundle && sources.keyOfMaker(bundle)) ?? '');
  const waitsToPrune = (source: T) => {
    const wanted = new Set(source.status?.sync?.bundles);
    const bundles = sources.bundlesOf(source.metadata).filter(({ metadata }) => !metadata.deletionTimestamp);
    return (
      bundles.some(({ metadata }) => !wanted.has(metadata.name)) &&
      bundles.every((bundle) => isObserved(bundle) || !wanted.has(bundle.metadata.name))
    );
  };

  hub.bundles.onChange((next, previous) => {
    const [source, former] = [makerOf(next), makerOf(previous)];
    if (former && former !== source) wake(former, 'a Bundle is gone');
    const justObserved = next && previous && isObserved(next) && !isObserved(previous);
    if (source && justObserved && waitsToPrune(source)) wake(source, 'its Bundles are under way');
  });
}
