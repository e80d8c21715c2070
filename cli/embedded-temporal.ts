import type { Log } from '../api/log.js';
import { startEmbeddedTemporal, type EmbeddedTemporal, type EmbeddedTemporalOptions } from '../sandbox/temporal.js';
import type { OwnTemporal } from '../workers/shard.js';

/** Ending this often within the window means that starting it again will not help. */
const CRASHES = { most: 3, windowMs: 60_000 };

export function embeddedTemporal(options: EmbeddedTemporalOptions, log: Log): OwnTemporal {
  let server: EmbeddedTemporal;
  let stopped = false;

  function unusable(cause: string): Error {
    return new Error(
      `the embedded Temporal ${cause}\nIf ${options.dbFile} is damaged, delete it: workflows are rebuilt from the hub.`,
    );
  }
  const cannotStart = (error: Error) => Promise.reject(unusable(`cannot start: ${error.message}`));

  return {
    async start() {
      server = await startEmbeddedTemporal(options).catch(cannotStart);
      log.info({ address: server.address, ui: server.uiUrl, database: options.dbFile }, 'embedded Temporal started');
      return server.address;
    },

    async keepAlive() {
      for (let crashes: number[] = []; ;) {
        const exitCode = await server.process().exited;
        if (stopped) throw new Error('the embedded Temporal was stopped');
        const output = server.process().lines.slice(-5).join('\n');
        crashes = [...crashes, performance.now()].filter((at) => performance.now() - at < CRASHES.windowMs);
        if (crashes.length >= CRASHES.most) throw unusable(`keeps ending. Its last output:\n${output}`);
        log.error({ exitCode, output }, 'the embedded Temporal ended; starting it again');
        await server.start().catch(cannotStart);
      }
    },

    async stop() {
      stopped = true;
      await server?.stop();
    },
  };
}
