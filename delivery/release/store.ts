import { EventEmitter } from 'node:events';
import { SECRET, type Secret } from '../../api/core.js';
import { LABEL } from '../../api/keys.js';
import { keyOf, type Labels, type ObjectMeta } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import type { Informer, InformerOptions } from '../../kube/informer.js';
import type { ObjectId, ReleaseRef } from '../objects/identity.js';
import { Watches } from '../watches.js';
import { parseManifest, type ReleaseManifest } from './manifest.js';
import { CLUSTER_LABEL, MARK } from './marks.js';
import { decodeRelease, encodeRelease, recordName, unreadable, type ReleaseRecord } from './record.js';

/** What the labels of a record's Secret say. */
export interface Revision extends ReleaseRef {
  readonly version: number;
  readonly status: string;
  readonly secret: ObjectMeta;
}

/** A revision whose record has been read. */
export interface Release extends Revision {
  readonly description: string;
  readonly firstDeployed?: string;
  readonly marks: Labels;
  readonly manifest: ReleaseManifest;
  readonly leftovers: readonly ObjectId[];
  readonly copies: readonly (ObjectId & { readonly stale?: boolean })[];
  readonly hasDeleteHooks: boolean;
  /** Held only for records that we built, whose bulk is shared between clusters. */
  readonly record?: ReleaseRecord;
}

export interface Writer {
  readonly actor: { readonly client: KubeClient };
  readonly signal: AbortSignal;
}

/** The `cluster` of records that Fleet or a person wrote. */
export const UNLABELLED = '-';

type Index = Record<'release' | 'deployment' | 'cluster', (value: string) => Secret[]>;

function revisionOf({ metadata: secret }: Secret): Revision {
  const { name = '', version, status = '' } = secret.labels ?? {};
  return { namespace: secret.namespace ?? '', name, version: Number(version), status, secret };
}

/** The Helm releases of one cluster. It watches the labels of their Secrets, and opens a record only when asked. */
export class Releases {
  private readonly watches: Watches<Secret>;
  private readonly indexes = new WeakMap<Informer<Secret>, Index>();
  private readonly opened = new Map<string, Release>();
  private readonly losses = new EventEmitter().setMaxListeners(0);
  /** How many records each namespace holds. */
  private readonly inhabited = new Map<string, number>();
  /** The UIDs of Secrets known to be gone, until the watch says so too. */
  private readonly gone = new Set<string | undefined>();

  constructor(
    private readonly client: KubeClient,
    options: InformerOptions<Secret>,
  ) {
    this.watches = new Watches(client, { ...options, labelSelector: 'owner=helm', metadataOnly: true }, (informer) => {
      const by = (valueOf: (metadata: ObjectMeta, labels: Labels) => string | undefined) =>
        informer.index(({ metadata }) => valueOf(metadata, metadata.labels ?? {}));
      this.indexes.set(informer, {
        release: by(({ namespace }, { name }) => `${namespace}/${name}`),
        deployment: by((_, labels) => `${labels[CLUSTER_LABEL]}/${labels[LABEL.bundleName]}`),
        cluster: by((_, labels) => labels[CLUSTER_LABEL] ?? UNLABELLED),
      });
      informer.onChange((next, previous) => {
        const namespace = (next ?? previous)?.metadata.namespace ?? '';
        const count = (this.inhabited.get(namespace) ?? 0) + Number(!previous) - Number(!next);
        if (count > 0) this.inhabited.set(namespace, count);
        else this.inhabited.delete(namespace);
        if (!previous || next) return;
        this.gone.delete(previous.metadata.uid);
        this.opened.delete(keyOf(previous.metadata));
        this.losses.emit(keyOf(previous.metadata));
      });
    });
  }

  /** Oldest first. With `live`, the server is asked as well as the cache. */
  async history(release: ReleaseRef, live?: { readonly signal: AbortSignal }): Promise<Revision[]> {
    const informer = await this.watches.open(SECRET, release.namespace);
    if (live) {
      const scope = { namespace: release.namespace, labelSelector: `owner=helm,name=${release.name}`, ...live };
      await informer.refreshList(scope, this.indexes.get(informer)?.release(keyOf(release)) ?? []);
    }
    return this.find('release', keyOf(release)).sort((a, b) => a.version - b.version);
  }

  /** Watches the releases of every namespace, and throws if the credential may not. */
  async watchAll(): Promise<void> {
    await this.watches.open(SECRET, undefined);
  }

