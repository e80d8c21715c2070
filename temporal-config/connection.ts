import { existsSync, readFileSync } from 'node:fs';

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

const TLS_FILES = ['SERVER_CA_CERT', 'CLIENT_CERT', 'CLIENT_KEY'].map((part) => `TEMPORAL_TLS_${part}_PATH`);
const TLS_FILE_CHECK_MS = 5000;

function readFileOf(variable: string, env: NodeJS.ProcessEnv): Buffer | undefined {
  const path = env[variable];
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new Error(`cannot read the file that ${variable} names: ${(error as Error).message}`);
  }
}

/** Where Temporal is, from the same variables that the `temporal` command reads. */
export function temporalTarget(env: NodeJS.ProcessEnv = process.env): TemporalTarget {
  const [ca, crt, key] = TLS_FILES.map((variable) => readFileOf(variable, env));
  if (!crt !== !key)
    throw new Error('set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither');
  // A Secret that was made from a file usually ends in a newline, which no header may hold.
  const apiKey = env.TEMPORAL_API_KEY?.trim() || undefined;
  const serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  const secure =
    /^(true|1)$/i.test(env.TEMPORAL_TLS ?? '') || (apiKey ?? ca ?? crt ?? serverNameOverride) !== undefined;
  return {
    address: env.TEMPORAL_ADDRESS || undefined,
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    apiKey,
    tls: secure
      ? { serverNameOverride, serverRootCACertificate: ca, clientCertPair: crt && key && { crt, key } }
      : undefined,
  };
}

/** Calls back once, when a certificate or key no longer holds what it holds now. */
export function onTlsFileChange(changed: (path: string) => void, env: NodeJS.ProcessEnv = process.env): void {
  const files = TLS_FILES.flatMap((variable) => {
    const content = readFileOf(variable, env);
    return content ? { path: env[variable] ?? '', content } : [];
  });
  if (files.length === 0) return;
  const timer = setInterval(() => {
    const renewed = files.find(({ path, content }) => existsSync(path) && !readFileSync(path).equals(content));
    if (!renewed) return;
    clearInterval(timer);
    changed(renewed.path);
  }, TLS_FILE_CHECK_MS).unref();
}
