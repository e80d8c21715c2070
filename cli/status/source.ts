import { BUNDLE } from '../../api/bundle.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { HELM_OP } from '../../api/helm-op.js';
import { LABEL } from '../../api/keys.js';
import { byName } from '../../api/order.js';
import type { Source } from '../../hub/sources/source.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { shortCommit, table } from '../print.js';
import type { Served } from '../subject.js';
import { rowOf, type Row } from './row.js';

export const isSource = ({ kind }: Served): boolean => kind === GIT_REPO.kind || kind === HELM_OP.kind;

/** The Bundles that a GitRepo or HelmOp has made. Empty for someone who may not list Bundles. */
export async function readSourceBundles(client: KubeClient, { kind, metadata }: Source): Promise<Row[]> {
  const labelSelector = `${kind === GIT_REPO.kind ? LABEL.repoName : LABEL.helmOpName}=${metadata.name}`;
  const bundles = await client
    .list(BUNDLE, { namespace: metadata.namespace, labelSelector })
    // A name that is too long for a label makes the selector invalid, and has no Bundles.
    .catch((error: unknown) => (hasCode(error, 400, 403) ? [] : Promise.reject(error)));
  return bundles.sort(byName).map((bundle) => rowOf({ ...bundle, kind: BUNDLE.kind }, undefined));
}

export function sourceLines({ status = {} }: Source, bundles: readonly Row[]): string[] {
  const { commit, pollingCommit, version, warnings = [] } = status;
  const rows = bundles.map((row) => [row.name, row.ready, row.state, shortCommit(row.commit)]);
  return [
    ...(commit ? [`The Bundles are built from commit ${shortCommit(commit)}.`] : []),
    ...(pollingCommit && pollingCommit !== commit ? [`The remote is at commit ${shortCommit(pollingCommit)}.`] : []),
    ...(version ? [`The chart is at version ${version}.`] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
    ...(rows.length > 0 ? ['', ...table([['BUNDLE', 'READY', 'STATE', 'LAST CHANGED BY'], ...rows])] : []),
  ];
}
