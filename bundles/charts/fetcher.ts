import { posix } from 'node:path';
import { InputError, messageOf } from '../../api/errors.js';
import { shownUrl } from '../../api/git-url.js';
import { chartFolder } from '../../api/names.js';
import { anonymous } from '../credentials.js';
import type { Files } from '../resources.js';
import type { Draft } from '../scan/draft.js';
import { tidyPath } from '../scan/source-folder.js';
import { credentialsAt, trustIn, type ChartAccess } from './access.js';
import type { ChartClient } from './client.js';
import { chartTree, missingDependencies } from './dependencies.js';
import { chartsOf, type ChartSource } from './sources.js';

/** Completes the bundles of one scan with their external charts and chart dependencies. */
export class ChartFetcher {
  private readonly clients = new Map<string, ChartClient>();

  constructor(
    private readonly access: ChartAccess = {},
    private readonly signal?: AbortSignal,
  ) {}

  async complete({ path, origin, spec, files: own }: Draft): Promise<Files> {
    const { local, external } = chartsOf(spec, own, origin);
    const files = new Map(own);
    try {
      const fetched = await Promise.all(external.map((source) => this.embed(files, source, path)));
      const charts = spec.helm?.disableDependencyUpdate ? [] : [...local, ...fetched].flatMap((chart) => chartTree(files, chart));
      await Promise.all(charts.map((chart) => this.addDependencies(files, chart, path)));
    } catch (error) {
      this.signal?.throwIfAborted();
      const message = `${origin}: ${messageOf(error)}${this.withheld(path, error)}`;
      throw error instanceof InputError ? new InputError(message) : new Error(message);
    }
    return files;
  }

  async clientAt(path: string): Promise<ChartClient> {
    const { ChartClient } = await import('./client.js');
    const credentials = credentialsAt(this.access, path);
    const key = JSON.stringify(credentials);
    const credentialsFor = (...urls: string[]) =>
      urls.some(trustIn(this.access)) ? credentials : anonymous(credentials);
    const client = this.clients.get(key) ?? new ChartClient(credentialsFor, this.signal);
    this.clients.set(key, client);
    return client;
  }

  /** Returns the folder that then holds the chart's `Chart.yaml`. */
  private async embed(files: Files, source: ChartSource, path: string): Promise<string> {
    const fetched = await (await this.clientAt(path)).files(source);
    const marker = fetched.has('Chart.yaml') ? 'Chart.yaml' : [...fetched.keys()].find((name) => /^[^/]+\/Chart\.yaml$/.test(name));
    if (!marker) throw new InputError(`${shownUrl(source.chart || source.repo || '')} holds no Chart.yaml at its top or one folder down`);
    const folder = chartFolder(source);
    for (const [name, bytes] of fetched) files.set(`${folder}/${name}`, bytes);
    return tidyPath(folder, posix.dirname(marker));
  }

  private async addDependencies(files: Files, chart: string, path: string): Promise<void> {
    const downloads = missingDependencies(files, chart).map(async ({ name, version, repository }) => {
      if (!/^(https?|oci):\/\//.test(repository)) {
        throw new InputError(
          `${tidyPath(chart, 'Chart.yaml')}: the dependency "${name}" is not under charts/. Put it there, or give its repository as a URL`,
        );
      }
      const repo = repository.startsWith('oci://') ? `${repository.replace(/\/$/, '')}/${name}` : repository;
      const found = await (await this.clientAt(path)).find({ repo, chart: name, version });
      files.set(tidyPath(chart, 'charts', `${name}-${found.version.replaceAll('/', '_')}.tgz`), await found.archive());
    });
    await Promise.all(downloads);
  }

  private withheld(path: string, error: unknown): string {
    const { username, password, sshPrivateKey } = credentialsAt(this.access, path);
    const refused = /credentials|SSH key/.test(messageOf(error)) && (username || password || sshPrivateKey);
    return refused && !this.access.urls ? '. They are sent only to URLs that helmRepoURLRegex matches' : '';
  }
}
