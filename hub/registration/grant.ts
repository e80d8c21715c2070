import { AGENT_ANNOTATION } from '../../api/agent.js';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { SECRET, secretData } from '../../api/core.js';
import { ANNOTATION, LABEL, SECRET_TYPE } from '../../api/keys.js';
import { registrationNamespaceName } from '../../api/names.js';
import { keyOf, ownerReference } from '../../api/object.js';
import {
  CLUSTER_REGISTRATION,
  REGISTRATION_TOKEN,
  type ClusterRegistration,
  type RegistrationToken,
} from '../../api/registration.js';
import { annotate } from '../../kube/annotate.js';
import { ensureNamespace } from '../../kube/namespaces.js';
import { update, updateStatus } from '../../kube/update.js';
import { AGENT_ROLES, agentAccess, agentAccountName, collectionAccess, MANAGED } from '../../planning/agent/access.js';
import { manifestOf } from '../../planning/agent/rbac.js';
import { boundCluster, credentialNameOf } from '../../planning/agent/registration.js';
import { deliveryMode } from '../../planning/delivery-mode.js';
import type { Hub } from '../hub.js';
import { applyAllOnHub, applyOnHub, ensureAccount } from './accounts.js';
import { revokeAgents } from './revoke.js';

export interface Approved {
  readonly request: ClusterRegistration;
  readonly token: RegistrationToken;
  readonly cluster: Cluster;
  /** Where the Cluster's BundleDeployments live. */
  readonly namespace: string;
}

/** Gives a request its credential, which displaces any earlier one. `granted` is written last, so a crash repeats it all. */
export async function grantRequest(hub: Hub, { request, token, cluster, namespace }: Approved): Promise<void> {
  const { client, systemNamespace, signal } = hub;
  const { namespace: workspace = '', name: clusterName } = cluster.metadata;
  const home = registrationNamespaceName(systemNamespace);
  const credentialName = credentialNameOf(request);

  // From here on, a switch to direct delivery waits for the credential to be revoked.
  const marked = await annotate(
    client,
    CLUSTER,
    hub.clusters.get(cluster.metadata) ?? cluster,
    { [ANNOTATION.agentCredential]: 'issued' },
    signal,
  );
  if (
    marked?.metadata.uid !== cluster.metadata.uid ||
    !marked ||
    marked.metadata.deletionTimestamp ||
    deliveryMode(marked) !== 'Agent'
  )
    throw new Error(`Cluster ${keyOf(cluster.metadata)} changed during the registration`);
  if (boundCluster(token))
    await annotate(client, REGISTRATION_TOKEN, token, { [AGENT_ANNOTATION.spentOn]: credentialName }, signal);
  const ownerReferences = [ownerReference(CLUSTER, cluster)];
  const adopt = (current: ClusterRegistration) => ({ ...current, metadata: { ...current.metadata, ownerReferences } });
  const adopted = await update(client, CLUSTER_REGISTRATION, request, adopt, { signal });
  const owned =
    adopted && (await updateStatus(client, CLUSTER_REGISTRATION, adopted, () => ({ clusterName }), { signal }));
  if (!owned) return;

  const annotations = {
    [ANNOTATION.cluster]: clusterName,
    [ANNOTATION.clusterRegistration]: request.metadata.name,
    [ANNOTATION.clusterRegistrationNamespace]: workspace,
  };
  const account = { namespace, name: agentAccountName(request), labels: MANAGED, annotations };
  const bearer = await ensureAccount(hub, account);
  await applyAllOnHub(hub, [...AGENT_ROLES, ...agentAccess(request, cluster, account)]);
  await revokeAgents(hub, cluster.metadata, namespace, account.name);

  await ensureNamespace(client, home);
  const data = secretData({
    token: bearer,
    deploymentNamespace: namespace,
    clusterNamespace: workspace,
    clusterName,
    systemNamespace,
  });
  const metadata = { namespace: home, name: credentialName, labels: { ...MANAGED, [LABEL.cluster]: clusterName } };
  const credential = await applyOnHub(hub, manifestOf(SECRET, metadata, { type: SECRET_TYPE.agentCredential, data }));
  await applyAllOnHub(hub, collectionAccess(credential, token));
  await updateStatus(client, CLUSTER_REGISTRATION, owned, () => ({ clusterName, granted: true }), { signal });
  hub.log.info({ cluster: keyOf(cluster.metadata) }, 'agent registered');
}
