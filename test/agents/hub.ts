import { join } from 'node:path';
import { readBootstrap } from '../../api/agent.js';
import { CONFIG_MAP, EVENT, NAMESPACE, SECRET, secretText, SERVICE_ACCOUNT } from '../../api/core.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { credentialSecretName, DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { defineKind, keyOf } from '../../api/object.js';
import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING } from '../../api/rbac.js';
import { CLUSTER_REGISTRATION, REGISTRATION_TOKEN } from '../../api/registration.js';
import { clientOf } from '../../sandbox/client.js';
import { startGitServer, type GitRepository } from '../../sandbox/git-server.js';
import { eventually, type Sandbox, type SandboxCluster } from '../support/sandbox.js';
import { configMapFile, EVERY_CLUSTER, type Workspace } from '../support/workspace.js';

export const DEPLOYMENT = defineKind<any>('apps/v1', 'Deployment', 'deployments');
export const CONFIG = { namespace: DEFAULT_SYSTEM_NAMESPACE, name: 'fleet-controller' };

export async function configure(sandbox: Sandbox, settings: object = {}) {
  const { url, ca, client } = sandbox.hub;
  const config = JSON.stringify({ apiServerURL: url, apiServerCA: btoa(ca), agentTLSMode: 'strict', ...settings });
  await sandbox.addNamespace(CONFIG.namespace);
  await client.apply(CONFIG_MAP, { metadata: CONFIG, data: { config } }, { fieldManager: 'test', force: true });
}

const DEPLOYED_KINDS = [
  ...[CONFIG_MAP, SECRET, NAMESPACE, SERVICE_ACCOUNT, CLUSTER_ROLE, CLUSTER_ROLE_BINDING, DEPLOYMENT],
  defineKind('v1', 'Service', 'services'),
  defineKind('apps/v1', 'StatefulSet', 'statefulsets'),
  defineKind('apps/v1', 'DaemonSet', 'daemonsets'),
  defineKind('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies'),
];

/** The UID and resourceVersion of each object of the kinds that these tests deploy, Helm's records included. */
export async function versionsOn({ client }: SandboxCluster) {
  const versions: Record<string, { uid: string; resourceVersion: string }> = {};
  for (const kind of DEPLOYED_KINDS) {
    for (const { metadata } of await client.list(kind, { metadataOnly: true }))
      versions[`${kind.kind} ${keyOf(metadata)}`] = { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
  }
  return versions;
}

export async function newRepository(sandbox: Sandbox) {
  const server = await startGitServer(join(sandbox.folder, 'git'));
  sandbox.onStop(() => server.stop());
  return server.create('repo');
}

/** The GitRepo `repo` on the folder `app`, with the status that Fleet gives one that it has built. */
export async function gitRepoOfFleet(workspace: Workspace, repository: GitRepository, configMap: string) {
  const commit = await repository.commit({
    'app/fleet.yaml': 'defaultNamespace: shop\n',
    'app/map.yaml': configMapFile(configMap, { version: '1' }).content,
  });
  await workspace.put(GIT_REPO, 'repo', {
    spec: { repo: repository.url, branch: 'main', paths: ['app'], targets: EVERY_CLUSTER, pollingInterval: '1s' },
  });
  const status = { commit, gitJobStatus: 'Current', observedGeneration: 1 };
  await workspace.patch(GIT_REPO, 'repo', { status }, { subresource: 'status' });
  return commit;
}

export function bearing(sandbox: Sandbox, token: string) {
  const client = clientOf({ ...sandbox.hub, token });
  sandbox.onStop(() => client.close());
  return client;
}

export const codeOf = (request: Promise<unknown>) =>
  request.then(
    () => 200,
    (error) => error.code,
  );

export async function tokenValues(workspace: Workspace, name: string) {
  return readBootstrap(await eventually(async () => (await workspace.get(SECRET, name)) ?? false));
}

export async function newToken(workspace: Workspace, name: string, spec: object = {}) {
  await workspace.put(REGISTRATION_TOKEN, name, { spec });
  return tokenValues(workspace, name);
}

/** Plays an agent's half of the protocol, with the token's own rights. */
export async function ask(workspace: Workspace, values, spec: object, tokenName = values.tokenName) {
  const client = bearing(workspace.sandbox, values.token);
  const full: any = { clientRandom: crypto.randomUUID(), ...spec };
  const metadata: any = {
    namespace: workspace.namespace,
    generateName: 'request-',
    labels: { 'fleet.cattle.io/registration-token': tokenName },
  };
  const request = await eventually(() => client.create(CLUSTER_REGISTRATION, { metadata, spec: full }));
  const ref = {
    namespace: values.systemRegistrationNamespace,
    name: credentialSecretName(full.clientID, full.clientRandom),
  };
  return {
    name: request.metadata.name,
    ref,
    async granted() {
      const secret = await eventually(async () => (await client.get(SECRET, ref)) ?? false);
      const [token, namespace, cluster] = ['token', 'deploymentNamespace', 'clusterName'].map((key) =>
        secretText(secret as any, key),
      );
      return { client: bearing(workspace.sandbox, token), namespace, cluster };
    },
    async refused(): Promise<string> {
      const fieldSelector = `involvedObject.uid=${request.metadata.uid}`;
      await eventually(async () => !(await workspace.get(CLUSTER_REGISTRATION, request.metadata.name)));
      expect(await workspace.client.get(SECRET, ref)).toBeUndefined();
      return (await workspace.client.list(EVENT, { namespace: workspace.namespace, fieldSelector }))[0]
        .message as string;
    },
  };
}
