import { rootCertificates } from 'node:tls';

/** How to reach a git remote, a chart repository or a registry. */
export interface Credentials {
  readonly username?: string;
  readonly password?: string;
  readonly sshPrivateKey?: string;
  readonly knownHosts?: string;
  /** PEM, trusted beside the public authorities. */
  readonly caBundle?: string;
  readonly insecureSkipVerify?: boolean;
  /** Talk to an OCI registry without TLS. */
  readonly basicHTTP?: boolean;
}

/** What may be shown to any server: trust settings, and nothing that proves who we are. */
export function anonymous({ username, password, sshPrivateKey, ...trust }: Credentials): Credentials {
  return trust;
}

/** A Secret made from a file usually ends in a line break that is no part of the value. */
export function login({
  username = '',
  password = '',
}: Credentials): { username: string; password: string } | undefined {
  const line = (text: string) => text.replace(/\r?\n$/, '');
  return username || password ? { username: line(username), password: line(password) } : undefined;
}

export function trustedAuthorities(caBundle: string): string {
  return [...rootCertificates, caBundle].join('\n');
}
