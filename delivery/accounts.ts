import { SERVICE_ACCOUNT } from '../api/core.js';
import { keyOf, type ObjectRef } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { Recent } from './recent.js';

/** Whose rights a deployment is made with. */
export interface Actor {
  readonly client: KubeClient;
  /** Undefined for the connection's own. */
  readonly user?: string;
}

const DEFAULT_ACCOUNT = 'fleet-default';

export class Accounts {
  private readonly recent = new Recent<boolean>();

  constructor(private readonly client: KubeClient) {}

  /** The named account, else `fleet-default` where that exists, else the connection's own rights. */
  async actor(namespace: string, account: string | undefined): Promise<Actor> {
    if (!namespace && !account) return { client: this.client };
    const name = account || DEFAULT_ACCOUNT;
    const exists = await this.exists({ namespace, name }).catch((error: unknown) => {
      // A credential that may not even look is already a narrow one.
      if (hasCode(error, 403)) return Boolean(account);
      throw error;
    });
    if (exists) return this.as(namespace, name);
    if (!account) return { client: this.client };
    throw new Error(
      `ServiceAccount ${namespace}/${name} does not exist on the cluster; create it or change serviceAccount`,
    );
  }

  /** Rights are bound to an account's name, so removal can go ahead after the account itself is deleted. */
  as(namespace: string, account: string): Actor {
    const user = `system:serviceaccount:${namespace}:${account}`;
    return { client: this.client.impersonating(user), user };
  }

  private exists(account: ObjectRef): Promise<boolean> {
    return this.recent.get(keyOf(account), () =>
      this.client.get(SERVICE_ACCOUNT, account, { metadataOnly: true }).then(Boolean),
    );
  }
}
