import * as z from 'zod';
import { bundleSpecSchema, bundleTargetSchema } from '../../api/bundle.js';
import { InputError } from '../../api/errors.js';
import {
  clusterCriteriaSchema,
  freeForm,
  optionalFields,
  text,
  textMap,
  type ClusterCriteria,
} from '../../api/fields.js';
import { FAIRLEAD_PREFIX, FLEET_PREFIX } from '../../api/keys.js';
import type { Labels } from '../../api/object.js';
import type { DeploymentOptions } from '../../api/options.js';
import { BUNDLE_STATES } from '../../api/status.js';
import { compileSelector, labelProblem } from '../../planning/selectors.js';
import { compileMatcher } from '../../planning/targeting.js';
import { readConforming, type PlaceOf } from './conform.js';
import type { Warn } from './read-folder.js';

const NAMESPACE_OR_UNSET = /^(-?|[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)$/;

export const fleetYamlSchema = optionalFields({
  name: text.describe("The Bundle's name, in place of the one made from its path."),
  labels: textMap.describe("The Bundle's labels."),
  annotations: textMap.describe("The Bundle's annotations."),
  ...bundleSpecSchema.omit({ resources: true, valuesHash: true, contentsId: true, helmOpOptions: true }).shape,
  targetCustomizations: z.array(bundleTargetSchema).describe('Options for the clusters that each entry matches.'),
  overrideTargets: z.array(clusterCriteriaSchema).describe("Which of the GitRepo's clusters get this Bundle."),
  imageScans: z.array(freeForm).describe('Not supported.'),
});
export type FleetYaml = z.infer<typeof fleetYamlSchema>;

/** What `schemas/fleet.schema.json` holds, for editors. */
export const fleetJsonSchema = (): object => ({
  title: 'fleet.yaml',
  ...z.toJSONSchema(fleetYamlSchema, { target: 'draft-7' }),
});

export function readFleetYaml(source: string, file: string, warn: Warn): { value: FleetYaml; placeOf: PlaceOf } {
  const { value, placeOf } = readConforming(fleetYamlSchema, source, file, warn);
  const { imageScans, ...rest } = value;
  if (imageScans?.length) warn(`${placeOf(['imageScans'])}: imageScans is not supported, so no image tag is updated`);
  checkDependencies(value, placeOf);
  checkNamespaces(value, [], placeOf, warn);
  for (const list of ['targets', 'targetCustomizations', 'overrideTargets', 'targetRestrictions'] as const) {
    value[list]?.forEach((entry, index) => {
      const field = `${placeOf([list, index])}: ${list}[${index}]`;
      compileMatcher(entry, field);
      checkNamespaces(entry, [list, index], placeOf, warn);
      if (!(entry.clusterName || entry.clusterSelector || entry.clusterGroup || entry.clusterGroupSelector)) {
        warn(`${field} matches no cluster. To match all of them, add "clusterSelector: {}"`);
      }
    });
  }
  for (const [key, label] of Object.entries(value.labels ?? {})) {
    const problem = labelProblem(key, label);
    if (problem) throw new InputError(`${placeOf(['labels', key])}: labels: ${problem}`);
  }
  // An annotation's key follows the rule for a label's, except that its prefix may have capitals.
  const badKey = Object.keys(value.annotations ?? {}).find((key) => labelProblem(key.toLowerCase()));
  if (badKey !== undefined) {
    throw new InputError(
      `${placeOf(['annotations', badKey])}: annotations: ${JSON.stringify(badKey)} is not a key such as example.com/owner`,
    );
  }
  const own = (field: 'labels' | 'annotations') => withoutReserved(value[field], (key) => placeOf([field, key]), warn);
  return { value: { ...rest, labels: own('labels'), annotations: own('annotations') }, placeOf };
}

/** Only a warning, because a placeholder may be replaced by a target or the GitRepo before any cluster sees it. */
function checkNamespaces(
  options: DeploymentOptions & ClusterCriteria,
  path: PropertyKey[],
  placeOf: PlaceOf,
  warn: Warn,
): void {
  for (const field of ['namespace', 'defaultNamespace'] as const) {
    if (NAMESPACE_OR_UNSET.test(options[field] ?? '')) continue;
    warn(
      `${placeOf([...path, field])}: no cluster will accept this ${field}. Use up to 63 lower-case letters, digits and dashes`,
    );
  }
}

function checkDependencies({ dependsOn = [] }: FleetYaml, placeOf: PlaceOf): void {
  dependsOn.forEach(({ name, selector, acceptedStates = [] }, index) => {
    const field = `${placeOf(['dependsOn', index])}: dependsOn[${index}]`;
    if (!name && !selector) throw new InputError(`${field} needs a name or a selector`);
    if (selector) compileSelector(selector, `${field}.selector`);
    const unknown = acceptedStates.find((state) => !(BUNDLE_STATES as readonly string[]).includes(state));
    if (unknown !== undefined) {
      throw new InputError(`${field}: "${unknown}" is not a state. The states are ${BUNDLE_STATES.join(', ')}`);
    }
  });
}

export const isReservedKey = (key: string): boolean => key.startsWith(FLEET_PREFIX) || key.startsWith(FAIRLEAD_PREFIX);

/** These keys choose a shard, name an owner and carry approvals, none of which is a repository's to decide. */
function withoutReserved(map: Labels | undefined, placeOf: (key: string) => string, warn: Warn): Labels {
  for (const key of Object.keys(map ?? {}).filter(isReservedKey))
    warn(`${placeOf(key)}: "${key}" is reserved and is ignored`);
  return Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => !isReservedKey(key)));
}
