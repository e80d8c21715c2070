import * as z from 'zod';
import { bytes, flag, freeForm, integer, labelSelectorSchema, optionalFields, text, textMap, texts } from './fields.js';
import { MAX_RELEASE_NAME_LENGTH } from './names.js';

const keyRefSchema = optionalFields({ name: text, namespace: text, key: text });

export const valuesFromSchema = optionalFields({ configMapKeyRef: keyRefSchema, secretKeyRef: keyRefSchema });
export type ValuesFrom = z.infer<typeof valuesFromSchema>;

export const helmOptionsSchema = optionalFields({
  chart: text.describe('A chart folder, name or URL.'),
  repo: text.describe('The chart repository, as an https:// or oci:// URL.'),
  version: text.describe('A chart version or semver range.'),
  releaseName: text
    .max(MAX_RELEASE_NAME_LENGTH)
    .regex(
      /^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$/,
      'a release name holds lower-case letters, digits, dashes and dots, and starts and ends with a letter or digit',
    )
    .describe("Defaults to the Bundle's name."),
  timeoutSeconds: integer.describe('How long Helm waits for the release.'),
  values: freeForm.describe('Chart values. They may hold ${ } templates, which are filled in per cluster.'),
  valuesFiles: texts.describe('Files of values, read when the Bundle is built.'),
  valuesFrom: z.array(valuesFromSchema).describe('ConfigMaps and Secrets on the target cluster that hold values.'),
  templateValues: textMap.describe('Templates that each give the YAML of one top-level value.'),
  force: flag.describe('Replace objects instead of patching them.'),
  takeOwnership: flag.describe('Adopt objects that already exist.'),
  maxHistory: integer.describe('How many release records to keep.'),
  waitForJobs: flag.describe('Wait for Jobs to finish, within the timeout.'),
  atomic: flag.describe('Undo an upgrade that fails.'),
  disablePreProcess: flag.describe('Leave ${ } in values as it is.'),
  disableDNS: flag.describe('Keep charts from looking up host names.'),
  skipSchemaValidation: flag.describe("Do not check values against the chart's schema."),
  disableDependencyUpdate: flag.describe('Do not download missing chart dependencies.'),
});
export type HelmOptions = z.infer<typeof helmOptionsSchema>;

export const comparePatchSchema = optionalFields({
  apiVersion: text,
  kind: text,
  namespace: text,
  name: text,
  jsonPointers: texts.describe('Fields to leave out of the comparison.'),
  operations: z.array(optionalFields({ op: text, path: text, value: text })),
});
export type ComparePatch = z.infer<typeof comparePatchSchema>;

export const correctDriftSchema = optionalFields({
  enabled: flag.describe('Undo changes made on the cluster.'),
  force: flag.describe('Replace objects that cannot be patched back.'),
  keepFailHistory: flag.describe('Keep the release records of failed corrections.'),
});
export type CorrectDrift = z.infer<typeof correctDriftSchema>;

export const deploymentOptionsSchema = optionalFields({
  defaultNamespace: text.describe('The namespace of objects that name none.'),
  namespace: text.describe('Puts every object in this namespace, and forbids cluster-scoped ones.'),
  createNamespace: flag.describe('Create the namespace if it is missing. On unless set to false.'),
  deleteNamespace: flag.describe('Delete the namespace along with the deployment.'),
  namespaceLabels: textMap,
  namespaceAnnotations: textMap,
  allowedTargetNamespaceSelector: labelSelectorSchema.describe('The namespace must exist and have these labels.'),
  serviceAccount: text.describe('The account on the target cluster that deploys.'),
  helm: helmOptionsSchema,
  kustomize: optionalFields({ dir: text.describe('The folder with kustomization.yaml.') }),
  yaml: optionalFields({ overlays: texts.describe('Folders under overlays/ to lay over the files, in order.') }),
  forceSyncGeneration: integer.describe('Raise it to deploy again.'),
  keepResources: flag.describe('Leave the objects in place when the deployment is removed.'),
  deleteCRDResources: flag.describe('Let removal delete CustomResourceDefinitions too.'),
  diff: optionalFields({ comparePatches: z.array(comparePatchSchema) }).describe('Changes that do not count as drift.'),
  ignore: optionalFields({ conditions: z.array(textMap) }).describe('Conditions that do not count against readiness.'),
  correctDrift: correctDriftSchema,
  downstreamResources: z
    .array(optionalFields({ kind: text, name: text }))
    .describe("Secrets and ConfigMaps to copy from the Bundle's namespace to the cluster."),
  overwrites: z
    .array(optionalFields({ kind: text, namespace: text, name: text }))
    .describe('Objects that this Bundle takes over from another.'),
});
export type DeploymentOptions = z.infer<typeof deploymentOptionsSchema>;

export const dependencySchema = optionalFields({
  name: text.describe('A Bundle in the same namespace.'),
  selector: labelSelectorSchema.describe('Labels of the Bundles to wait for.'),
  acceptedStates: texts.describe('The states that end the wait. Defaults to Ready.'),
});
export type Dependency = z.infer<typeof dependencySchema>;

export const helmOpOptionsSchema = optionalFields({
  helmOpSecretName: text,
  helmOpCABundle: bytes,
  helmOpInsecureSkipTLSVerify: flag,
});
export type HelmOpOptions = z.infer<typeof helmOpOptionsSchema>;
