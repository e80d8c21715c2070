import { isDeepStrictEqual } from 'node:util';
import { POLICY_KEY } from '../../api/cluster-policy.js';
import type { QueueObject, ResourceGroup } from '../../api/kueue.js';
import { sameQuantity } from '../../api/quantity.js';
import type { Owner } from './intent.js';

/** A policy may leave these to an administrator, so one is removed only if the policy had set it. */
const OPTIONAL_FIELDS = ['cohortName', 'nodeLabels', 'tolerations'] as const;

export const ownerHashOf = ({ metadata }: QueueObject): string | undefined => metadata.labels?.[POLICY_KEY.owner];

export function disowned(object: QueueObject): QueueObject {
  const { [POLICY_KEY.owner]: hash, ...labels } = object.metadata.labels ?? {};
  const { [POLICY_KEY.ownerName]: name, [POLICY_KEY.fields]: set, ...annotations } = object.metadata.annotations ?? {};
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

/** The wanted quotas, with the live spelling of those that are equal, and any borrowing or lending limits. */
function overlay(wanted: readonly ResourceGroup[], live: readonly ResourceGroup[] = []): ResourceGroup[] {
  const liveQuotas = new Map(live.flatMap(({ flavors }) => flavors.map(({ name, resources }) => [name, resources])));
  return wanted.map((group) => ({
    ...group,
    flavors: group.flavors.map(({ name, resources }) => ({
      name,
      resources: resources.map((quota) => {
        const old = liveQuotas.get(name)?.find((candidate) => candidate.name === quota.name);
        const same = old?.nominalQuota === quota.nominalQuota || sameQuantity(old?.nominalQuota, quota.nominalQuota);
        return old && same ? old : { ...old, ...quota };
      }),
    })),
  }));
}

/** `base` with the policy's marks and fields laid over it, and everyone else's left as they are. */
export function revised(base: QueueObject, wanted: QueueObject, owner: Owner): QueueObject {
  const { resourceGroups } = wanted.spec ?? {};
  const spec = { ...base.spec, ...wanted.spec };
  const once = base.metadata.annotations?.[POLICY_KEY.fields]?.split(',');
  const now = OPTIONAL_FIELDS.filter((field) => wanted.spec?.[field]);
  for (const field of OPTIONAL_FIELDS) if (once?.includes(field) && !now.includes(field)) delete spec[field];
  if (resourceGroups) {
    spec.resourceGroups = overlay(resourceGroups, base.spec?.resourceGroups);
    // Without a selector a ClusterQueue admits nothing. A narrower one is an administrator's choice.
    spec.namespaceSelector ??= {};
  }
  const { metadata } = disowned(base);
  const labels = { ...metadata.labels, [POLICY_KEY.owner]: owner.hash };
  const annotations = {
    ...metadata.annotations,
    [POLICY_KEY.ownerName]: owner.name,
    ...(now.length > 0 && { [POLICY_KEY.fields]: now.join() }),
  };
  return { ...base, metadata: { ...metadata, labels, annotations }, spec };
}

export function differs(live: QueueObject, next: QueueObject): boolean {
  const content = ({ metadata, spec = {} }: QueueObject) => [metadata.labels, metadata.annotations, spec];
  return !isDeepStrictEqual(content(live), content(next));
}
