import { readFileSync } from 'node:fs';

export interface TemporalTarget {
  /** Undefined asks for the embedded server. */
  readonly address?: string;
  readonly namespace: string;
  readonly apiKey?: string;
  readonly tls?: {
    readonly serverNameOverride?: string;
    readonly serverRootCACertificate?: Buffer;
    readonly clientCertPair?: { readonly crt: Buffer; readonly key: Buffer };
  };
}

/** Where Temporal is, from the same variables that the `temporal` command reads. */
export function temporalTarget(env: NodeJS.ProcessEnv = process.env): TemporalTarget {
  const read = (variable: string) => {
    const path = env[variable];
    return path ? readFileSync(path) : undefined;
  };
  const [ca, crt, key] = ['SERVER_CA_CERT', 'CLIENT_CERT', 'CLIENT_KEY'].map((part) =>
    read(`TEMPORAL_TLS_${part}_PATH`),
  );
  if (!crt !== !key)
    throw new Error('set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither');
  const apiKey = env.TEMPORAL_API_KEY || undefined;
  const serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  const secure = env.TEMPORAL_TLS === 'true' || (apiKey ?? ca ?? crt ?? serverNameOverride) !== undefined;
  return {
    address: env.TEMPORAL_ADDRESS || undefined,
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    apiKey,
    tls: secure
      ? { serverNameOverride, serverRootCACertificate: ca, clientCertPair: crt && key && { crt, key } }
      : undefined,
  };
}
