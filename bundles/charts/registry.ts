import * as z from 'zod';
import { sha256 } from '../../api/digest.js';
import { InputError } from '../../api/errors.js';
import { shownUrl } from '../../api/git-url.js';
import type { Credentials } from '../credentials.js';
import { basicAuthorization, download, HttpError, onlyTo, type HttpReply } from '../http.js';
import { isExactVersion, requireVersion } from './versions.js';

const REFERENCE = /^oci:\/\/([\w.-]+(?::\d+)?)\/(\w[\w./-]*?)\/?(?::(\w[\w.+-]*))?(?:@(sha256:[0-9a-f]{64}))?$/;
const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];
const MAX_TAG_PAGES = 100;

const tagsSchema = z.object({ tags: z.array(z.string()).nullable() });
const manifestSchema = z.object({ layers: z.array(z.object({ mediaType: z.string(), digest: z.string().regex(/^sha256:\w+$/) })) });
const tokenSchema = z.object({ token: z.string().optional(), access_token: z.string().optional() });

/** One chart in an OCI registry, such as `oci://host/charts/redis`. */
export class RegistryChart {
  private readonly base: URL;
  private readonly tag?: string;
  private readonly digest?: string;
  private authorization?: string;

  constructor(
    private readonly reference: string,
    private readonly credentials: Credentials,
    private readonly signal?: AbortSignal,
  ) {
    const [, host, name, tag, digest] = REFERENCE.exec(reference) ?? [];
    if (!host || !name || !URL.canParse(`https://${host}`)) throw new InputError(`${shownUrl(reference)} is not a reference such as oci://host/path/chart`);
    const server = host === 'docker.io' ? 'registry-1.docker.io' : host;
    this.base = new URL(`${credentials.basicHTTP ? 'http' : 'https'}://${server}/v2/${name}/`);
    [this.tag, this.digest] = [tag, digest];
  }

  async resolve(range?: string): Promise<string> {
    const wanted = range || this.tag;
    if (wanted && (isExactVersion(wanted) || wanted === this.tag)) return wanted.replace(/^=\s*/, '');
    if (this.digest) return this.digest;
    let versions: string[] = [];
    let next: string | undefined = 'tags/list?n=1000';
    for (let page = 0; next; page++) {
      if (page === MAX_TAG_PAGES) throw new InputError(`${this.reference} has too many tags to search. Name an exact version`);
      const reply = await this.get(next);
      // A tag cannot hold the + of a version, so Helm writes _ for it.
      versions = versions.concat(this.json(tagsSchema, reply).tags?.map((tag) => tag.replaceAll('_', '+')) ?? []);
      next = /<([^>]+)>; *rel="?next/.exec(String(reply.headers.link))?.[1];
    }
    return requireVersion(versions, wanted, this.reference);
  }

  /** The chart's archive, checked against the digest that its manifest gives. */
  async pull(version: string): Promise<Buffer> {
    const manifest = await this.get(`manifests/${this.digest ?? version.replaceAll('+', '_')}`, this.digest);
    const layer = this.json(manifestSchema, manifest).layers.find(({ mediaType }) => CHART_LAYERS.includes(mediaType));
    if (!layer) throw new InputError(`${this.reference}:${version} is not a Helm chart`);
    return (await this.get(`blobs/${layer.digest}`, layer.digest)).body;
  }

  private async get(path: string, digest?: string): Promise<HttpReply> {
    const request = () =>
      download(new URL(path, this.base), {
        trust: this.credentials,
        authorization: onlyTo(this.base, this.authorization),
        headers: { accept: 'application/vnd.oci.image.manifest.v1+json, */*' },
        signal: this.signal,
      });
    const reply = await request().catch(async (error: unknown) => {
      if (!(error instanceof HttpError) || error.status !== 401) throw error;
      this.authorization = await this.answer(error.challenge);
      return request();
    });
    if (digest && digest !== `sha256:${sha256(reply.body)}`) throw new Error(`${this.reference}: a download does not match its digest`);
    return reply;
  }

  /** A registry asks either for the login itself or for a token, from a service that it names. */
  private async answer(challenge: string): Promise<string | undefined> {
    const basic = basicAuthorization(this.credentials);
    const { realm, ...fields } = Object.fromEntries([...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key = '', value = '']) => [key, value]));
    if (!/^bearer/i.test(challenge) || !realm) return basic;
    const service = new URL(realm, this.base);
    if (service.protocol !== 'https:' && !this.credentials.basicHTTP) {
      throw new Error(`${this.reference} asks for a login over plain HTTP. Set basicHTTP to allow that`);
    }
    for (const key of ['service', 'scope']) if (fields[key]) service.searchParams.set(key, fields[key]);
    const reply = await download(service, { trust: this.credentials, authorization: onlyTo(service, basic), signal: this.signal });
    const { token, access_token } = this.json(tokenSchema, reply);
    return `Bearer ${token ?? access_token}`;
  }

  private json<T>(schema: z.ZodType<T>, { body }: HttpReply): T {
    try {
      return schema.parse(JSON.parse(body.toString()));
    } catch {
      throw new Error(`${this.reference} did not answer as an OCI registry with a Helm chart does`);
    }
  }
}
