import type { BundleResource } from '../../api/bundle.js';
import type { Manifest } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import type { Stamp } from './stamp.js';

export interface RenderRequest {
  /** The name of the BundleDeployment, which is also its Bundle's. */
  readonly name: string;
  readonly resources: readonly BundleResource[];
  /** The final options for one cluster. */
  readonly options: DeploymentOptions;
  /** The Cluster's `spec.agentNamespace`. */
  readonly scope?: string;
  readonly commit?: string;
  /** The name of the Content that holds `resources`. Giving it saves hashing them. */
  readonly contentName?: string;
  /** Stands in for the set ID that follows from `name` and `scope`. */
  readonly setId?: string;
}

/** What `Chart.yaml` holds. */
export interface ChartMetadata {
  readonly apiVersion?: string;
  readonly name: string;
  readonly version: string;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly [field: string]: unknown;
}

/** A file as a release record stores it, with `data` in base64. */
export interface StoredFile {
  readonly name: string;
  readonly data: string;
}

/** What a release record holds of a chart, apart from its metadata. */
export interface StoredChart {
  readonly templates: readonly StoredFile[];
  readonly files: readonly StoredFile[];
  readonly values: Readonly<Record<string, unknown>>;
  readonly schema?: string;
}

/** A hook as a release record stores it. */
export interface StoredHook {
  readonly name: string;
  readonly kind: string;
  readonly path: string;
  readonly manifest: string;
  readonly events: readonly string[];
  readonly weight: number;
  readonly delete_policies: readonly string[];
}

interface Common {
  readonly setId: string;
  readonly warnings: readonly string[];
  /** The chart's own, or one made up for a bundle that has no chart. */
  readonly metadata: ChartMetadata;
}

/** Ready to apply without helm. Many clusters share one of these, so nothing in it may be changed. */
export interface RenderedObjects extends Common {
  readonly kind: 'objects';
  /** Stamped and in install order. Those without a namespace belong to the release's, if their kind has one. */
  readonly objects: readonly Manifest[];
  /** Set when the objects came from a chart. */
  readonly chart?: StoredChart;
  /** That chart's test hooks, kept in the record for `helm test`. */
  readonly hooks?: readonly StoredHook[];
}

export interface Kustomization {
  readonly files: ReadonlyMap<string, Buffer>;
  /** The folder of `kustomization.yaml`; `.` for the root. */
  readonly dir: string;
}

/** Needs the real helm. Shared and read-only, like `RenderedObjects`. */
export interface RenderedChart extends Common {
  readonly kind: 'chart';
  /** Equal for equal content and options. */
  readonly key: string;
  /** The chart's folder, less `Chart.yaml`. */
  readonly files: ReadonlyMap<string, Buffer>;
  /** Runs over helm's output. */
  readonly kustomization?: Kustomization;
  /** Added to helm's output, so that they are never read as Go templates. */
  readonly plainObjects: readonly Manifest[];
  readonly stamp: Stamp;
}

export type Rendered = RenderedObjects | RenderedChart;
