import type { Manifest } from '../api/object.js';
import { parseDocuments } from '../api/yaml.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';

/** Does what `kubectl apply --server-side -f -` would. */
export async function applyYaml(client: KubeClient, text: string): Promise<void> {
  const discovery = new Discovery(client);
  for (const { value } of parseDocuments(text, 'the manifest')) {
    const object = value as Manifest;
    const kind = await discovery.find(object.apiVersion, object.kind);
    if (!kind) throw new Error(`the cluster does not serve ${object.kind}`);
    await client.apply(kind, object, { fieldManager: 'kubectl' });
  }
}
