import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE } from '../../../api/bundle.js';
import { findCondition } from '../../../api/conditions.js';
import { packagePath } from '../../../api/package.js';
import type { Sandbox } from '../../sandbox.js';
import { fairlead, WORKSPACE, type Step } from '../demo.js';

const NAME = 'demo-staged';
const PATIENCE_MS = 180_000;

async function untilState(sandbox: Sandbox, wanted: string): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(200)) {
    const bundle = await sandbox.hub.client.get(BUNDLE, { namespace: WORKSPACE, name: NAME });
    const state = findCondition(bundle?.status?.conditions, 'Progressing')?.reason;
    if (state === wanted) return;
    if (Date.now() > deadline) throw new Error(`${NAME} is ${state}, and should be ${wanted} by now`);
  }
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
