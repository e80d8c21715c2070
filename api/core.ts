import { defineKind, type KubeObject } from './object.js';

export interface Secret extends KubeObject {
  type?: string;
  immutable?: boolean;
  /** Base64, as the API server holds it. */
  data?: Record<string, string>;
  stringData?: Record<string, string>;
}

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

export interface Lease extends KubeObject {
  spec?: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    acquireTime?: string;
    renewTime?: string;
    leaseTransitions?: number;
  };
}

export const SECRET = defineKind<Secret>('v1', 'Secret', 'secrets');
export const CONFIG_MAP = defineKind<ConfigMap>('v1', 'ConfigMap', 'configmaps');
export const NAMESPACE = defineKind<KubeObject>('v1', 'Namespace', 'namespaces', 'Cluster');
export const SERVICE_ACCOUNT = defineKind('v1', 'ServiceAccount', 'serviceaccounts');
export const EVENT = defineKind('v1', 'Event', 'events');
export const LEASE = defineKind<Lease>('coordination.k8s.io/v1', 'Lease', 'leases');
export const CRD = defineKind(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
  'Cluster',
);

export function secretText(secret: Secret, key: string): string | undefined {
  const encoded = secret.data?.[key];
  return encoded === undefined ? undefined : Buffer.from(encoded, 'base64').toString();
}

export function secretData(texts: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, Buffer.from(text).toString('base64')]));
}
