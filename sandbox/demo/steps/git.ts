import { join } from 'node:path';
import { findCondition } from '../../../api/conditions.js';
import { GIT_REPO } from '../../../api/git-repo.js';
import { toYaml } from '../../../api/yaml.js';
import { startGitServer } from '../../git-server.js';
import type { Sandbox } from '../../sandbox.js';
import { fairlead, quoted, untilDone, WORKSPACE, type Step } from '../demo.js';

const NAME = 'notices';
const FILE = 'banner/message.yaml';

const servedFolder = (sandbox: Sandbox) => join(sandbox.folder, 'git');
const banner = (text: string) => ({
  [FILE]: toYaml({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'banner' }, data: { text } }),
});

function untilDeployed(sandbox: Sandbox, commit: string): Promise<void> {
  return untilDone(async () => {
    const { status } = (await sandbox.hub.client.get(GIT_REPO, { namespace: WORKSPACE, name: NAME })) ?? {};
    const ready = findCondition(status?.conditions, 'Ready');
    if (status?.commit === commit && ready?.status === 'True' && status.readyClusters === sandbox.clusters.length)
      return;
    return `GitRepo ${NAME} has not deployed commit ${commit}: ${ready?.message ?? 'it gives no reason'}`;
  });
}

export const git: Step = {
  title: 'Following a local git repository',
  async run(sandbox, { once }) {
    const server = await startGitServer(servedFolder(sandbox));
    sandbox.onStop(() => server.stop());
    const repository = await server.create(NAME);
    // So that the reader can commit here whatever their own git settings are.
    const settings = { 'user.name': 'Demo', 'user.email': 'demo@example.com', 'commit.gpgsign': 'false' };
    for (const setting of Object.entries(settings)) await repository.git('config', ...setting);
    const first = await repository.commit({ 'banner/fleet.yaml': `defaultNamespace: ${NAME}\n`, ...banner('Hello') });

    console.log(`  GitRepo ${NAME} polls ${repository.url} every 2 s`);
    await sandbox.hub.client.create(GIT_REPO, {
      metadata: { namespace: WORKSPACE, name: NAME },
      spec: { repo: repository.url, pollingInterval: '2s', targets: [{ clusterSelector: {} }] },
    });
    await untilDeployed(sandbox, first);
    if (once) await untilDeployed(sandbox, await repository.commit(banner('Hello again')));
    await fairlead(sandbox, ['status', `gitrepo/${NAME}`]);
  },
  suggestions: (sandbox) => [
    {
      what: 'Commit a change, and watch it roll out. The repository is served as it is, so there is nothing to push',
      commands: [
        `cd ${quoted(join(servedFolder(sandbox), NAME))}`,
        `echo '  until: Friday' >> ${FILE}`,
        "git commit -am 'Add an end date'",
        `fairlead status ${NAME}-banner --watch`,
      ],
    },
  ],
};
