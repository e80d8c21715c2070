import type { ConfigMap } from '../api/core.js';
import { DURATION_PATTERN, parseDuration } from '../api/duration.js';
import { isRecord } from '../api/records.js';
import { parseYaml } from '../api/yaml.js';
import { DEFAULT_CHECKIN_INTERVAL_MS } from '../planning/delivery-mode.js';

export const CONFIG_MAP_NAME = 'fleet-controller';

/** The hub-wide settings in Fleet's `fleet-controller` ConfigMap. */
export interface HubConfig {
  readonly checkinIntervalMs: number;
  /** Every setting as it was written. */
  readonly settings: Readonly<Record<string, unknown>>;
}

export function readConfig(configMap: ConfigMap | undefined): HubConfig {
  const parsed = parseYaml(configMap?.data?.config ?? '', `ConfigMap ${CONFIG_MAP_NAME}`);
  const settings = isRecord(parsed) ? parsed : {};
  const interval = String(settings.agentCheckinInterval);
  const checkinIntervalMs = (DURATION_PATTERN.test(interval) && parseDuration(interval)) || DEFAULT_CHECKIN_INTERVAL_MS;
  return { checkinIntervalMs, settings };
}
