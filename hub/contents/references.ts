import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import { contentName, contentNameOf } from '../../api/hashes.js';

/** The live ID counts as much as the staged one: a held cluster must be able to install what it runs again. */
export function contentsOfDeployment({ spec }: BundleDeployment): string[] {
  return [...new Set([contentNameOf(spec?.deploymentID), contentNameOf(spec?.stagedDeploymentID)])].filter(Boolean);
}

/** A Bundle pins its current files, and those of every revision that it could go back to. */
export function contentsOfBundle({ status }: Bundle): string[] {
  const { resourcesSha256Sum, rollout, lastGood, history = [], approvals = [] } = status ?? {};
  const revisions = [rollout, rollout?.rollbackTo, lastGood, ...history, ...approvals.map(({ to }) => to)];
  return [
    ...(resourcesSha256Sum ? [contentName(resourcesSha256Sum)] : []),
    ...revisions.flatMap((revision) => revision?.content ?? []),
  ];
}
