import { Client, Connection } from '@temporalio/client';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { BUNDLE } from '../../api/bundle.js';
import { CLUSTER } from '../../api/cluster.js';
import { CONFIG_MAP } from '../../api/core.js';
import { clusterNamespaceName } from '../../api/names.js';
import { eventually, type Sandbox } from './sandbox.js';

export const EVERY_CLUSTER = [{ clusterSelector: {} }];
export const labelled = (matchLabels) => [{ clusterSelector: { matchLabels } }];

export const configMapFile = (name: string, data: object) => ({
  name: `${name}.yaml`,
  content: JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data }),
});

export async function temporalClient(sandbox: Sandbox): Promise<Client> {
  const connection = await Connection.connect({ address: sandbox.temporal.address });
  sandbox.onStop(() => connection.close());
  return new Client({ connection });
}

/** One test's namespace on the hub. Its Bundles deploy into a namespace of the same name. */
export class Workspace {
  private constructor(
    readonly sandbox: Sandbox,
    readonly namespace: string,
  ) {}

  static async create(sandbox: Sandbox, namespace: string): Promise<Workspace> {
    await sandbox.addNamespace(namespace);
    return new Workspace(sandbox, namespace);
  }

  get client() {
    return this.sandbox.hub.client;
  }

  put(kind, name: string, body: object = {}, labels: object = {}): Promise<any> {
    return this.client.apply(
      kind,
      { metadata: { namespace: this.namespace, name, labels }, ...body },
      { fieldManager: 'test', force: true },
    );
  }

  get(kind, name: string): Promise<any> {
    return this.client.get(kind, { namespace: this.namespace, name });
  }

  patch(kind, name: string, patch: object, options = {}): Promise<any> {
    return this.client.patch(kind, { namespace: this.namespace, name }, patch, options);
  }

  delete(kind, name: string) {
    return this.client.delete(kind, { namespace: this.namespace, name });
  }

  /** A Bundle of one ConfigMap, named like the Bundle, that holds `version`. */
  bundle(name: string, version: string, spec: object = {}, labels: object = {}) {
    const resources = [configMapFile(name, { version })];
    return this.put(
      BUNDLE,
      name,
      { spec: { defaultNamespace: this.namespace, resources, targets: EVERY_CLUSTER, ...spec } },
      labels,
    );
  }

  /** Clusters that only an agent could reach. `report` plays that agent. */
  async agentClusters(names: string[], labels: object = {}) {
    await Promise.all(names.map((name) => this.put(CLUSTER, name, { spec: {} }, labels)));
    for (const name of names) await eventually(async () => !!(await this.get(CLUSTER, name)).status?.namespace);
  }

  deploymentRef(bundle: string, cluster: string) {
    return { namespace: clusterNamespaceName(this.namespace, cluster), name: bundle };
  }

  deployment(bundle: string, cluster: string): Promise<any> {
    return this.client.get(BUNDLE_DEPLOYMENT, this.deploymentRef(bundle, cluster));
  }

  deployments(bundle: string): Promise<any[]> {
    const labelSelector = `fleet.cattle.io/bundle-namespace=${this.namespace},fleet.cattle.io/bundle-name=${bundle}`;
    return this.client.list(BUNDLE_DEPLOYMENT, { labelSelector });
  }

  /** The clusters that have the Bundle, or those of them that are on this revision. */
  async clustersOf(bundle: string, revision?: string): Promise<string[]> {
    return (await this.deployments(bundle))
      .filter(({ metadata }) => !revision || metadata.annotations?.['fairlead.dev/revision'] === revision)
      .map(({ metadata }) => metadata.labels['fleet.cattle.io/cluster'])
      .sort();
  }

  untilOn(bundle: string, clusters: string[], revision?: string) {
    return eventually(async () => expect(await this.clustersOf(bundle, revision)).toEqual(clusters));
  }

  async report(bundle: string, cluster: string, ready = true, more: object = {}) {
    const { metadata, spec } = await eventually(async () => (await this.deployment(bundle, cluster)) ?? false);
    const status = { appliedDeploymentID: spec.deploymentID, ready, nonModified: true, conditions: [], ...more };
    await this.client.patch(BUNDLE_DEPLOYMENT, metadata, { status }, { subresource: 'status' });
  }

  /** Waits for the Bundle to be in a state on its latest spec, and returns its status. */
  untilState(name: string, state: string, message?: RegExp): Promise<any> {
    return eventually(async () => {
      const { metadata, status } = await this.get(BUNDLE, name);
      const progressing = status?.conditions?.find(({ type }) => type === 'Progressing');
      expect({ ...progressing, summary: status?.summary }).toMatchObject({
        reason: state,
        ...(message && { message: expect.stringMatching(message) }),
      });
      if (state !== 'Retrying' && state !== 'Deleting') expect(status.observedGeneration).toBe(metadata.generation);
      return status;
    });
  }

  /** What the ConfigMap of `bundle()` holds on a real cluster. */
  async versionOn(server, name: string): Promise<string | undefined> {
    return (await server.client.get(CONFIG_MAP, { namespace: this.namespace, name }))?.data.version;
  }

  cli(...args: string[]) {
    return this.sandbox.cli([...args, '-n', this.namespace]);
  }

  /** Runs a command that must succeed, and returns what it printed. */
  async run(...args: string[]): Promise<string> {
    const { exitCode, stdout, stderr } = await this.cli(...args);
    if (exitCode !== 0) throw new Error(`fairlead ${args.join(' ')} failed: ${stderr}`);
    return stdout;
  }

  workflowId(bundle: string) {
    return `bundle/${this.namespace}/${bundle}`;
  }
}
