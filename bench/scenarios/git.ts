import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import type { GitRepoSpec } from '../../api/git-repo.js';
import { inParallel } from '../hub.js';
import { numbered } from '../inputs.js';
import { Repositories } from '../repositories.js';
import { median } from '../results.js';
import type { Scenario } from '../scenario.js';
import type { Trial } from '../trial.js';

/** Long enough that one push's aftermath does not delay the next. */
const GAP_MS = 500;
const PUSHES = 5;
/** Temporal visits each finished pass once more, when its last timeout falls due. */
const AFTERMATH_SECONDS = 15;
/** One polling interval. */
const IDLE_SECONDS = 15;
const GIT_REPOS_PER_REMOTE = 20;

const COMMON = {
  systems: ['fairlead'],
  repeatsItself: true,
  notes: [
    'The git server is on loopback, over HTTP. Each bundle is one ConfigMap.',
    'Fleet is left out: it builds each commit in a Job, and the sandbox runs no containers.',
  ],
} as const;

/** Deploys a repository of `size` bundles, then changes one file at a time. */
async function pushTo(trial: Trial, size: number): Promise<void> {
  const git = await Repositories.start(trial);
  const names = numbered('app', size);
  const apps = names.map((name) => git.app(name));
  const repository = await git.create('repo', apps);
  const specs = new Map([['repo', { repo: repository.url, disablePolling: true }]]);
  await trial.measure('the first commit is Ready', () => git.follow(specs));
  const redeployed = new Set<string>();
  const deployments = await trial.watch(trial.hub, BUNDLE_DEPLOYMENT, { metadataOnly: true });
  deployments.onChange((next, previous) => {
    if (next && previous && next.metadata.generation !== previous.metadata.generation)
      redeployed.add(next.metadata.name);
  });
  await trial.untilQuiet();

  for (let run = 0; run < trial.runs; run++) {
    const times: number[] = [];
    const { hubWrites } = await trial.costOf(async () => {
      while (times.length < PUSHES) {
        times.push(await git.push(repository, names[0] ?? ''));
        await sleep(GAP_MS);
      }
    });
    trial.record({ name: `median of ${PUSHES} pushes`, value: median(times), unit: 's' });
    trial.record({ name: 'slowest push', value: Math.max(...times), unit: 's' });
    trial.record({ name: 'hub writes for each push', value: hubWrites / PUSHES, unit: '' });
    trial.record({ name: 'Bundles redeployed', value: redeployed.size, unit: '' });
  }
}

export const gitWebhook: Scenario = {
  ...COMMON,
  id: 'git-webhook',
  title: 'From a webhook to the applied object',
  target: 'under 1 s',
  clusters: 1,
  run(trial) {
    trial.describe('a one-file change in a repository of one bundle, to one real cluster');
    return pushTo(trial, 1);
  },
};

export const gitLargeRepo: Scenario = {
  ...COMMON,
  id: 'git-large-repo',
  title: 'From a webhook to the applied object, in a large repository',
  target: 'only the changed Bundle is redeployed',
  clusters: 1,
  run(trial) {
    const size = trial.scaled(500, 2);
    trial.describe(`a one-file change in a repository of ${size} bundles, to one real cluster`);
    return pushTo(trial, size);
  },
};

export const gitRepos: Scenario = {
  ...COMMON,
  id: 'git-repos',
  title: 'From new GitRepos to Ready',
  target: 'none',
  clusters: 1,
  async run(trial) {
    const size = trial.scaled(50, 2);
    trial.describe(`${size} bundles to one real cluster`);
    const git = await Repositories.start(trial);
    const shapes = [
      { title: `one repository of ${size} bundles`, prefix: 'one', repositories: 1 },
      { title: `${size} repositories of one bundle`, prefix: 'many', repositories: size },
    ];
    for (let run = 0; run < trial.runs; run++) {
      for (const { title, prefix, repositories } of shapes) {
        const made = await inParallel(numbered(`${prefix}${run}`, repositories), async (name) => {
          const apps = numbered(name, size / repositories).map((app) => git.app(app));
          return { name, apps, repo: (await git.create(name, apps)).url };
        });
        // Without polling, the GitRepos of earlier runs cost this one nothing.
        const specs = new Map(made.map(({ name, repo }) => [name, { repo, disablePolling: true }]));
        await trial.untilQuiet();
        await trial.measure(title, () => git.follow(specs));
        await git.world.verify(made.flatMap(({ apps }) => apps));
      }
    }
  },
};

export const gitIdle: Scenario = {
  ...COMMON,
  id: 'git-idle',
  title: 'GitRepos at rest',
  target: 'no writes',
  notes: [...COMMON.notes, 'Each GitRepo follows its own folder at the default interval, and targets no cluster.'],
  async run(trial) {
    const remotes = numbered('repo', trial.scaled(1000 / GIT_REPOS_PER_REMOTE));
    trial.describe(`${remotes.length * GIT_REPOS_PER_REMOTE} GitRepos on ${remotes.length} repositories`);
    const git = await Repositories.start(trial);
    const specs = await inParallel(remotes, async (remote) => {
      const names = numbered(remote, GIT_REPOS_PER_REMOTE);
      const apps = names.map((name) => git.app(name));
      const { url } = await git.create(remote, apps);
      return names.map((name): [string, GitRepoSpec] => [name, { repo: url, paths: [name] }]);
    });
    await trial.measure('all are Ready', () => git.follow(new Map(specs.flat())));
    await trial.untilQuiet();
    await sleep(AFTERMATH_SECONDS * 1000);

    let polls = 0;
    git.server.intercept = () => (polls++, false);
    for (let run = 0; run < trial.runs; run++) {
      const before = polls;
      const { hubWrites, processes } = await trial.costOf(() => sleep(IDLE_SECONDS * 1000));
      trial.record({ name: `writes in ${IDLE_SECONDS} s`, value: hubWrites, unit: '' });
      trial.record({ name: `polls in ${IDLE_SECONDS} s`, value: polls - before, unit: '' });
      for (const [name, title] of Object.entries({ worker: 'the worker', temporal: 'Temporal' })) {
        const value = (100 * (processes[name]?.cpuSeconds ?? NaN)) / IDLE_SECONDS;
        trial.record({ name: `CPU of ${title}`, value, unit: '% of a core' });
      }
      trial.record({ name: 'memory of the worker', value: processes.worker?.peakMegabytes ?? NaN, unit: 'MB' });
    }
  },
};
