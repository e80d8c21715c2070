import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sandbox } from '../../sandbox.js';
import type { Step } from '../demo.js';

export const workerLogPath = (sandbox: Sandbox) => join(sandbox.folder, 'worker.log');

export const worker: Step = {
  title: 'Starting a worker',
  async run(sandbox) {
    await sandbox.startWorker({ onLine: (line) => appendFileSync(workerLogPath(sandbox), `${line}\n`) });
  },
};
