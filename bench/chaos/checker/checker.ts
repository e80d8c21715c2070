import { gunzipSync } from 'node:zlib';
import type { BundleDeployment } from '../../../api/bundle-deployment.js';
import type { Bundle, BundleResource } from '../../../api/bundle.js';
import type { KubeObject } from '../../../api/object.js';
import { APP_NAMESPACE, APPS, CLUSTERS, SECRET_PREFIX, WORKSPACE } from '../apps.js';
import type { Change } from '../history.js';
import { checkObject, checkQueueDeletion } from './cluster-rules.js';
import { checkDeployment } from './hub-rules.js';
import { Ledger, revisionOf } from './ledger.js';

const WISHES = ['bundles', 'clusters', 'schedules', 'clusterpolicies'];
const APP_KINDS = ['configmaps', 'secrets', 'deployments'];
const QUEUES = ['clusterqueues', 'localqueues'];

const parse = <T>(value: string | undefined) => (value === undefined ? undefined : (JSON.parse(value) as T));

/** Judges a fleet by the history of its writes alone. It runs none of Fairlead's code, and is told nothing of the edits. */
export class Checker extends Ledger {
  /** Texts that may be nowhere but in Secrets, and in the Bundles that ask for those. */
  readonly secrets = [SECRET_PREFIX, btoa(SECRET_PREFIX)];

  observe(change: Change): void {
    const { server, resource, path, value } = change;
    const isBundle = server === 'hub' && resource === 'bundles';
    const shown = isBundle ? JSON.stringify({ ...parse<Bundle>(value), spec: undefined }) : value;
    if (resource !== 'secrets') this.scan(`${resource}/${path} on ${server}`, shown ?? '');
    if (server === 'hub') this.observeHub(change);
    else this.observeCluster(change);
  }

  scan(where: string, text: string | Buffer): void {
    const at = Math.max(...this.secrets.map((secret) => text.indexOf(secret)));
    if (at < 0) return;
    const lead =
      typeof text === 'string' ? text.slice(Math.max(0, at - 120), at) : text.toString('latin1', at - 120, at);
    this.fail('secret', `${where} shows a secret, after ${JSON.stringify(lead)}`);
  }

  private observeHub(change: Change): void {
    const { resource, path, value } = change;
    const [namespace = '', name = ''] = path.split('/');
    if (resource === 'contents' && value) {
      const files = gunzipSync(Buffer.from(parse<{ content: string }>(value)?.content ?? '', 'base64')).toString();
      if (!this.revisions.has(path))
        this.revisions.set(path, revisionOf(parse<{ resources: BundleResource[] }>(files)?.resources));
    } else if (resource === 'bundledeployments' && APPS.some((app) => app.name === name)) {
      const cluster = CLUSTERS.find((each) => namespace.startsWith(`cluster-${WORKSPACE}-${each}-`)) ?? namespace;
      checkDeployment(this, this.placement(name, cluster), parse<BundleDeployment>(value), change);
    } else if (WISHES.includes(resource) && namespace === WORKSPACE && !name.startsWith('fleet-agent-')) {
      const object = parse<KubeObject>(value);
      this.wishes.record(`${resource}/${name}`, object, change);
      if (resource === 'bundles' && object) this.noteBundle(object, change);
      if (resource === 'clusters' && !this.wishes.now.cluster(name)) this.noteClusterGone(name);
    }
  }

  private noteBundle({ spec, status }: Bundle, change: Change): void {
    const { number } = revisionOf(spec?.resources);
    if (!this.edits.has(number)) this.edits.set(number, change);
    for (const { kind, partition, rollout } of status?.approvals ?? []) {
      if (kind === 'Partition' && rollout === status?.rollout?.number)
        this.approvals.add(`${this.revisionNamed(status.rollout.content)?.number}/${partition}`);
    }
  }

  private noteClusterGone(cluster: string): void {
    this.deletedClusters.add(cluster);
    for (const { name } of APPS) this.placement(name, cluster).abandoned = true;
  }

  private observeCluster(change: Change): void {
    const { server, resource, path, value } = change;
    const name = path.replace(`${APP_NAMESPACE}/`, '');
    const key = `${resource}/${name}`;
    if (APP_KINDS.includes(resource) && name !== path) {
      if (!name.startsWith('sh.helm.')) checkObject(this, key, change);
    } else if (QUEUES.includes(resource)) {
      if (value === undefined) checkQueueDeletion(this, name, change);
    } else if (resource !== 'resourceflavors') return;
    if (value === undefined) this.objectsOn(server).delete(key);
    else this.objectsOn(server).set(key, value);
  }
}
