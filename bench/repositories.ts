import { createHmac } from 'node:crypto';
import { join } from 'node:path';
import { findCondition } from '../api/conditions.js';
import { SECRET, secretData } from '../api/core.js';
import { GIT_REPO, type GitRepo, type GitRepoSpec } from '../api/git-repo.js';
import { toYamlStream } from '../api/yaml.js';
import { startGitServer, type Changes, type GitRepository, type GitServer } from '../sandbox/git-server.js';
import { freePort, LOOPBACK } from '../sandbox/ports.js';
import { inParallel } from './hub.js';
import { APP_NAMESPACE, makeApp, WORKSPACE, type App } from './inputs.js';
import type { Trial } from './trial.js';
import { REAL, World } from './world.js';

const WEBHOOK_SECRET = 'webhook';

/** A folder for each app, named after it. */
function foldersOf(apps: readonly App[]): Changes {
  return Object.fromEntries(
    apps.flatMap(({ bundle: { metadata }, objects }) => [
      [`${metadata.name}/fleet.yaml`, `defaultNamespace: ${APP_NAMESPACE}\n`],
      [`${metadata.name}/objects.yaml`, toYamlStream(objects)],
    ]),
  );
}

/** A running system, a git server on loopback, and the steps that the git scenarios share. */
export class Repositories {
  #revision = 0;

  private constructor(
    readonly world: World,
    readonly server: GitServer,
    private readonly webhookPort: number,
    /** When each revision first showed on a real cluster. */
    private readonly seenAt: ReadonlyMap<string | undefined, number>,
  ) {}

  static async start(trial: Trial): Promise<Repositories> {
    const [server, port] = await Promise.all([startGitServer(join(trial.sandbox.folder, 'git')), freePort()]);
    trial.sandbox.onStop(() => server.stop());
    trial.workerArgs.push('--webhook-port', String(port));
    const world = await new World(trial).start();
    const metadata = { namespace: WORKSPACE, name: WEBHOOK_SECRET };
    await trial.hub.create(SECRET, { metadata, data: secretData({ github: WEBHOOK_SECRET }) });
    return new Repositories(world, server, port, await world.watchRevisions());
  }

  app(name: string, revision = 0): App {
    return makeApp({ seed: this.world.trial.seed, name, objects: 1, selector: REAL, revision });
  }

  async create(name: string, apps: readonly App[]): Promise<GitRepository> {
    const repository = await this.server.create(name);
    await repository.commit(foldersOf(apps));
    return repository;
  }

  /** Creates a GitRepo for each entry, and waits until all of them are Ready on every real cluster. */
  async follow(specs: ReadonlyMap<string, GitRepoSpec>): Promise<void> {
    const { trial } = this.world;
    const repos = await trial.watch(trial.hub, GIT_REPO);
    const common = { webhookSecret: WEBHOOK_SECRET, targets: [{ clusterSelector: { matchLabels: REAL } }] };
    const created = await inParallel([...specs], ([name, spec]) =>
      trial.hub.create(GIT_REPO, { metadata: { namespace: WORKSPACE, name }, spec: { ...common, ...spec } }),
    );
    const isReady = ({ metadata }: GitRepo) => {
      const { conditions, readyClusters = 0 } = repos.get(metadata)?.status ?? {};
      return findCondition(conditions, 'Ready')?.status === 'True' && readyClusters === trial.clusters.length;
    };
    await trial.until('GitRepos ready', created.length, () => created.filter(isReady).length, 10);
    repos.stop();
  }

  /** Commits a change to one app, and returns the seconds from its webhook to the changed object. */
  async push(repository: GitRepository, name: string): Promise<number> {
    const app = this.app(name, ++this.#revision);
    const after = await repository.commit(foldersOf([app]));
    const body = JSON.stringify({ ref: 'refs/heads/main', after, repository: { clone_url: repository.url } });
    const signature = createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex');
    const headers = { 'x-github-event': 'push', 'x-hub-signature-256': `sha256=${signature}` };
    const began = performance.now();
    const reply = await fetch(`http://${LOOPBACK}:${this.webhookPort}/`, { method: 'POST', headers, body });
    const text = await reply.text();
    if (!reply.ok) throw new Error(`the webhook was refused: ${text}`);
    await this.world.trial.until('pushes applied', 1, () => Number(this.seenAt.has(app.revision)), 20);
    return ((this.seenAt.get(app.revision) ?? NaN) - began) / 1000;
  }
}
