import { setTimeout as sleep } from 'node:timers/promises';
import type { FairleadProcess } from '../../sandbox/fairlead.js';

export interface ReplicaOptions {
  readonly name: string;
  readonly count: number;
  readonly launch: (onLine: (line: string) => void) => Promise<FairleadProcess>;
  readonly onLine: (source: string, line: string) => void;
  /** Told of each process that ended by itself. */
  readonly onExit: (source: string, lastLines: readonly string[]) => void;
}

const RESTART_MS = 1000;

/** Keeps some copies of a worker or an agent running, as a Deployment would. */
export class Replicas {
  readonly name: string;
  /** The copy that last said that it is serving, if it still runs. */
  active?: FairleadProcess;
  private readonly running = new Set<FairleadProcess>();
  private readonly loops: Promise<void>[];
  private stopped = false;

  constructor(private readonly options: ReplicaOptions) {
    this.name = options.name;
    this.loops = Array.from({ length: options.count }, () => this.keepOne());
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await Promise.all([...[...this.running].map((child) => child.kill()), ...this.loops]);
  }

  private async keepOne(): Promise<void> {
    const { launch, onLine, onExit } = this.options;
    while (!this.stopped) {
      const child: FairleadProcess = await launch((line) => {
        if (/"msg":"(worker|agent) ready"/.test(line)) this.active = child;
        onLine(`${this.name}[${child.pid}]`, line);
      });
      this.running.add(child);
      if (this.stopped) await child.kill();
      const code = await child.exited;
      this.running.delete(child);
      if (this.active === child) this.active = undefined;
      if (code !== null) onExit(`${this.name}[${child.pid}]`, child.lines.slice(-12));
      if (!this.stopped) await sleep(RESTART_MS);
    }
  }
}
