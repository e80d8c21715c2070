import { md5, sha1, sha256 } from './digest.js';

export const DEFAULT_SYSTEM_NAMESPACE = 'cattle-fleet-system';

/** Fleet's agent takes any BundleDeployment whose name starts with this for its own deployment. */
export const AGENT_BUNDLE_PREFIX = 'fleet-agent';

export const MAX_LABEL_LENGTH = 63;
export const MAX_RELEASE_NAME_LENGTH = 53;

export function keyHash(text: string): string {
  return sha256(Buffer.from(text).subarray(0, 100)).slice(0, 12);
}

/** Joins with dashes. A result too long for a label is cut, and ends in a hash of the whole so that it stays distinct. */
export function concatName(...parts: string[]): string {
  const whole = parts.join('-');
  if (whole.length <= MAX_LABEL_LENGTH) return whole;
  const kept = /[a-z0-9]/.test(whole.charAt(56)) ? 57 : 56;
  return `${whole.slice(0, kept)}-${sha256(whole)}`.slice(0, MAX_LABEL_LENGTH);
}

/** The hub namespace that holds one Cluster's BundleDeployments. */
export function clusterNamespaceName(workspace: string, cluster: string): string {
  return concatName('cluster', workspace, cluster, keyHash(`${workspace}::${cluster}`));
}

export function registrationNamespaceName(systemNamespace: string): string {
  return systemNamespace.includes('-system')
    ? systemNamespace.replaceAll('-system', '-clusters-system')
    : `${systemNamespace}-clusters-system`;
}

export function selfRegisteredClusterName(clientID: string): string {
  return `cluster-${keyHash(clientID)}`;
}

export function credentialSecretName(clientID: string, clientRandom: string): string {
  return `c-${sha256(clientID + clientRandom)}`.slice(0, MAX_LABEL_LENGTH);
}

export function agentBundleName(cluster: string): string {
  return concatName(AGENT_BUNDLE_PREFIX, cluster);
}

/** Turns any text, such as `repo/path`, into a name that suits both a Bundle and a Helm release. */
export function safeReleaseName(text: string): string {
  const flat = text.replaceAll('/', '-');
  const distinct = /[^a-z0-9-]/.test(flat) ? `${flat}-${md5(flat).slice(0, 8)}` : flat;
  const name = distinct
    .toLowerCase()
    .match(/[a-z0-9]+/g)
    ?.join('-');
  if (!name) return md5(text).slice(0, 24);
  if (name.length <= MAX_RELEASE_NAME_LENGTH) return name;
  return `${name.slice(0, 47).replace(/-$/, '')}-${md5(name).slice(0, 5)}`;
}

/**
 * The ID and hash that mark the objects of one BundleDeployment on its cluster. `scope` is the Cluster's
 * `spec.agentNamespace`. The prefix is a fixed word, not a namespace; Fleet leaves it empty when rendering offline.
 */
export function objectSet(deploymentName: string, scope = '', prefix = 'default'): { id: string; hash: string } {
  const id = scope ? concatName(prefix, deploymentName, scope) : concatName(prefix, deploymentName);
  return { id, hash: sha1(id) };
}

/** Where a downloaded chart sits among a Bundle's resources. */
export function chartFolder(helm: { chart?: string; repo?: string; version?: string }): string {
  return `.chart/${sha256([helm.chart, helm.repo, helm.version].join(':'))}`;
}
