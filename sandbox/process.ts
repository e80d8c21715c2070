import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const KEPT_LINES = 20_000;
const START_TIMEOUT_MS = 150_000;
const STOP_GRACE_MS = 20_000;

/**
 * The shell becomes the program, and leaves a watcher on the pipe that we hold as its stdin. The kernel closes that pipe
 * however we end, `kill -9` included, and the watcher then ends the program's own process group.
 */
const TETHER = 'exec 3<&0; (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

export interface ProcessOptions {
  /** Added to our own environment; `undefined` removes a variable. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly onLine?: (line: string) => void;
}

/** A child process that cannot outlive this one. */
export class TetheredProcess {
  readonly pid: number;
  /** The latest lines of stdout and stderr. */
  readonly lines: string[] = [];
  /** The exit code, or null after a signal. */
  readonly exited: Promise<number | null>;
  #running = true;
  readonly #name: string;
  readonly #signal: (signal: NodeJS.Signals) => void;

  constructor(command: string, args: readonly string[], { env, cwd, onLine }: ProcessOptions = {}) {
    // `detached` gives it a process group of its own: the watcher's signal must reach nothing else.
    const child = spawn('/bin/sh', ['-c', TETHER, 'sh', command, ...args], {
      cwd,
      env: { ...process.env, ...env },
      detached: true,
    });
    this.pid = child.pid ?? NaN;
    this.#name = basename(command);
    this.#signal = (signal) => child.kill(signal);
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (this.lines.push(line) > 2 * KEPT_LINES) this.lines.splice(0, KEPT_LINES);
        onLine?.(line);
      });
    }
    child.on('error', (error) => this.lines.push(error.message));
    this.exited = new Promise((resolve) =>
      child.on('close', (code) => {
        this.#running = false;
        resolve(code);
      }),
    );
  }

  get running(): boolean {
    return this.#running;
  }

  /** Polls `isReady`, which may throw. If the process ends or takes too long, fails with its last output. */
  async until(isReady: () => boolean | Promise<boolean>): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    for (;;) {
      const wasRunning = this.#running;
      if (await (async () => isReady())().catch(() => false)) return;
      if (!wasRunning || Date.now() > deadline) {
        await this.kill();
        const outcome = wasRunning ? `was not ready after ${START_TIMEOUT_MS / 1000} s` : 'ended before it was ready';
        throw new Error(`${this.#name} ${outcome}. Its last output:\n${this.lines.slice(-20).join('\n')}`);
      }
      await sleep(50);
    }
  }

  untilOutput(pattern: RegExp): Promise<void> {
    return this.until(() => this.lines.some((line) => pattern.test(line)));
  }

  signal(signal: NodeJS.Signals): void {
    this.#signal(signal);
  }

  /** Asks it to end, and insists after a grace period. */
  async stop(): Promise<void> {
    this.#signal('SIGTERM');
    const insist = setTimeout(() => this.#signal('SIGKILL'), STOP_GRACE_MS);
    await this.exited;
    clearTimeout(insist);
  }

  async kill(): Promise<void> {
    this.#signal('SIGKILL');
    await this.exited;
  }
}
