/** Long enough for a burst of deployments to share one request. */
const REMEMBER_MS = 2000;

/** Shares the result of a request among those who ask for it at about the same time. */
export class Recent<T> {
  private readonly results = new Map<string, Promise<T>>();

  get(key: string, ask: () => Promise<T>): Promise<T> {
    let result = this.results.get(key);
    if (!result) {
      this.results.set(key, (result = ask()));
      const forget = () => void this.results.delete(key);
      result.then(() => setTimeout(forget, REMEMBER_MS).unref(), forget);
    }
    return result;
  }
}
