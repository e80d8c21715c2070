import pLimit from 'p-limit';
import { BUNDLE } from '../../api/bundle.js';
import { CRD } from '../../api/core.js';
import { CRD_DEFINITIONS, crds } from '../../api/crds.js';
import { InputError } from '../../api/errors.js';
import { keyOf, type Kind } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { update } from '../../kube/update.js';
import { assertFleetStopped, fleetLeases } from '../../workers/preflight.js';
import { inspecting } from '../inspect.js';
import { systemNamespace } from '../lookup.js';
import { print, printable, type OutputFlags } from '../print.js';
import { surveyDeployments } from './deployments.js';
import { surveyFields } from './fields.js';
import { OlderHubClient } from './older-hub.js';
import { Plan, type Edit, type Section } from './plan.js';
import { surveySettings } from './settings.js';
import { surveySources } from './sources.js';

export interface TakeoverFlags extends OutputFlags {
  readonly dryRun?: boolean;
  readonly allowRemovals?: boolean;
}

const TITLES: Record<Section, string> = {
  adopted: 'Adopted as they are',
  changes: 'Deployed once a worker starts',
  removals: 'Uninstalled once a worker starts',
  different: 'Behaves differently',
  unsupported: 'Not supported',
};
const SECTIONS = Object.keys(TITLES) as Section[];
const MAX_NAMED = 5;

const crdName = ({ plural, apiVersion }: Kind) => `${plural}.${apiVersion.split('/')[0]}`;

async function survey(client: KubeClient, { dryRun }: TakeoverFlags): Promise<Plan> {
  const installed = new Map((await client.list(CRD, { metadataOnly: true })).map((crd) => [crd.metadata.name, crd]));
  if (!installed.has(crdName(BUNDLE)))
    throw new InputError(
      'there is no Fleet on this hub to take over; run `fairlead crds | kubectl apply --server-side -f -`',
    );
  const plan = new Plan();
  const ours = CRD_DEFINITIONS.map(({ kind }) => crdName(kind));
  const release = installed.get(crdName(BUNDLE))?.metadata.annotations?.['meta.helm.sh/release-name'];
  if (release)
    plan.note(
      'different',
      'never uninstall this Helm release, which would delete the CRDs and every object of theirs',
      release,
    );
  const reader = new OlderHubClient(
    client.connection,
    (kind) => ours.includes(crdName(kind)) && !installed.has(crdName(kind)),
  );
  await inspecting(reader, { cached: dryRun }, async (hub, surveyor) => {
    await surveySettings(hub, plan);
    await surveySources(hub, plan);
    await surveyDeployments(hub, surveyor, plan);
    await surveyFields(hub, plan);
  }).finally(() => reader.close());
  return plan;
}

function describe(plan: Plan): string[] {
  return SECTIONS.flatMap((section) => {
    const lines = plan.findings(section).map(({ text, objects }) => {
      const more = objects.length > MAX_NAMED ? ` and ${objects.length - MAX_NAMED} more` : '';
      return printable(
        section === 'adopted'
          ? `  ${text}: ${objects.length}`
          : `  ${text} [${objects.slice(0, MAX_NAMED).join(', ')}${more}]`,
      );
    });
    return [`${TITLES[section]}:`, ...(lines.length > 0 ? lines : ['  nothing']), ''];
  });
}

/** Agents go on writing status meanwhile, which is no reason to stop. An edit of the spec is. */
function carryOut(client: KubeClient, { kind, object, annotations, spec }: Edit): Promise<unknown> {
  return update(client, kind, object, (current) => {
    if (current.metadata.generation !== object.metadata.generation)
      throw new Error(
        `${kind.kind} ${keyOf(object.metadata)} changed meanwhile; make sure that Fleet is stopped, and run this again`,
      );
    const metadata = {
      ...current.metadata,
      ...(annotations && { annotations: { ...current.metadata.annotations, ...annotations } }),
    };
    return { ...current, metadata, ...(spec && { spec }) };
  });
}

/** The CRDs go last: no worker starts before them, so an interrupted run is simply run again. */
export async function takeOver(client: KubeClient, flags: TakeoverFlags): Promise<void> {
  if (!flags.dryRun) await assertFleetStopped(client, systemNamespace());
  const plan = await survey(client, flags);
  await print(flags, Object.fromEntries(SECTIONS.map((section) => [section, plan.findings(section)])), () =>
    describe(plan),
  );
  if (flags.dryRun) {
    const running = (await fleetLeases(client, systemNamespace())).length > 0;
    return console.error(
      `Nothing was changed. To take over, ${running ? "stop Fleet's controllers and " : ''}run this without --dry-run.`,
    );
  }
  if (plan.findings('removals').length > 0 && !flags.allowRemovals)
    throw new InputError(
      'nothing was changed, since a worker would uninstall what is listed above; correct those targets, or pass --allow-removals',
    );

  await pLimit(16).map(plan.edits, (edit) => carryOut(client, edit));
  // As kubectl, so that a later `fairlead crds | kubectl apply --server-side` meets no conflict.
  for (const crd of crds()) await client.apply(CRD, crd, { fieldManager: 'kubectl', force: true, metadataOnly: true });
  console.error("The hub is Fairlead's. Start `fairlead worker`.");
}
