import { createHash } from 'node:crypto';

/** A stream of choices that depends on its seed and its purpose alone. */
export class Random {
  private drawn = 0;

  constructor(private readonly seed: string) {}

  /** A stream of its own, so that work which overlaps with other work does not reorder their choices. */
  fork(): Random {
    return new Random(`${this.seed}/${this.drawn++}`);
  }

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    return (
      least + (createHash('sha256').update(`${this.seed}:${this.drawn++}`).digest().readUInt32BE() % (most - least + 1))
    );
  }

  chance(percent: number): boolean {
    return this.between(1, 100) <= percent;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }

  /** Each item once, and after that shuffled decks in which each comes `weight` times. */
  *deal<T extends { readonly weight: number }>(items: readonly T[]): Generator<T, never> {
    for (let deck = [...items]; ; deck = items.flatMap((item) => Array<T>(item.weight).fill(item))) {
      while (deck.length > 0) yield* deck.splice(this.between(0, deck.length - 1), 1);
    }
  }
}
