import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ApiServer } from './api-server.js';
import { kubeconfigText } from './kubeconfig.js';
import { TetheredProcess } from './process.js';
import { startServer, type Server } from './server.js';

/**
 * Namespace deletion, garbage collection, default ServiceAccounts and token Secrets. The garbage collector looks for new
 * kinds only every 30 s, so install CRDs first.
 */
export async function startControllerManager(api: ApiServer): Promise<Server> {
  const kubeconfig = join(api.folder, 'controller-manager.kubeconfig');
  await writeFile(kubeconfig, kubeconfigText({ ...api, token: api.componentTokens.controllerManager }));
  const args = [
    `--kubeconfig=${kubeconfig}`,
    '--controllers=namespace,garbagecollector,serviceaccount,serviceaccount-token',
    `--service-account-private-key-file=${api.serviceAccountKeyPath}`,
    `--root-ca-file=${api.caPath}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=500',
    '--kube-api-burst=1000',
  ];
  const hasStarted = async () => Boolean(await api.read('/api/v1/namespaces/default/serviceaccounts/default'));
  return startServer(
    () => new TetheredProcess('kube-controller-manager', args),
    (child) => child.until(hasStarted),
  );
}
