import type { z } from 'zod';
import { labelSelectorSchema, optionalFields } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

export const namespaceMappingSchema = optionalFields({
  bundleSelector: labelSelectorSchema.describe('Bundles in this namespace that may reach further.'),
  namespaceSelector: labelSelectorSchema.describe('The namespaces whose Clusters they may reach.'),
});

export type NamespaceMapping = KubeObject & z.infer<typeof namespaceMappingSchema>;

export const NAMESPACE_MAPPING = defineKind<NamespaceMapping>(
  FLEET_API_VERSION,
  'BundleNamespaceMapping',
  'bundlenamespacemappings',
);
