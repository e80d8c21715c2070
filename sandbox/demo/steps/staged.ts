import { BUNDLE } from '../../../api/bundle.js';
import { findCondition } from '../../../api/conditions.js';
import { packagePath } from '../../../api/package.js';
import type { Sandbox } from '../../sandbox.js';
import { fairlead, untilDone, WORKSPACE, type Step } from '../demo.js';

const NAME = 'demo-staged';

function untilState(sandbox: Sandbox, wanted: string): Promise<void> {
  return untilDone(async () => {
    const bundle = await sandbox.hub.client.get(BUNDLE, { namespace: WORKSPACE, name: NAME });
    const state = findCondition(bundle?.status?.conditions, 'Progressing')?.reason;
    return state === wanted ? undefined : `${NAME} is ${state}, and should be ${wanted} by now`;
  });
}

export const staged: Step = {
  title: 'Starting a staged rollout, which soaks on dev and then waits for an approval',
  async run(sandbox, { once }) {
    await fairlead(sandbox, ['apply', 'demo', 'staged'], packagePath('examples'));
    await untilState(sandbox, 'AwaitingApproval');
    if (!once) return;
    await fairlead(sandbox, ['approve', NAME, 'production']);
    await untilState(sandbox, 'Ready');
  },
  suggestions: () => [
    {
      what: 'See why production is waiting, and let it go',
      commands: [
        `fairlead explain ${NAME} prod-eu`,
        `fairlead approve ${NAME} production`,
        `fairlead status ${NAME} --watch`,
      ],
    },
  ],
};
