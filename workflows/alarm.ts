import { CancellationScope, sleep } from '@temporalio/workflow';

/** Keeps a worker whose clock is behind the server's from being asked again and again without rest. */
const LEAST_MS = 50;

/** One durable timer that is replaced only when its time changes, so an idle signal adds no timer events. */
export class Alarm {
  private at?: number;
  private scope?: CancellationScope;

  constructor(
    private readonly summary: string,
    private readonly ring: () => void,
  ) {}

  set(at: number | undefined): void {
    if (at === this.at) return;
    this.scope?.cancel();
    this.at = at;
    this.scope = undefined;
    if (at === undefined) return;
    const scope = (this.scope = new CancellationScope());
    const rang = () => {
      if (this.scope === scope) [this.at, this.scope] = [undefined, undefined];
      this.ring();
    };
    scope.run(() => sleep(Math.max(LEAST_MS, at - Date.now()), { summary: this.summary })).then(rang, () => undefined);
  }
}
