import { setImmediate as breathe } from 'node:timers/promises';
import pLimit from 'p-limit';
import { sha256 } from '../../api/digest.js';
import type { Labels } from '../../api/object.js';
import type { ChartAccess } from '../../bundles/charts/access.js';
import { checkBundle } from '../../bundles/scan/check.js';
import type { Draft } from '../../bundles/scan/draft.js';
import { buildBundles } from '../../bundles/scan/scan.js';
import { prepareTrial } from '../../bundles/scan/trials.js';
import { digestOf } from '../../hub/sources/fingerprints.js';
import type { BuildContext, Product } from '../../hub/sources/source.js';

export interface ProduceOptions extends BuildContext {
  readonly credentials: ChartAccess;
  /** Added to the Bundles that are built, but no reason to build one. */
  readonly labels?: Labels;
}

/** Builds and checks the drafts whose Bundles are not current. The others cost no download and no parsing. */
export async function produce(drafts: readonly Draft[], options: ProduceOptions): Promise<Product[]> {
  const changed = drafts
    .map((draft) => ({ draft, inputs: inputsOf(draft) }))
    .filter(({ draft, inputs }) => !options.isCurrent(draft.metadata.name, inputs));
  const built = await buildBundles(
    changed.map(({ draft }) => draft),
    options,
  );
  return pLimit(4).map(built, async (scanned, index) => {
    await breathe();
    options.signal.throwIfAborted();
    const { metadata } = scanned.bundle;
    return {
      bundle: { ...scanned.bundle, metadata: { ...metadata, labels: { ...metadata.labels, ...options.labels } } },
      inputs: changed[index]?.inputs ?? '',
      warnings: await checkBundle(scanned, prepareTrial),
    };
  });
}

function inputsOf({ metadata, spec, files }: Draft): string {
  return digestOf([metadata, spec, [...files].map(([name, bytes]) => [name, sha256(bytes)])]);
}
