/** More than one, so that the hub is kept busy while a Bundle's last writes finish. */
const AT_ONCE = 3;
/** A job is overtaken by smaller ones for about as long as it would take itself, and no longer. */
const MS_PER_WRITE = 5;

interface Waiter {
  readonly rank: number;
  readonly admit: () => void;
}

/** Lets a few Bundles at a time make their bulk writes, so each finishes in few passes. Small jobs go first. */
export class Turns {
  private readonly waiting = new Set<Waiter>();
  private taken = 0;

  /** Takes a turn if one is free now. */
  takeFree(): boolean {
    if (this.taken >= AT_ONCE) return false;
    this.taken++;
    return true;
  }

  /** Waits for a turn that is not free yet. False if none comes in time. */
  waitFor(writes: number, patienceMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const waiter = { rank: performance.now() + writes * MS_PER_WRITE, admit: () => resolve(true) };
      this.waiting.add(waiter);
      setTimeout(() => this.waiting.delete(waiter) && resolve(false), patienceMs).unref();
    });
  }

  release(): void {
    let next: Waiter | undefined;
    for (const waiter of this.waiting) if (!next || waiter.rank < next.rank) next = waiter;
    if (!next) return void this.taken--;
    this.waiting.delete(next);
    next.admit();
  }
}
