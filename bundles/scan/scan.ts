import { setImmediate as breathe } from 'node:timers/promises';
import pLimit from 'p-limit';
import { BUNDLE, type Bundle } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import type { ChartAccess } from '../charts/access.js';
import { ChartFetcher } from '../charts/fetcher.js';
import { encodeResources } from '../resources.js';
import { discover, discoverDriven, type BundlePlace } from './discover.js';
import { draftBundle, type Draft, type DraftSettings } from './draft.js';
import { SourceFolder } from './source-folder.js';

export interface BuildOptions {
  readonly credentials?: ChartAccess;
  /** Compress every file, as a large bundle's are anyway. */
  readonly compress?: boolean;
  readonly signal?: AbortSignal;
}

export interface ScanRequest extends DraftSettings, BuildOptions {
  /** Paths start here, and so do the Bundles' names. */
  readonly root: string;
  /** Nothing outside this folder is read. Default: the root. */
  readonly boundary?: string;
  /** Folders or patterns to search. Default: the root. */
  readonly paths?: readonly string[];
  /** One bundle each, in place of `paths`. */
  readonly driven?: readonly BundlePlace[];
}

export interface ScannedBundle extends Pick<Draft, 'path' | 'origin'> {
  /** With its values inline. */
  readonly bundle: Bundle;
}

export interface Drafts {
  readonly drafts: Draft[];
  /** Why some paths gave no bundle. What those paths deployed before must not be pruned. */
  readonly misses: string[];
  readonly warnings: string[];
}

/** Fleet's threshold, which is part of what makes two Bundles' contents equal. */
const COMPRESS_FROM_BYTES = 1_000_000;
const MAX_SCAN_BYTES = 512 * 1024 * 1024;

/** Turns folders into Bundles. Rejects with an `InputError` that names the file and line when the folders are at fault. */
export async function scanBundles(request: ScanRequest): Promise<{ bundles: ScannedBundle[]; warnings: string[] }> {
  const { drafts, misses, warnings } = await draftBundles(request);
  if (misses.length > 0) throw new InputError(`${misses.join('; ')}. Correct it, or leave it out`);
  return { bundles: await buildBundles(drafts, request), warnings };
}

/** The half of a scan that needs no network. It finds at least one bundle, or fails. */
export async function draftBundles(request: ScanRequest): Promise<Drafts> {
  const source = new SourceFolder(request.root, request.boundary);
  const { places, misses } = request.driven?.length
    ? discoverDriven(source, request.driven)
    : discover(source, request.paths ?? []);
  const warnings = new Set<string>();
  const drafts = new Map<string, Draft>();
  let bytes = 0;
  for (const place of places) {
    const draft = draftBundle(source, place, request, (message) => warnings.add(message));
    if (!draft) continue;
    const rival = drafts.get(draft.metadata.name);
    if (rival) {
      throw new InputError(
        `${rival.origin} and ${draft.origin} both give the Bundle name "${draft.metadata.name}". Set a different name in the fleet.yaml of one`,
      );
    }
    drafts.set(draft.metadata.name, draft);
    for (const file of draft.files.values()) bytes += file.length;
    if (bytes > MAX_SCAN_BYTES)
      throw new InputError('the bundles hold over the limit of 512 MiB in all. Narrow the paths');
    // A worker has Leases to renew and watches to read meanwhile.
    await breathe();
    request.signal?.throwIfAborted();
  }
  if (drafts.size === 0)
    throw new InputError(`found nothing to deploy: ${[...misses, ...warnings].slice(0, 5).join('; ')}`);
  return { drafts: [...drafts.values()], misses, warnings: [...warnings] };
}

/** Adds the charts that the drafts name, each downloaded once, and encodes the files. */
export async function buildBundles(drafts: readonly Draft[], options: BuildOptions): Promise<ScannedBundle[]> {
  const charts = new ChartFetcher(options.credentials, options.signal);
  return pLimit(8).map(drafts, async (draft) => {
    const { path, origin, metadata, spec } = draft;
    const files = await charts.complete(draft);
    const bundleOf = (compress = false): Bundle => ({
      apiVersion: BUNDLE.apiVersion,
      kind: BUNDLE.kind,
      metadata,
      spec: { ...spec, ...(files.size > 0 && { resources: encodeResources(files, compress) }) },
    });
    const plain = bundleOf(options.compress);
    const isLarge = !options.compress && Buffer.byteLength(JSON.stringify(plain)) >= COMPRESS_FROM_BYTES;
    return { path, origin, bundle: isLarge ? bundleOf(true) : plain };
  });
}
