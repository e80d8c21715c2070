import type { BundleSpec } from '../api/bundle.js';
import { bundleValuesHash, valuesText } from '../api/hashes.js';
import { SECRET_KEY } from '../api/keys.js';
import type { DeploymentOptions } from '../api/options.js';
import { getOwn, isRecord, setOwn } from '../api/records.js';

/** A Secret's `data`: every value is base64. */
export type SecretData = Record<string, string>;

const VALID_SECRET_KEY = /^(?!\.\.|\.$)[-.\w]{1,253}$/;
const RESERVED_KEY = /^values(?:\.\d+)?\.yaml$/;

/** Fleet files a target's values under its name. This is for targets whose name is missing, shared or unusable. */
const positionalKey = (index: number) => `values.${index}.yaml`;

/** Moves Helm values out of a spec, into the `data` of its values Secret. Without values there is no `data`. */
export function extractValues(source: BundleSpec): { spec: BundleSpec; data?: SecretData } {
  const data: SecretData = {};
  function extract<T extends DeploymentOptions>(holder: T, key: string): T {
    if (!holder.helm) return holder;
    const { values, valuesFiles, ...helm } = holder.helm;
    const text = valuesText(values);
    if (text) setOwn(data, key, Buffer.from(text).toString('base64'));
    return { ...holder, helm };
  }

  const uses = new Map<string | undefined, number>();
  for (const { name } of source.targets ?? []) uses.set(name, (uses.get(name) ?? 0) + 1);
  const isUsable = (name: string) => uses.get(name) === 1 && VALID_SECRET_KEY.test(name) && !RESERVED_KEY.test(name);
  const spec = extract(source, SECRET_KEY.bundleValues);
  const targets = source.targets?.map((target, index) =>
    extract(target, target.name && isUsable(target.name) ? target.name : positionalKey(index)),
  );
  if (Object.keys(data).length === 0) return { spec: source };
  return { spec: { ...spec, ...(targets && { targets }), valuesHash: bundleValuesHash(data) }, data };
}

/**
 * Puts the values of a Bundle's Secret back into its spec. A spec without `valuesHash` comes back as it is.
 * @throws when the Secret is missing or does not match the hash. That is usual for a moment, between the two writes.
 */
export function inlineValues(spec: BundleSpec, data: Readonly<SecretData> | undefined): BundleSpec {
  if (!spec.valuesHash) return spec;
  if (!data || bundleValuesHash(data) !== spec.valuesHash) {
    const cause = data ? 'does not match spec.valuesHash' : 'is missing';
    throw new Error(`the Secret with the Bundle's Helm values ${cause}; if that lasts, apply the Bundle again`);
  }
  const inline = <T extends DeploymentOptions>(holder: T, ...keys: string[]): T => {
    const key = keys.find((key) => getOwn(data, key));
    return key ? { ...holder, helm: { ...holder.helm, values: decode(data[key] ?? '', key) } } : holder;
  };
  const targets = spec.targets?.map((target, index) => {
    const { name = '' } = target;
    return inline(target, positionalKey(index), RESERVED_KEY.test(name) ? '' : name);
  });
  return { ...inline(spec, SECRET_KEY.bundleValues), ...(targets && { targets }) };
}

function decode(encoded: string, key: string): Record<string, unknown> {
  try {
    const values: unknown = JSON.parse(Buffer.from(encoded, 'base64').toString());
    if (isRecord(values)) return values;
  } catch {
    // The parser's message would quote the values.
  }
  throw new Error(
    `key ${key} of the Secret with the Bundle's Helm values is not a JSON object; apply the Bundle again`,
  );
}
