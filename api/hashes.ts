import type { BundleResource } from './bundle.js';
import { sha256 } from './digest.js';
import { goJson, type Layout } from './go-json.js';
import { MAX_LABEL_LENGTH } from './names.js';
import type { DeploymentOptions } from './options.js';

// Every hash here equals Fleet's byte for byte, which is what lets either take over without redeploying anything.

const plain = (...fields: string[]): Layout => Object.fromEntries(fields.map((field) => [field, 'omitEmpty']));

const MANIFEST: Layout = { resources: plain('name', 'content', 'encoding') };

const KEY_REF: Layout = { name: 'required', ...plain('namespace', 'key') };

/** `diff` and `correctDrift` are absent: they steer drift handling and do not change what is deployed. */
const OPTIONS: Layout = {
  yaml: plain('overlays'),
  kustomize: plain('dir'),
  ...plain('defaultNamespace', 'namespace'),
  helm: {
    ...plain('valuesFiles', 'chart', 'repo', 'releaseName', 'version', 'timeoutSeconds'),
    values: 'pointer',
    templateValues: 'omitEmpty',
    valuesFrom: { configMapKeyRef: KEY_REF, secretKeyRef: KEY_REF },
    ...plain('force', 'takeOwnership', 'maxHistory', 'waitForJobs', 'atomic', 'disablePreProcess', 'disableDNS'),
    ...plain('skipSchemaValidation', 'disableDependencyUpdate'),
  },
  serviceAccount: 'omitEmpty',
  createNamespace: 'pointer',
  ...plain('forceSyncGeneration', 'keepResources', 'deleteNamespace'),
  ignore: plain('conditions'),
  ...plain('namespaceLabels', 'namespaceAnnotations', 'deleteCRDResources'),
  downstreamResources: plain('kind', 'name'),
  overwrites: plain('name', 'namespace', 'kind'),
  allowedTargetNamespaceSelector: {
    matchLabels: 'omitEmpty',
    matchExpressions: { key: 'required', operator: 'required', values: 'omitEmpty' },
  },
};

export interface ContentManifest {
  /** The name of the Content object, and the first half of a deployment ID. */
  readonly name: string;
  readonly sha256sum: string;
  /** Uncompressed. */
  readonly bytes: Buffer;
}

export function contentManifest(resources: readonly BundleResource[] | undefined): ContentManifest {
  const bytes = Buffer.from(`${goJson({ resources }, MANIFEST)}\n`);
  const sha256sum = sha256(bytes);
  return { name: contentName(sha256sum), sha256sum, bytes };
}

export function contentName(sha256sum: string): string {
  return `s-${sha256sum}`.slice(0, MAX_LABEL_LENGTH);
}

/** The text that the second half of a deployment ID is the hash of. */
export function optionsJson(options: DeploymentOptions): string {
  return `${goJson(options, OPTIONS)}\n`;
}

/** `options` must still hold the Helm values. A HelmOp's Bundle has no Content and passes `''`. */
export function deploymentID(content: string, options: DeploymentOptions): string {
  return `${content}:${sha256(optionsJson(options))}`;
}

/** The Content that a deployment ID names, or `''` if it names none. */
export function contentNameOf(id: string | undefined): string {
  return id?.split(':', 1)[0] ?? '';
}

/** A Bundle's `spec.valuesHash`, from the `data` of its values Secret in base64, as the API server holds it. */
export function bundleValuesHash(data: Readonly<Record<string, string>>): string {
  return sha256(goJson(data));
}

/** One side of a BundleDeployment's options Secret. No values give no bytes. */
export function valuesText(values: Readonly<Record<string, unknown>> | undefined): string {
  return values && Object.keys(values).length > 0 ? goJson(values) : '';
}

/** A BundleDeployment's `spec.valuesHash`, from the two texts in its options Secret; `''` when both are empty. */
export function deploymentValuesHash(live: string, staged: string): string {
  return live || staged ? sha256(live + staged) : '';
}
