import type { Command } from 'commander';
import type { KubeClient } from '../kube/client.js';

export interface KubeFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
}

/** `--kubeconfig` and `--context`, as kubectl has them. */
export function withConnectionFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use, in place of $KUBECONFIG or ~/.kube/config')
    .option('--context <name>', 'the kubeconfig context to use');
}

export function withKubeFlags(command: Command): Command {
  const help = "the workspace (default: $NAMESPACE, else the context's namespace, else fleet-local)";
  return withConnectionFlags(command).option('-n, --namespace <name>', help);
}

export function workspaceOf(flags: KubeFlags, client?: KubeClient): string {
  return flags.namespace || process.env.NAMESPACE || client?.connection.namespace || 'fleet-local';
}

/** Runs `work` against the chosen cluster, then closes the connections. */
export async function connected<T>(
  flags: KubeFlags,
  work: (client: KubeClient, namespace: string) => Promise<T>,
): Promise<T> {
  const [{ KubeClient }, { loadKubeconfig }] = await Promise.all([
    import('../kube/client.js'),
    import('../kube/kubeconfig.js'),
  ]);
  const client = new KubeClient(await loadKubeconfig(flags));
  try {
    return await work(client, workspaceOf(flags, client));
  } finally {
    await client.close();
  }
}
