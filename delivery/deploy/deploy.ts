import { messageOf } from '../../api/errors.js';
import { contentNameOf } from '../../api/hashes.js';
import { LABEL } from '../../api/keys.js';
import { maskMessage, secretsInValues } from '../../bundles/render/mask.js';
import { prepareRender } from '../../bundles/render/prepare.js';
import { ApiError, isConflict } from '../../kube/errors.js';
import { capabilitiesOf } from '../capabilities.js';
import { readCopies, removeCopies } from '../copies.js';
import { assertDependenciesMet } from '../dependencies.js';
import { assertStillOurs } from '../hand-over.js';
import { prerenderChart } from '../helm/prerender.js';
import { hubValues, resourcesFor, withClusterValues } from '../inputs.js';
import { jobFor, releaseText, type Job, type Pass } from '../job.js';
import { prepareNamespace } from '../namespace.js';
import { assertMayUpgrade } from '../ownership.js';
import { activeReleases } from '../release/history.js';
import { assertNoSetback } from '../release/setback.js';
import type { Release } from '../release/store.js';
import { uninstall } from '../uninstall.js';
import { deployInProcess, type Applied } from './in-process.js';
import type { Plan } from './plan.js';
import { deployWithHelm } from './with-helm.js';

export interface Deployed {
  readonly release: Release;
  /** Helm wrote the objects, so the cache may not have seen them yet. */
  readonly byHelm: boolean;
}

async function render(job: Job, resources: Awaited<ReturnType<typeof resourcesFor>>, values: Plan['values']) {
  const { deployment, options, release, placement, site, signal } = job;
  const rendered = await prepareRender({
    name: deployment.metadata.name,
    resources,
    options,
    scope: placement.scope,
    commit: deployment.metadata.labels?.[LABEL.commit],
    contentName: contentNameOf(deployment.spec?.deploymentID),
  });
  if (rendered.kind === 'objects') return rendered;
  const chart = { rendered, releaseName: release.name, namespace: release.namespace, values, options };
  return (await prerenderChart({ ...chart, capabilities: () => capabilitiesOf(site, signal) })) ?? rendered;
}

/** Installs or upgrades the release that a BundleDeployment asks for. What it leaves over is pruned separately. */
export async function deploy(pass: Pass, applied: Applied): Promise<Deployed> {
  const { site, signal } = pass;
  assertDependenciesMet(pass.hub, pass.deployment);
  const [job, resources, given] = await Promise.all([jobFor(pass), resourcesFor(pass), hubValues(pass)]);
  const copies = await readCopies(job);
  const values = await withClusterValues(job, given, copies);
  const rendered = await render(job, resources, values);

  const attempt = async (live?: { signal: AbortSignal }): Promise<Release> => {
    const history = await site.releases.history(job.release, live);
    const newest = history.at(-1);
    if ((newest && releaseText(newest)) !== pass.deployment.status?.release) await assertStillOurs(pass);
    const active = await activeReleases(job, history);
    assertMayUpgrade(job, active.at(-1));
    assertNoSetback(job, active.at(-1));
    await prepareNamespace(job);
    const plan = { values, copies, active, nextVersion: (newest?.version ?? 0) + 1 };
    if (rendered.kind === 'objects') return deployInProcess(job, plan, rendered, applied);
    applied.clear();
    return deployWithHelm(job, plan, rendered);
  };
  try {
    const release = await site.inTurn(job.release, () =>
      attempt().catch((error: unknown) => (isConflict(error) ? attempt({ signal }) : Promise.reject(error))),
    );
    await removeCopies(job, release.copies);
    await uninstall(pass, release);
    return { release, byHelm: rendered.kind === 'chart' };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const secrets = secretsInValues(values, [job.release.name, job.release.namespace]);
    throw new ApiError(error.code, { message: maskMessage(messageOf(error), secrets) });
  }
}
