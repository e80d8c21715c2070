import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export interface Write {
  readonly verb: string;
  /** With its subresource, as in `bundles/status`. */
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly user: string;
  readonly userAgent?: string;
  readonly code: number;
}

interface AuditEvent {
  verb: string;
  requestURI: string;
  userAgent?: string;
  user: { username: string };
  objectRef?: { resource: string; subresource?: string; namespace?: string; name?: string };
  responseStatus: { code: number };
}

/** The users that play a cluster's own components. */
export const CONTROLLER_MANAGER_USER = 'sandbox-controller-manager';
export const NODES_USER = 'sandbox-nodes';

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', users: ['system:apiserver', CONTROLLER_MANAGER_USER, NODES_USER] },
    { level: 'None', resources: [{ group: 'coordination.k8s.io' }, { group: 'authorization.k8s.io' }] },
    { level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
  ],
};

/** Returns the flags that make an API server log its clients' writes in `folder`. */
export async function auditFlags(folder: string): Promise<string[]> {
  const policy = join(folder, 'audit-policy.json');
  await writeFile(policy, JSON.stringify(POLICY));
  return [`--audit-policy-file=${policy}`, `--audit-log-path=${join(folder, 'audit.log')}`];
}

export async function readWrites(folder: string): Promise<Write[]> {
  // The last piece is empty, or a line still being written.
  const lines = (await readFile(join(folder, 'audit.log'), 'utf8')).split('\n').slice(0, -1);
  return lines
    .map((line) => JSON.parse(line) as AuditEvent)
    .filter(({ requestURI }) => !/[?&]dryRun=/.test(requestURI))
    .map(({ verb, objectRef, user, userAgent, responseStatus }) => ({
      verb,
      resource: [objectRef?.resource, objectRef?.subresource].filter(Boolean).join('/'),
      namespace: objectRef?.namespace,
      name: objectRef?.name,
      user: user.username,
      userAgent,
      code: responseStatus.code,
    }));
}
