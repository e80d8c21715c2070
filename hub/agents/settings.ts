import { agentSettings, type AgentSettings } from '../../planning/agent/settings.js';
import { readConfig } from '../config.js';
import type { Hub } from '../hub.js';

const remembered = new WeakMap<object, AgentSettings>();

/** Throws while the ConfigMap is broken, so that no agent is ever built from defaults. */
export function settingsOf(hub: Hub): AgentSettings {
  const [configMap] = hub.configSource.list();
  const settings =
    remembered.get(configMap ?? hub) ??
    agentSettings(readConfig(configMap), configMap?.metadata.annotations, hub.systemNamespace);
  remembered.set(configMap ?? hub, settings);
  return settings;
}
