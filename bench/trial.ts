import { setTimeout as sleep } from 'node:timers/promises';
import type { Kind, KubeObject } from '../api/object.js';
import { Informer, type InformerOptions } from '../kube/informer.js';
import type { TetheredProcess } from '../sandbox/process.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import { startMeter } from './meter.js';
import { Observer } from './requests.js';
import type { Cost, Result, Sample } from './results.js';

const QUIET_MS = 1500;
/** Idle servers and Temporal stay well below this share of a core. */
const QUIET_CPU = 0.5;

export class TimedOut extends Error {}

export interface TrialOptions {
  readonly runs: number;
  readonly scale: number;
  /** For each measurement, and for each wait of the set-up. */
  readonly timeoutMs: number;
  readonly onSample: (sample: Sample) => void;
}

/** One scenario on one system, in one fresh sandbox. */
export class Trial {
  readonly hub: Observer;
  readonly clusters: readonly Observer[];
  /** The system's running processes. The trial fails if one of them ends. */
  readonly processes = new Map<string, TetheredProcess>();
  /** Added to the environment of the system's controllers. */
  readonly env: NodeJS.ProcessEnv = {};
  /** Added to the arguments of Fairlead's worker. */
  readonly workerArgs: string[] = [];
  readonly runs: number;
  readonly scale: number;
  readonly #ended = new AbortController();
  #progress = '';

  constructor(
    readonly sandbox: Sandbox,
    private readonly result: Result,
    private readonly options: TrialOptions,
  ) {
    ({ runs: this.runs, scale: this.scale } = options);
    this.hub = new Observer(sandbox.hub);
    this.clusters = sandbox.clusters.map((server) => new Observer(server));
    sandbox.onStop(() => {
      this.#ended.abort();
      return Promise.all([this.hub, ...this.clusters].map((client) => client.close()));
    });
  }

  get system() {
    return this.result.system;
  }

  get seed(): number {
    return this.result.seed;
  }

  get ended(): AbortSignal {
    return this.#ended.signal;
  }

  scaled(full: number, least = 1): number {
    return Math.max(least, Math.round(full * this.scale));
  }

  describe(size: string): void {
    this.result.size = size;
  }

  record(sample: Sample): void {
    this.result.samples.push(sample);
    this.options.onSample(sample);
  }

  async watch<T extends KubeObject>(client: Observer, kind: Kind<T>, options: InformerOptions<T> = {}) {
    const cache = new Informer(client, kind, { ...options, signal: this.ended });
    await cache.ready();
    return cache;
  }

  /** Waits for `count` to reach `total`, looking often enough to be late by about 1% at most. */
  async until(what: string, total: number, count: () => number | Promise<number>, leastPauseMs = 2): Promise<void> {
    const began = performance.now();
    for (let reached = await count(); reached < total; reached = await count()) {
      const elapsed = performance.now() - began;
      this.#progress = `${reached} of ${total} ${what}`;
      if (elapsed > this.options.timeoutMs) throw new TimedOut(this.#progress);
      for (const [name, { running, lines }] of this.processes) {
        if (!running) throw new Error(`${name} ended. Its last output:\n${lines.slice(-10).join('\n')}`);
      }
      await sleep(Math.max(leastPauseMs, elapsed / 100), undefined, { signal: this.ended });
    }
  }

  async costOf(work: () => Promise<unknown>): Promise<Cost> {
    const stop = await this.#startMeter([this.hub]);
    await work();
    return stop();
  }

  /** Lets earlier work drain, so that the next measurement does not pay for it. */
  untilQuiet(): Promise<void> {
    return this.until('quiet spells on the hub', 1, async () => {
      const { hubWrites, cpuSeconds = 0 } = await this.costOf(() => sleep(QUIET_MS));
      return Number(hubWrites === 0 && cpuSeconds < (QUIET_CPU * QUIET_MS) / 1000);
    });
  }

  /** Times `work` and records what it cost. A timeout is recorded as one, and ends the trial. */
  async measure(name: string, work: () => Promise<unknown>): Promise<Cost> {
    const stop = await this.#startMeter([this.hub, ...this.clusters]);
    this.#progress = 'no progress to show';
    const began = performance.now();
    const deadline = sleep(this.options.timeoutMs, undefined, { ref: false }).then(() => {
      throw new TimedOut(this.#progress);
    });
    const failure = await Promise.race([work(), deadline]).then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    const value = (performance.now() - began) / 1000;
    const cost = await stop();
    const timedOut = failure?.error instanceof TimedOut ? failure.error.message : undefined;
    if (!failure || timedOut) this.record({ name, value, unit: 's', cost, timedOut });
    if (failure) throw failure.error;
    return cost;
  }

  #startMeter(observers: readonly Observer[]) {
    const { etcd, hub, clusters } = this.sandbox;
    const servers = [hub, ...clusters].map((server) => [`${server.name} API server`, server.process().pid] as const);
    const others = new Map([...servers, ['etcd', etcd.process().pid], ['benchmark', process.pid]]);
    const system = () => new Map([...this.processes].map(([name, { pid }]) => [name, pid]));
    return startMeter({ system, others }, observers);
  }
}
