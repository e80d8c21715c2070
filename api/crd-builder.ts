import * as z from 'zod';
import { CRD } from './core.js';
import type { Kind, Manifest } from './object.js';

export interface CrdDefinition {
  readonly kind: Kind;
  readonly description: string;
  /** Every top-level field but `apiVersion`, `kind` and `metadata`. A `status` among them becomes a subresource. */
  readonly schema: z.ZodObject;
  /** Column titles for `kubectl get`, each with its JSONPath. */
  readonly columns?: Readonly<Record<string, string>>;
  readonly categories?: readonly string[];
}

type JsonSchema = z.core.JSONSchema.JSONSchema;

const mapValues = <T, U>(map: Record<string, T>, change: (value: T) => U) =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value)]));

/** Narrows JSON Schema to the structural subset that the API server accepts. */
function structural(schema: JsonSchema): JsonSchema {
  const { $schema, propertyNames, anyOf, properties, additionalProperties, items, ...rest } = schema;
  if (anyOf || Array.isArray(rest.type)) {
    const { type, ...untyped } = rest;
    const types = String(anyOf?.map((option) => option.type) ?? type);
    if (types !== 'integer,string') throw new Error(`a CRD cannot hold a union of ${types}`);
    return { ...untyped, anyOf: [{ type: 'integer' }, { type: 'string' }], 'x-kubernetes-int-or-string': true };
  }
  if (rest.type === 'integer') {
    // zod bounds every integer by what a double holds, which says nothing to a reader.
    if (rest.minimum === Number.MIN_SAFE_INTEGER) delete rest.minimum;
    if (rest.maximum === Number.MAX_SAFE_INTEGER) delete rest.maximum;
    return { ...rest, format: 'int64' };
  }
  if (items) return { ...rest, items: structural(items as JsonSchema) };
  if (properties) return { ...rest, properties: mapValues(properties, (field) => structural(field as JsonSchema)) };
  if (typeof additionalProperties !== 'object') return rest;
  return Object.keys(additionalProperties).length > 0
    ? { ...rest, additionalProperties: structural(additionalProperties) }
    : { ...rest, 'x-kubernetes-preserve-unknown-fields': true };
}

export function buildCrd({ kind, description, schema, columns = {}, categories }: CrdDefinition): Manifest {
  const [group, version] = kind.apiVersion.split('/');
  const own = structural(z.toJSONSchema(schema, { io: 'input' }));
  const common = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return {
    apiVersion: CRD.apiVersion,
    kind: CRD.kind,
    metadata: { name: `${kind.plural}.${group}` },
    spec: {
      group,
      scope: kind.namespaced ? 'Namespaced' : 'Cluster',
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        ...(categories && { categories }),
      },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          ...('status' in schema.shape && { subresources: { status: {} } }),
          additionalPrinterColumns: [
            ...Object.entries(columns).map(([name, jsonPath]) => ({ name, type: 'string', jsonPath })),
            { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
          ],
          schema: { openAPIV3Schema: { ...own, description, properties: { ...common, ...own.properties } } },
        },
      ],
    },
  };
}
