import { createHash } from 'node:crypto';
import { unescape } from 'node:querystring';
import { sha256 } from '../../api/digest.js';
import { InputError } from '../../api/errors.js';
import { shownUrl } from '../../api/git-url.js';
import { basicAuthorization, download } from '../http.js';
import type { Files } from '../resources.js';
import { tidyPath } from '../scan/source-folder.js';
import type { CredentialsFor } from './access.js';
import { unpack } from './archive.js';
import { fetchGitChart, parseGitChart } from './git-chart.js';
import { RegistryChart } from './registry.js';
import { releasesIn } from './repository-index.js';
import { isPublished, type ChartSource } from './sources.js';
import { requireVersion } from './versions.js';

/** One version of a chart in a repository or a registry. */
export interface PublishedChart {
  readonly version: string;
  archive(): Promise<Buffer>;
}

/** Finds and downloads charts with one set of credentials. It remembers every answer, so it suits one scan. */
export class ChartClient {
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(
    private readonly credentialsFor: CredentialsFor,
    private readonly signal?: AbortSignal,
  ) {}

  /** A chart's files, laid out as Fleet embeds them. */
  files(source: ChartSource): Promise<Files> {
    const { chart = '', repo } = source;
    return this.once(['files', source], async () => {
      if (isPublished(source)) return unpack(await (await this.find(source)).archive(), shownUrl(chart || repo || ''));
      const git = parseGitChart(chart);
      return git ? fetchGitChart(git, this.credentialsFor(chart, git.url), this.signal) : this.tarball(chart);
    });
  }

  find({ chart = '', repo = '', version }: ChartSource): Promise<PublishedChart> {
    const reference = [repo, chart].find((url) => url.startsWith('oci://'));
    return this.once(['find', chart, repo, version], () =>
      reference ? this.inRegistry(reference, version) : this.inRepository(repo, chart, version),
    );
  }

  private async inRegistry(reference: string, range?: string): Promise<PublishedChart> {
    const registry = new RegistryChart(reference, this.credentialsFor(reference), this.signal);
    const version = await registry.resolve(range);
    return { version, archive: () => this.once(['pull', reference, version], () => registry.pull(version)) };
  }

  private async inRepository(repo: string, chart: string, range?: string): Promise<PublishedChart> {
    const home = parseUrl(repo, 'helm.repo');
    const index = new URL(`${home.pathname.replace(/\/?$/, '/')}index.yaml${home.search}`, home);
    const releases = releasesIn((await this.get(index, repo)).toString(), chart, shownUrl(index.href));
    if (releases.length === 0) throw new Error(`${shownUrl(repo)} has no chart named "${chart}"`);
    const title = `the chart "${chart}" in ${shownUrl(repo)}`;
    const version = requireVersion(releases.map((release) => release.version), range, title);
    const { urls, digest } = releases.find((release) => release.version === version) ?? {};
    const [address] = urls ?? [];
    if (!address) throw new Error(`${title} lists no URL for version ${version}`);
    if (address.startsWith('oci://')) return this.inRegistry(address, version);

    const archive = async () => {
      const bytes = await this.get(new URL(address, index), repo);
      const expected = /[0-9a-f]{64}$/.exec(digest ?? '')?.[0];
      if (expected && expected !== sha256(bytes)) throw new Error(`${title} does not match the digest in the index`);
      return bytes;
    };
    return { version, archive };
  }

  /** `https://host/chart.tgz`, with Fleet's additions: `//folder`, `?archive=` and `?checksum=`. */
  private async tarball(chart: string): Promise<Files> {
    const url = parseUrl(chart.replace(/^https?::/, ''), 'helm.chart');
    const [path = '', folder = ''] = url.pathname.split('//');
    const [checksum, type] = [url.searchParams.get('checksum'), url.searchParams.get('archive') ?? path];
    url.pathname = path;
    if (checksum || type !== path) for (const key of ['checksum', 'archive']) url.searchParams.delete(key);
    const bytes = await this.get(url, chart);
    if (checksum) verify(bytes, checksum, shownUrl(chart));
    const files = await unpack(bytes, shownUrl(chart), type.endsWith('zip') ? 'zip' : 'tar');
    const prefix = folder && `${tidyPath(folder)}/`;
    return new Map([...files].flatMap(([name, content]) => (name.startsWith(prefix) ? [[name.slice(prefix.length), content]] : [])));
  }

  /** An index or a redirect may point anywhere. Only the server that was `written` inherits what that URL is allowed. */
  private get(url: URL, written: string): Promise<Buffer> {
    const home = new URL(written.replace(/^https?::/, ''));
    const inline = { username: unescape(home.username), password: unescape(home.password) };
    const authorization = (to: URL) =>
      to.origin === home.origin
        ? (basicAuthorization(this.credentialsFor(written, to.href)) ?? basicAuthorization(inline))
        : basicAuthorization(this.credentialsFor(to.href));
    const options = { trust: this.credentialsFor(written), authorization, signal: this.signal };
    return this.once(['get', url.href], async () => (await download(url, options)).body);
  }

  private once<T>(key: unknown[], work: () => Promise<T>): Promise<T> {
    const id = JSON.stringify(key);
    if (!this.answers.has(id)) this.answers.set(id, work());
    return this.answers.get(id) as Promise<T>;
  }
}

function parseUrl(text: string, field: string): URL {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text);
  throw new InputError(`${field}: "${shownUrl(text)}" is not a supported source. Use an http, https or oci URL`);
}

function verify(bytes: Buffer, checksum: string, title: string): void {
  const [, algorithm, expected] = /^(md5|sha1|sha256|sha512):([0-9a-f]+)$/.exec(checksum.toLowerCase()) ?? [];
  if (!algorithm) throw new InputError(`${title}: write the checksum as sha256:<hex>, or use md5, sha1 or sha512`);
  const actual = createHash(algorithm).update(bytes).digest('hex');
  if (actual !== expected) throw new InputError(`${title} has the ${algorithm} ${actual}, not the checksum that was asked for`);
}
