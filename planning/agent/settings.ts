import * as z from 'zod';
import { AGENT_ANNOTATION } from '../../api/agent.js';
import type { Cluster } from '../../api/cluster.js';
import { InputError } from '../../api/errors.js';
import type { Labels } from '../../api/object.js';

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? '');

const settingsSchema = z.object({
  apiServerURL: text,
  apiServerCA: text.transform((ca) => (ca.includes('-----BEGIN') ? ca : Buffer.from(ca, 'base64').toString())),
  agentImage: text,
  agentImagePullPolicy: text,
  systemDefaultRegistry: text,
  imagePullSecrets: z.array(z.object({ name: z.string() })).nullish(),
  agentTLSMode: text.transform((mode) => mode || 'strict').pipe(z.enum(['strict', 'system-store'])),
  manageAgent: z.boolean().nullish(),
  ignoreClusterRegistrationLabels: z.boolean().nullish(),
});

/** The hub-wide settings that concern agents. `apiServerCA` is PEM. */
export interface AgentSettings extends z.infer<typeof settingsSchema> {
  readonly systemNamespace: string;
  readonly checkinIntervalMs: number;
  readonly fleetImage: string | undefined;
}

export function agentSettings(
  config: { readonly settings: unknown; readonly checkinIntervalMs: number },
  annotations: Labels | undefined,
  systemNamespace: string,
): AgentSettings {
  const result = settingsSchema.safeParse(config.settings);
  if (!result.success) {
    const problems = result.error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`);
    throw new InputError(`ConfigMap ${systemNamespace}/fleet-controller: ${problems.join('; ')}`);
  }
  const fleetImage = annotations?.[AGENT_ANNOTATION.fleetImage];
  return { ...result.data, systemNamespace, checkinIntervalMs: config.checkinIntervalMs, fleetImage };
}

/** Undefined while no image is set, or the one that is set is Fleet's: our manifest would not start in that. */
export function agentImage({ metadata, spec }: Cluster, settings: AgentSettings): string | undefined {
  const image = metadata.annotations?.[AGENT_ANNOTATION.image] || settings.agentImage;
  if (!image || image === settings.fleetImage || /(^|\/)[^/]*fleet-agent[^/]*$/.test(image)) return undefined;
  const registry = spec?.privateRepoURL?.replace(/\/+$/, '');
  if (!registry || image.startsWith(`${registry}/`)) return image;
  const standard = `${settings.systemDefaultRegistry.replace(/\/+$/, '')}/`;
  return `${registry}/${image.startsWith(standard) ? image.slice(standard.length) : image}`;
}

export function agentNamespaceOf({ spec }: Cluster, settings: AgentSettings): string {
  return spec?.agentNamespace || settings.systemNamespace;
}
