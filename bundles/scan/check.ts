import type { BundleTarget } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import type { DeploymentOptions } from '../../api/options.js';
import { mergeOptions } from '../../planning/options.js';
import type { ScannedBundle } from './scan.js';
import { tidyPath } from './source-folder.js';

/** Renders a bundle under some options, and returns the warnings. */
export type Trial = (
  scanned: ScannedBundle,
  options: DeploymentOptions,
  target?: BundleTarget,
) => Promise<readonly string[]>;

/** The options that decide which objects a bundle holds, short of Helm values. */
const styleKey = ({ helm, kustomize, yaml, namespace }: DeploymentOptions) =>
  JSON.stringify([helm?.chart, helm?.repo, helm?.version, kustomize?.dir, yaml?.overlays, namespace]);

/**
 * Tries a bundle under its own options and under each target's, once for each distinct `keyOf`. Returns the warnings,
 * or rejects with an `InputError`. Every message gives its file as a path from the root of the scan.
 */
export async function checkBundle(scanned: ScannedBundle, trial: Trial, keyOf = styleKey): Promise<string[]> {
  const { spec = {} } = scanned.bundle;
  const base = mergeOptions(spec, {});
  const variants = new Map<string, { options: DeploymentOptions; target?: BundleTarget }>();
  for (const target of spec.targets ?? []) {
    const options = mergeOptions(spec, target);
    if (!target.doNotDeploy && !variants.has(keyOf(options))) variants.set(keyOf(options), { options, target });
  }
  const usesBase = variants.delete(keyOf(base)) || variants.size === 0;
  const bare = usesBase ? [{ options: base, target: undefined }] : [];

  const warnings = new Set<string>();
  for (const { options, target } of [...variants.values(), ...bare]) {
    try {
      const found = await trial(scanned, options, target);
      if (target || variants.size === 0) for (const warning of found) warnings.add(located(scanned, warning));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const message = located(scanned, error.message);
      if (target) throw new InputError(`${message} (for target "${target.name}")`);
      if (variants.size === 0) throw new InputError(message);
      // Many bundles are whole only with a customization, and are sent to no cluster that lacks one.
      warnings.add(`${message} (for a cluster that no customization matches)`);
    }
  }
  return [...warnings];
}

/** Makes a message about one of a bundle's files, or about its options, say where that is from the root. */
export function located({ bundle, path, origin }: ScannedBundle, message: string): string {
  const first = message.split(':', 1)[0];
  const isFile = bundle.spec?.resources?.some(({ name }) => name === first);
  return isFile ? `${tidyPath(path, first ?? '')}${message.slice(first?.length)}` : `${origin}: ${message}`;
}
