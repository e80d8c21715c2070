import { sha256 } from '../../api/digest.js';

/** How helm reaches one cluster. */
export interface HelmAccess {
  /** The text of a kubeconfig. */
  readonly kubeconfig: string;
  /** The user to act as. */
  readonly impersonate?: string;
  readonly signal?: AbortSignal;
}

/** What Fleet allows each hook when the bundle sets no timeout. */
const DEFAULT_TIMEOUT_SECONDS = 30;
/** Helm's timeout holds for each hook and each wait, and a rollback has its own, so a run may take several. */
const TIMEOUTS_PER_RUN = 10;

/** The flags, files and limits that every run against a cluster has. */
export function againstCluster({ kubeconfig, impersonate, signal }: HelmAccess, timeoutSeconds = 0) {
  const seconds = timeoutSeconds > 0 ? timeoutSeconds : DEFAULT_TIMEOUT_SECONDS;
  return {
    // Helm would otherwise hold itself to five requests a second. The API server has its own flow control.
    flags: [
      '--kubeconfig=kubeconfig',
      '--qps=-1',
      `--timeout=${seconds}s`,
      ...(impersonate ? [`--kube-as-user=${impersonate}`] : []),
    ],
    files: { kubeconfig },
    remote: sha256(kubeconfig),
    timeoutMs: Math.min(2 ** 31 - 1, 60_000 + TIMEOUTS_PER_RUN * seconds * 1000),
    signal,
  };
}
