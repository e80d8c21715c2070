import { AGENT_ANNOTATION } from '../../api/agent.js';
import { CONFIG_MAP } from '../../api/core.js';
import { IMAGE_SCAN } from '../../api/image-scan.js';
import { LABEL } from '../../api/keys.js';
import { REGISTRATION_TOKEN } from '../../api/registration.js';
import { chooseDeliveryMode } from '../../hub/clusters/delivery-choice.js';
import { settingsOf } from '../../hub/agents/settings.js';
import type { Hub } from '../../hub/hub.js';
import { chosenMode } from '../../planning/delivery-mode.js';
import type { Plan } from './plan.js';

const IGNORED_SETTINGS = [
  'agentWorkers',
  'bootstrap',
  'garbageCollectionInterval',
  'gitClientTimeout',
  'githubURLPrefix',
  'webhookReceiverURL',
];

function surveyConfig(hub: Hub, plan: Plan): void {
  const [configMap] = hub.configSource.list();
  if (!configMap) return;
  for (const key of IGNORED_SETTINGS)
    if (hub.config.settings[key])
      plan.note('unsupported', 'settings in ConfigMap fleet-controller that have no effect', key);
  const { agentImage, fleetImage } = settingsOf(hub);
  if (agentImage.includes('fairlead'))
    plan.note('changes', "every managed agent will be replaced, since agentImage is Fairlead's", agentImage);
  else if (agentImage && !fleetImage)
    plan.edits.push({
      kind: CONFIG_MAP,
      object: configMap,
      annotations: { [AGENT_ANNOTATION.fleetImage]: agentImage },
    });
}

/** What is neither a Bundle nor a source of Bundles. */
export async function surveySettings(hub: Hub, plan: Plan): Promise<void> {
  surveyConfig(hub, plan);
  for (const cluster of hub.clusters.list()) {
    const mode = chosenMode(cluster) ?? (await chooseDeliveryMode(hub, cluster));
    plan.note(
      'adopted',
      mode === 'Agent'
        ? 'Clusters, which keep their agents'
        : 'Clusters without an agent, which will be reached directly',
      cluster,
    );
    const { kubeConfigSecretNamespace: elsewhere } = cluster.spec ?? {};
    if (elsewhere && elsewhere !== cluster.metadata.namespace)
      plan.note('different', 'Clusters whose kubeconfig is in another namespace, which must now grant it', cluster);
  }
  for (const token of await hub.client.list(REGISTRATION_TOKEN)) {
    if (token.spec?.ttl) continue;
    plan.note(
      'different',
      'tokens without a ttl, which get 0s so that they go on lasting for ever; new ones last 24h',
      token,
    );
    plan.edits.push({ kind: REGISTRATION_TOKEN, object: token, spec: { ttl: '0s' } });
  }
  for (const schedule of hub.schedules.list())
    plan.note('different', "Schedules that will be enforced, whether or not Fleet's were switched on", schedule);
  for (const scan of await hub.client.list(IMAGE_SCAN))
    plan.note('unsupported', 'ImageScans, which will update no image tag', scan);
  const shards = new Set(
    [...hub.bundles.list(), ...hub.clusters.list()].flatMap(({ metadata }) => metadata.labels?.[LABEL.shard] || []),
  );
  for (const shard of shards) plan.note('adopted', 'shards, each of which needs `fairlead worker --shard`', shard);
}
