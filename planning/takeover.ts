import type { BundleDeployment } from '../api/bundle-deployment.js';
import type { Bundle } from '../api/bundle.js';
import { goJson } from '../api/go-json.js';
import type { DeploymentOptions } from '../api/options.js';
import { getOwn, isRecord } from '../api/records.js';

/**
 * Whether a BundleDeployment has applied just what Fleet makes of the Bundle as it is now. Fleet stages its wanted ID
 * in every partition that it reaches, so this holds unless it has not seen the last edit or stopped at a partition.
 */
export function isSettledByFleet({ metadata, status }: Bundle, { spec, status: reported }: BundleDeployment): boolean {
  // Such a status is ours, and our staging says nothing of the kind.
  if (!status || status.rollout || status.observedGeneration !== metadata.generation) return false;
  if ((status.unavailablePartitions ?? 0) > (status.maxUnavailablePartitions ?? 0)) return false;
  const live = spec?.deploymentID;
  return !!live && spec.stagedDeploymentID === live && reported?.appliedDeploymentID === live;
}

const isBlank = (value: unknown): boolean =>
  !value || (typeof value === 'object' && Object.values(value).every(isBlank));

/** The options in which two deployments differ, by name alone, since values may be secret. Both hold their Helm values. */
export function differingOptions(a: DeploymentOptions, b: DeploymentOptions): string[] {
  const flat = ({ helm, diff, correctDrift, ...rest }: DeploymentOptions): Record<string, unknown> => ({
    ...rest,
    createNamespace: rest.createNamespace ?? true,
    ...Object.fromEntries(Object.entries(helm ?? {}).map(([name, value]) => [`helm.${name}`, value])),
    'helm.values': goJson(helm?.values ?? {}),
  });
  const [left, right] = [flat(a), flat(b)];
  const differs = (name: string) =>
    !(isBlank(left[name]) && isBlank(right[name])) && goJson(left[name] ?? null) !== goJson(right[name] ?? null);
  return Object.keys({ ...left, ...right })
    .filter(differs)
    .sort();
}

/** The fields of a value that a CRD's schema does not have, and that the API server would therefore drop. */
export function unknownFields(value: unknown, schema: unknown, path = ''): string[] {
  if (!isRecord(schema)) return isBlank(value) ? [] : [path];
  if (Array.isArray(value))
    return [...new Set(value.flatMap((item) => unknownFields(item, schema.items, `${path}[]`)))];
  const { properties } = schema;
  if (!isRecord(value) || !isRecord(properties)) return [];
  return Object.entries(value).flatMap(([name, field]) =>
    unknownFields(field, getOwn(properties, name), path ? `${path}.${name}` : name),
  );
}
