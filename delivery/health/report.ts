import type { BundleDeploymentStatus } from '../../api/bundle-deployment.js';
import type { Manifest } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import type { ModifiedStatus, NonReadyStatus } from '../../api/status.js';
import { idOf, type Place } from '../objects/slots.js';
import type { Verdict } from './verdict.js';

/** How one object of a release is doing. */
export interface Finding {
  readonly place: Place;
  /** Set when the object exists and is ours. */
  readonly live?: Manifest;
  readonly unready?: Verdict;
  readonly modified?: Pick<ModifiedStatus, 'missing' | 'exist' | 'delete' | 'patch'>;
}

export type Health = Pick<
  BundleDeploymentStatus,
  'nonReadyStatus' | 'modifiedStatus' | 'incompleteState' | 'resources' | 'resourceCounts'
>;

const MAX_LISTED = 10;
/** More would not fit in one object on the hub. */
const MAX_RESOURCES = 4000;
const MAX_MESSAGE = 300;

const listed = <T>(items: T[]) => (items.length > 0 ? items : undefined);

const firstFew = (findings: Finding[]) =>
  findings.sort((a, b) => compareBytes(a.place.key, b.place.key)).slice(0, MAX_LISTED);

function nonReadyStatus({ place, live, unready }: Finding): NonReadyStatus {
  const flags = unready?.error ? { state: 'error', error: true } : { state: 'in-progress', transitioning: true };
  return {
    ...idOf(place),
    uid: live?.metadata.uid,
    summary: { ...flags, message: [unready?.message.slice(0, MAX_MESSAGE) ?? ''] },
  };
}

/** Bounded, and the same for the same findings. */
export function healthOf(findings: readonly Finding[]): Health {
  const unready = findings.filter((finding) => finding.unready);
  const modified = findings.filter((finding) => finding.modified);
  const present = findings.filter((finding) => finding.live);
  const count = (test: (finding: Finding) => unknown) => findings.filter(test).length;
  return {
    incompleteState:
      unready.length > MAX_LISTED || modified.length > MAX_LISTED || present.length > MAX_RESOURCES || undefined,
    nonReadyStatus: listed(firstFew(unready).map(nonReadyStatus)),
    modifiedStatus: listed(firstFew(modified).map((finding) => ({ ...idOf(finding.place), ...finding.modified }))),
    resources: listed(
      present
        .slice(0, MAX_RESOURCES)
        .map(({ place, live }) => ({ ...idOf(place), createdAt: live?.metadata.creationTimestamp })),
    ),
    resourceCounts: {
      desiredReady: count((finding) => !finding.modified?.delete),
      ready: count((finding) => !finding.modified && !finding.unready),
      notReady: count((finding) => !finding.modified && finding.unready),
      modified: count((finding) => finding.modified?.patch),
      missing: count((finding) => finding.modified?.missing),
      orphaned: count((finding) => finding.modified?.delete),
      waitApplied: 0,
      unknown: 0,
    },
  };
}
