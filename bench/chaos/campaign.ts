import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../api/errors.js';
import { ApiError, UnreachableError } from '../../kube/errors.js';
import { APPS } from './apps.js';
import { differences } from './checker/end-state.js';
import { EDITS, type Edit } from './edits.js';
import { FAULTS, type Fault } from './faults.js';
import type { Fleet } from './fleet.js';
import { Operator } from './operator.js';
import { Random } from './random.js';
import { Workflows } from './workflows.js';

const SETTLE_MS = 200_000;

/** Edits and faults, as one seed chooses them. */
export class Campaign {
  readonly operator: Operator;
  readonly workflows: Workflows;
  /** How many faults of each kind struck something. */
  readonly struck = new Map<string, number>();
  edits = 0;
  private readonly random: Record<'edits' | 'faults' | 'repairs', Random>;
  private readonly decks: { edits: Generator<Edit, never>; faults: Generator<Fault, never> };
  private readonly turns = new Map<string, Promise<void>>();

  constructor(
    readonly fleet: Fleet,
    seed: number,
    faults = FAULTS,
  ) {
    const root = new Random(`${seed}`);
    this.random = { edits: root.fork(), faults: root.fork(), repairs: root.fork() };
    this.decks = { edits: root.fork().deal(EDITS), faults: root.fork().deal(faults) };
    this.operator = new Operator(fleet);
    this.workflows = new Workflows(fleet);
  }

  get faults(): number {
    return [...this.struck.values()].reduce((sum, count) => sum + count, 0);
  }

  async deployAll(): Promise<void> {
    for (const app of APPS) await this.operator.release(app, this.random.repairs);
  }

  /** Keeps editing until `work` is done. */
  async editDuring<T>(work: Promise<T>, everyMs: number): Promise<T> {
    let done = false;
    const editing = async () => {
      for (; !done; await sleep(this.random.edits.between(0, 2 * everyMs))) {
        const { name, make } = this.decks.edits.next().value;
        const outcome = await this.attempt(() => make(this.operator, this.random.edits.fork()).then((what) => [what]));
        if (outcome) this.edits++;
        if (outcome) this.fleet.options.journal.note(`EDIT ${name}: ${outcome.join()}`);
        for (const link of this.fleet.links.values()) link.requests.length = 0;
      }
    };
    const [result] = await Promise.all([work.finally(() => (done = true)), editing()]);
    return result;
  }

  /** Starts a fault every so often, whether or not the others are over, until `count` more have struck and all are over. */
  async storm(count: number, everyMs: number): Promise<void> {
    const started: Promise<void>[] = [];
    for (const goal = this.faults + count; this.faults < goal; await sleep(everyMs)) {
      const fault = this.decks.faults.next().value;
      const random = this.random.faults.fork();
      const turn = Promise.resolve(this.turns.get(fault.holds ?? '')).then(() => this.inject(fault, random));
      if (fault.holds) this.turns.set(fault.holds, turn);
      started.push(turn);
    }
    await Promise.all(started);
  }

  /** Waits for the fleet to be exactly as wanted, and returns how many seconds that took. */
  async settle(timeoutMs = SETTLE_MS): Promise<number> {
    const { fleet, operator } = this;
    const began = Date.now();
    let found: string[];
    do {
      await this.attempt(() => operator.clearTheWay(this.random.repairs).then(() => operator.approve()));
      await sleep(500);
      await fleet.history.catchUp();
      found = differences(fleet.checker);
      if (found.length === 0) found = await this.workflows.misplaced();
    } while (found.length > 0 && Date.now() - began < timeoutMs);
    for (const difference of found) fleet.checker.fail('end state', difference);
    await fleet.scanTemporal();
    return (Date.now() - began) / 1000;
  }

  private async inject({ name, inject }: Fault, random: Random): Promise<void> {
    const { journal } = this.fleet.options;
    journal.note(`FAULT begins: ${name}`);
    const target = await this.attempt(() => inject(this.fleet, random, this.operator));
    journal.note(`FAULT ends: ${name}: ${target ?? 'it met nothing'}`);
    if (target) this.struck.set(name, (this.struck.get(name) ?? 0) + 1);
  }

  /** An edit may meet a hub that is down, or an object that has just changed. Only a malformed one is the campaign's fault. */
  private async attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof UnreachableError || (error instanceof ApiError && ![400, 422].includes(error.code))))
        throw error;
      this.fleet.options.journal.note(`refused: ${messageOf(error)}`);
    }
  }
}
