import { NAMESPACE, SECRET } from '../api/core.js';
import type { KubeObject, Labels } from '../api/object.js';
import { hasCode, isAlreadyExists } from '../kube/errors.js';
import { compileSelector, selectorQuery } from '../planning/selectors.js';
import { wantedRelease, type Job } from './job.js';
import { liveBeside } from './siblings.js';

/** On a namespace that we created: the bundle that needed it. No other namespace is ever deleted for an option. */
export const CREATED_BY = 'fairlead.dev/created-by';

const readNamespace = ({ site, release, signal }: Job) =>
  site.client.get(NAMESPACE, { name: release.namespace }, { metadataOnly: true, signal });

/** Checks the release's namespace against the options, and creates it if they allow. */
export async function prepareNamespace(job: Job): Promise<void> {
  const { site, options } = job;
  const name = job.release.namespace;
  const selector = options.allowedTargetNamespaceSelector;
  if (selector) {
    const namespace = await readNamespace(job);
    if (namespace && compileSelector(selector, 'allowedTargetNamespaceSelector')(namespace.metadata.labels)) return;
    const problem = namespace ? 'does not have the labels' : 'does not exist, and must have the labels';
    throw new Error(
      `namespace ${name} ${problem} that allowedTargetNamespaceSelector demands: ${selectorQuery(selector)}`,
    );
  }
  if (name === 'default' || site.releases.hasAnyIn(name)) return;
  if (options.createNamespace === false) {
    const exists = await readNamespace(job).catch((error: unknown) => hasCode(error, 403) || Promise.reject(error));
    if (exists) return;
    throw new Error(`namespace ${name} does not exist and createNamespace is false; create it on the cluster`);
  }
  await site.namespaces.get(`${name} ${job.actor.user}`, () => createNamespace(job));
}

async function createNamespace(job: Job): Promise<void> {
  const { actor, deployment, signal } = job;
  const name = job.release.namespace;
  const metadata = { name, labels: { name }, annotations: { [CREATED_BY]: deployment.metadata.name } };
  try {
    await actor.client.create(NAMESPACE, { metadata }, { metadataOnly: true, signal });
  } catch (error) {
    // An account that may not create namespaces may still deploy to one that exists.
    if (!isAlreadyExists(error) && !(hasCode(error, 403) && (await readNamespace(job).catch(() => true)))) throw error;
  }
}

/** Pod security is the cluster owner's to set, so a bundle cannot loosen it. */
function wantedMetadata({ options }: Job) {
  const labels = Object.entries(options.namespaceLabels ?? {});
  return {
    labels: Object.fromEntries(labels.filter(([key]) => !key.startsWith('pod-security.kubernetes.io/'))),
    annotations: options.namespaceAnnotations ?? {},
  };
}

/** Each bundle applies under a field manager of its own, so it sets and drops only its own keys. */
export async function labelNamespace(job: Job, labelledBefore: boolean): Promise<void> {
  const { options, actor, deployment, signal } = job;
  if (!labelledBefore && !options.namespaceLabels && !options.namespaceAnnotations) return;
  const namespace: KubeObject = { metadata: { name: job.release.namespace, ...wantedMetadata(job) } };
  const fieldManager = `fairlead-${deployment.metadata.name}`;
  await actor.client.apply(NAMESPACE, namespace, { fieldManager, force: true, metadataOnly: true, signal });
}

/** Puts back keys that have been removed. A key that someone has set to another value is theirs now. */
export async function restoreNamespaceLabels(job: Job): Promise<void> {
  const { labels, annotations } = wantedMetadata(job);
  const live = (await readNamespace(job))?.metadata;
  const lacks = (wanted: Labels, have: Labels = {}) => Object.keys(wanted).some((key) => !Object.hasOwn(have, key));
  if (live && (lacks(labels, live.labels) || lacks(annotations, live.annotations))) await labelNamespace(job, true);
}

export function isNamespaceInUse({ hub, deployment }: Job, namespace: string): boolean {
  return liveBeside(hub, deployment).some((other) => wantedRelease(other).namespace === namespace);
}

/** Deletes the namespace if we created it and no other release lives in it or is on its way there. */
export async function deleteNamespace(job: Job): Promise<void> {
  const { site, actor, release, signal } = job;
  const { namespace } = release;
  const metadata = (await readNamespace(job))?.metadata;
  if (!metadata?.annotations?.[CREATED_BY] || metadata.deletionTimestamp) return;
  if (isNamespaceInUse(job, namespace)) return;
  const scope = { namespace, labelSelector: 'owner=helm', metadataOnly: true, signal };
  if ((await site.client.list(SECRET, scope)).length > 0) return;
  await actor.client.delete(NAMESPACE, metadata, { uid: metadata.uid, signal });
}
