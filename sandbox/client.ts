import { KubeClient } from '../kube/client.js';
import type { TransportOptions } from '../kube/transport.js';
import { kubeconfigText, type Credentials } from './kubeconfig.js';

export function clientOf(credentials: Credentials, options?: TransportOptions): KubeClient {
  const { url, ca, token } = credentials;
  const connection = {
    server: url,
    credentials: () => Promise.resolve({ ca, headers: { authorization: `Bearer ${token}` } }),
    kubeconfig: () => kubeconfigText(credentials),
  };
  return new KubeClient(connection, options);
}
