import * as z from 'zod';
import { DURATION_HINT, DURATION_PATTERN } from './duration.js';

// The building blocks of the kinds' schemas. Nothing is nullable, so the API server drops nulls before we see them.

/** An object whose fields are all optional, as nearly all of Fleet's are. */
export const optionalFields = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape).partial();

export const text = z.string();
export const flag = z.boolean();
export const integer = z.int();
export const texts = z.array(text);
export const textMap = z.record(text, text);
export const freeForm = z.record(text, z.unknown());
export const intOrString = z.union([integer, text]);
export const bytes = text.meta({ format: 'byte' });
export const time = text.meta({ format: 'date-time' });
export const duration = text.max(32).regex(DURATION_PATTERN, `not a duration: ${DURATION_HINT}`);

export const conditions = z
  .array(
    z.object({
      type: text,
      status: text,
      ...optionalFields({
        reason: text,
        message: text,
        lastUpdateTime: text,
        lastTransitionTime: text,
        observedGeneration: integer,
      }).shape,
    }),
  )
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] });

export const labelSelectorSchema = optionalFields({
  matchLabels: textMap,
  matchExpressions: z.array(
    z.object({
      key: text,
      operator: text.describe('In, NotIn, Exists or DoesNotExist.'),
      values: texts.optional(),
    }),
  ),
}).meta({ 'x-kubernetes-map-type': 'atomic' });
export type LabelSelector = z.infer<typeof labelSelectorSchema>;

/** Picks clusters. Every criterion that is set must hold, and with none set nothing is picked. */
export const clusterCriteriaSchema = optionalFields({
  name: text.describe('Names this entry. It picks nothing.'),
  clusterName: text.describe("A Cluster's name or Rancher display name."),
  clusterSelector: labelSelectorSchema.describe('Labels of the Cluster. An empty selector matches all.'),
  clusterGroup: text.describe('A ClusterGroup that holds the Cluster.'),
  clusterGroupSelector: labelSelectorSchema.describe('Labels of a ClusterGroup that holds the Cluster.'),
});
export type ClusterCriteria = z.infer<typeof clusterCriteriaSchema>;
