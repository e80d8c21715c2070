import type { TetheredProcess } from './process.js';

/** A server that keeps its address and its data through `stop` and `start`. */
export interface Server {
  readonly process: () => TetheredProcess;
  /** Ends it at once, as a crash would. */
  readonly stop: () => Promise<void>;
  /** Does nothing if it is running. */
  readonly start: () => Promise<void>;
  readonly restart: () => Promise<void>;
}

export async function startServer(
  launch: () => TetheredProcess,
  untilReady: (process: TetheredProcess) => Promise<void>,
): Promise<Server> {
  let current = launch();
  await untilReady(current);
  const stop = () => current.kill();
  const start = async () => {
    if (current.running) return;
    current = launch();
    await untilReady(current);
  };
  return { process: () => current, stop, start, restart: () => stop().then(start) };
}
