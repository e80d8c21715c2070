import type { Bundle, BundleSpec } from '../../api/bundle.js';
import type { Secret } from '../../api/core.js';
import { sha256 } from '../../api/digest.js';
import { goJson } from '../../api/go-json.js';
import { SOURCE_ANNOTATION } from '../../api/source-sync.js';
import type { Store } from '../../kube/store.js';
import { extractValues } from '../../planning/bundle-values.js';
import type { Product } from './source.js';
import { storedSpec } from './write-bundles.js';

type Secrets = Pick<Store<Secret>, 'get'>;

const MAX_WARNINGS = 10;

/** The same for equal data, in whatever order its keys come. */
export const digestOf = (value: unknown): string => sha256(goJson(value)).slice(0, 32);

const specDigests = new WeakMap<BundleSpec, string>();

/** Pausing a Bundle by hand is not an edit that a commit should undo. */
function hashOf(inputs: string, spec: BundleSpec = {}): string {
  if (!specDigests.has(spec)) specDigests.set(spec, digestOf({ ...storedSpec(spec), paused: undefined }));
  return digestOf([inputs, specDigests.get(spec)]);
}

/** The Bundle, with the annotations that let a later commit skip it. */
export function stamped({ bundle, inputs, warnings }: Product): Bundle {
  const annotations = {
    ...bundle.metadata.annotations,
    [SOURCE_ANNOTATION.hash]: hashOf(inputs, extractValues(bundle.spec ?? {}).spec),
    ...(warnings.length > 0 && { [SOURCE_ANNOTATION.warnings]: warnings.slice(0, MAX_WARNINGS).join('\n') }),
  };
  return { ...bundle, metadata: { ...bundle.metadata, annotations } };
}

/** Undefined for a Bundle that is missing, is being deleted or has lost its values. */
function stampOf(bundle: Bundle | undefined, secrets: Secrets): string | undefined {
  if (!bundle || bundle.metadata.deletionTimestamp) return undefined;
  return bundle.spec?.valuesHash && !secrets.get(bundle.metadata)
    ? undefined
    : (bundle.metadata.annotations?.[SOURCE_ANNOTATION.hash] ?? 'unstamped');
}

export function isBuiltFrom(bundle: Bundle | undefined, inputs: string, secrets: Secrets): boolean {
  return stampOf(bundle, secrets) === hashOf(inputs, bundle?.spec);
}

/** Changes when one of the Bundles goes or is written for another commit. A hand edit lasts until the next commit. */
export function outputsOf(names: readonly string[], bundles: readonly Bundle[], secrets: Secrets): string {
  const byName = new Map(bundles.map((bundle) => [bundle.metadata.name, bundle]));
  return digestOf(names.map((name) => stampOf(byName.get(name), secrets) ?? ''));
}
