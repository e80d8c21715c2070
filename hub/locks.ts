/** Runs the jobs of one key in turn. An attempt that Temporal gave up on may still be running when the next begins. */
export class Locks {
  private readonly tails = new Map<string, Promise<unknown>>();

  async with<T>(key: string, job: () => Promise<T>): Promise<T> {
    const result = (this.tails.get(key) ?? Promise.resolve()).then(job);
    const tail = result.catch(() => undefined);
    this.tails.set(key, tail);
    try {
      return await result;
    } finally {
      if (this.tails.get(key) === tail) this.tails.delete(key);
    }
  }
}
