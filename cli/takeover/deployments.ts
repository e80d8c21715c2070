import pLimit from 'p-limit';
import { ADOPTED, deploymentMark } from '../../api/adoption.js';
import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle, BundleTarget } from '../../api/bundle.js';
import { SECRET, secretText } from '../../api/core.js';
import { contentNameOf } from '../../api/hashes.js';
import { LABEL, SECRET_KEY } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import { isExactVersion } from '../../bundles/charts/versions.js';
import type { Target } from '../../hub/bundle/outlook.js';
import type { Surveyor } from '../../hub/bundle/surveyor.js';
import type { Hub } from '../../hub/hub.js';
import { differingOptions, isSettledByFleet } from '../../planning/takeover.js';
import type { Plan } from './plan.js';

const limit = pLimit(16);

const withValues = (options: DeploymentOptions = {}, text?: string): DeploymentOptions =>
  text ? { ...options, helm: { ...options.helm, values: JSON.parse(text) as Record<string, unknown> } } : options;

async function liveOptions({ client }: Hub, { metadata, spec }: BundleDeployment): Promise<DeploymentOptions> {
  const secret = spec?.valuesHash ? await client.get(SECRET, metadata) : undefined;
  return withValues(spec?.options, secret && secretText(secret, SECRET_KEY.liveValues));
}

/** A HelmOp or GitRepo will put the files in such a Bundle. */
function awaitsFiles({ metadata: { labels = {} }, spec = {} }: Bundle): boolean {
  return Boolean(spec.helmOpOptions ? labels[LABEL.helmOpName] : spec.contentsId && labels[LABEL.repoName]);
}

/** That Bundle as it will then be, but for the files. Fleet leaves a HelmOp's range on its targets, and we pin it. */
function asRewritten({ spec: { helmOpOptions, contentsId, ...spec } = {}, ...bundle }: Bundle): Bundle {
  const { repo, chart, version } = spec.helm ?? {};
  const pin = (target: BundleTarget): BundleTarget => {
    const { helm } = target;
    const inherits = helmOpOptions && helm && helm.repo === repo && helm.chart === chart;
    return inherits && !isExactVersion(helm.version) ? { ...target, helm: { ...helm, version } } : target;
  };
  return { ...bundle, spec: { ...spec, targets: spec.targets?.map(pin) } };
}

async function surveyTarget(hub: Hub, plan: Plan, bundle: Bundle, target: Target): Promise<void> {
  const { deployment, desired, facts, blocked } = target;
  const name = `Bundle ${keyOf(bundle.metadata)}`;
  if (!desired || (blocked && !target.settling))
    return plan.note('different', `${name} stays as it is, and fails, on these clusters: ${blocked}`, facts.key);
  const live = deployment?.spec?.deploymentID;
  if (!deployment || !live) return plan.note('changes', `${name} will be installed on these clusters`, facts.key);
  const ours = awaitsFiles(bundle) ? desired.id.replace(contentNameOf(desired.id), contentNameOf(live)) : desired.id;
  const mark = deploymentMark(live, ours);

  if (ours !== live || ours.startsWith(':')) {
    if (!target.current && !isSettledByFleet(bundle, deployment))
      return plan.note(
        'changes',
        `${name} will be updated on these clusters, which Fleet has not brought up to date`,
        facts.key,
      );
    if (deployment.metadata.annotations?.[ADOPTED] !== mark && !target.current)
      plan.edits.push({ kind: BUNDLE_DEPLOYMENT, object: deployment, annotations: { [ADOPTED]: mark } });
    const options = differingOptions(await liveOptions(hub, deployment), withValues(desired.options, desired.values));
    if (options.length > 0)
      plan.note(
        'different',
        `${name} stays as it is, but its next revision gets different ${options.join(', ')} on these clusters`,
        facts.key,
      );
  }
  plan.note('adopted', 'BundleDeployments', deployment);
}

/** Runs the worker's own planner on each Bundle, and finds the deployments that it would take for outdated. */
export async function surveyDeployments(hub: Hub, surveyor: Surveyor, plan: Plan): Promise<void> {
  for (const stored of hub.bundles.list()) {
    const bundle = awaitsFiles(stored) ? asRewritten(stored) : stored;
    plan.note('adopted', 'Bundles', bundle);
    await surveyor.prepare(bundle);
    const outlook = surveyor.survey(bundle);
    if (outlook?.kind === 'troubled')
      plan.note('unsupported', `Bundles that stay deployed but get no updates: ${outlook.problem}`, bundle);
    if (outlook?.kind !== 'planned') continue;
    await limit.map(outlook.targets, (target) => surveyTarget(hub, plan, stored, target));
    for (const deployment of outlook.leaving) {
      const cluster = hub.clusterOf(deployment);
      if (cluster && !deployment.metadata.deletionTimestamp)
        plan.note('removals', `Bundle ${keyOf(bundle.metadata)} does not target these clusters`, cluster);
    }
  }
}
