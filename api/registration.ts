import type { z } from 'zod';
import { duration, flag, optionalFields, text, textMap, time } from './fields.js';
import { FLEET_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

export const clusterRegistrationSchema = optionalFields({
  spec: optionalFields({
    clientID: text.describe("Identifies the agent's cluster."),
    clientRandom: text.describe('Known to the agent alone. It goes into the name of the credential Secret.'),
    clusterLabels: textMap.describe('Labels for the Cluster, if this request creates one.'),
  }),
  status: optionalFields({ clusterName: text, granted: flag }),
});
export type ClusterRegistration = KubeObject & z.infer<typeof clusterRegistrationSchema>;

export const CLUSTER_REGISTRATION = defineKind<ClusterRegistration>(
  FLEET_API_VERSION,
  'ClusterRegistration',
  'clusterregistrations',
);

export const registrationTokenSchema = optionalFields({
  spec: optionalFields({ ttl: duration.describe('How long the token lasts.') }),
  status: optionalFields({ secretName: text.describe('The Secret with the values for an agent.'), expires: time }),
});
export type RegistrationToken = KubeObject & z.infer<typeof registrationTokenSchema>;

export const REGISTRATION_TOKEN = defineKind<RegistrationToken>(
  FLEET_API_VERSION,
  'ClusterRegistrationToken',
  'clusterregistrationtokens',
);