  /** From the watches that are open. A `deployment` is a Cluster's identity, a slash and a BundleDeployment's name. */
  find(by: keyof Index, value: string): Revision[] {
    const secrets = this.watches.all().flatMap((informer) => this.indexes.get(informer)?.[by](value) ?? []);
    return secrets.filter(({ metadata }) => !this.gone.has(metadata.uid)).map(revisionOf);
  }

  /** Tells `listener` if the record is deleted. Returns how to stop. */
  onLoss({ secret }: Revision, listener: () => void): () => void {
    this.losses.on(keyOf(secret), listener);
    return () => this.losses.off(keyOf(secret), listener);
  }

  hasAnyIn(namespace: string): boolean {
    return this.inhabited.has(namespace);
  }

  /** Undefined only when the server says that there is no such record. */
  async read(release: ReleaseRef, version: number, signal: AbortSignal): Promise<Release | undefined> {
    const ref = { namespace: release.namespace, name: recordName(release, version) };
    const current = (await this.watches.open(SECRET, ref.namespace)).get(ref)?.metadata.resourceVersion;
    const known = this.opened.get(keyOf(ref));
    if (known && known.secret.resourceVersion === current) return known;
    const secret = await this.client.get(SECRET, ref, { signal });
    return secret && this.remember(secret, decodeRelease(secret));
  }

  /** Throws 409 if the revision exists, which means that the cache was behind. */
  async create(writer: Writer, record: ReleaseRecord, manifest: ReleaseManifest, labels: Labels): Promise<Release> {
    const options = { fieldManager: 'helm', metadataOnly: true, signal: writer.signal };
    const written = await writer.actor.client.create(SECRET, encodeRelease(record, labels), options);
    return this.remember(written, record, manifest);
  }

  async rewrite(
    { actor, signal }: Writer,
    revision: Revision,
    edit: (record: ReleaseRecord) => ReleaseRecord,
  ): Promise<Release | undefined> {
    const known = this.opened.get(keyOf(revision.secret));
    const held = known?.secret.resourceVersion === revision.secret.resourceVersion ? known?.record : undefined;
    const old = held ? { metadata: revision.secret } : await this.client.get(SECRET, revision.secret, { signal });
    if (!old) return undefined;
    const record = edit(held ?? decodeRelease(old));
    const { metadata, ...rest } = encodeRelease(record, old.metadata.labels);
    const secret = { ...rest, metadata: { ...old.metadata, ...metadata } };
    const written = await actor.client.replace(SECRET, secret, { fieldManager: 'helm', metadataOnly: true, signal });
    return this.remember(written, record, held && record.manifest === held.manifest ? known?.manifest : undefined);
  }

  setStatus(writer: Writer, revision: Revision, status: string, description?: string): Promise<Release | undefined> {
    const info = { status, ...(description && { description }) };
    return this.rewrite(writer, revision, (record) => ({ ...record, info: { ...record.info, ...info } }));
  }

  async delete({ actor, signal }: Writer, { secret }: Revision): Promise<void> {
    await actor.client.delete(SECRET, secret, { uid: secret.uid, signal });
    this.opened.delete(keyOf(secret));
    if (this.watches.peek(SECRET, secret.namespace)?.get(secret)?.metadata.uid === secret.uid)
      this.gone.add(secret.uid);
  }

  private remember(secret: Secret, record: ReleaseRecord, built?: ReleaseManifest): Release {
    const { managedFields, ...metadata } = secret.metadata;
    const marks = record.chart.metadata.annotations ?? {};
    const listed = (mark: string) => JSON.parse(marks[mark] || '[]') as ObjectId[];
    let contents;
    try {
      const manifest = built ?? parseManifest(record.manifest ?? '');
      contents = { manifest, leftovers: listed(MARK.leftovers), copies: listed(MARK.copies) };
    } catch {
      throw unreadable(secret);
    }
    const release: Release = {
      ...revisionOf({ metadata }),
      ...contents,
      description: record.info.description ?? '',
      firstDeployed: record.info.first_deployed,
      marks,
      hasDeleteHooks: record.hooks?.some(({ events }) => events?.some((event) => event.endsWith('-delete'))) ?? false,
      record: built && record,
    };
    if (release.status === 'superseded') this.opened.delete(keyOf(metadata));
    else this.opened.set(keyOf(metadata), release);
    this.watches.peek(SECRET, metadata.namespace)?.record({ metadata });
    return release;
  }
}
