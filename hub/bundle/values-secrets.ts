import { BUNDLE_DEPLOYMENT, type BundleDeployment } from '../../api/bundle-deployment.js';
import { SECRET, secretData, type Secret } from '../../api/core.js';
import { SECRET_KEY, SECRET_TYPE } from '../../api/keys.js';
import { ownerReference } from '../../api/object.js';
import type { Informer } from '../../kube/informer.js';
import type { Desired } from '../../planning/revision.js';
import type { Hub } from '../hub.js';

const HASH_ANNOTATION = 'fairlead.dev/values-hash';

/** The Secrets, one beside each BundleDeployment that has Helm values. Only their metadata is cached. */
export class ValuesSecrets {
  readonly cache: Informer<Secret>;

  constructor(private readonly hub: Hub) {
    const type = SECRET_TYPE.deploymentOptions;
    this.cache = hub.watch(SECRET, {
      metadataOnly: true,
      pageSize: 2000,
      fieldSelector: `type=${type}`,
      accepts: (secret) => secret.type === type,
    });
  }

  /** One that Fleet wrote carries no hash, and is taken on trust. */
  isSound({ metadata, spec }: BundleDeployment): boolean {
    if (!spec?.valuesHash) return true;
    const secret = this.cache.get(metadata);
    return !!secret && (secret.metadata.annotations?.[HASH_ANNOTATION] ?? spec.valuesHash) === spec.valuesHash;
  }

  /** A Secret's type cannot change, so this fails, and harms nothing, if someone else's has the name. */
  async write(owner: BundleDeployment, { values, valuesHash }: Desired, signal: AbortSignal): Promise<void> {
    const { name, namespace } = owner.metadata;
    const known = this.cache.get(owner.metadata);
    const secret: Secret = {
      metadata: {
        name,
        namespace,
        annotations: { [HASH_ANNOTATION]: valuesHash },
        ownerReferences: [ownerReference(BUNDLE_DEPLOYMENT, owner)],
      },
      type: SECRET_TYPE.deploymentOptions,
      data: secretData({ [SECRET_KEY.liveValues]: values, [SECRET_KEY.stagedValues]: values }),
    };
    const { client } = this.hub;
    await (known ? client.replace(SECRET, secret, { signal }) : client.apply(SECRET, secret, { force: true, signal }));
  }

  async remove({ metadata }: BundleDeployment, signal: AbortSignal): Promise<void> {
    const uid = this.cache.get(metadata)?.metadata.uid;
    if (uid) await this.hub.client.delete(SECRET, metadata, { uid, signal });
  }
}
