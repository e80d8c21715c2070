import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { DYNAMIC_CONFIG, SQLITE_PRAGMAS } from '../temporal-config/server.js';
import { freePort, LOOPBACK, retryPortClash } from './ports.js';
import { TetheredProcess } from './process.js';
import { startServer, type Server } from './server.js';
import { ensureTools } from './tools.js';

export interface EmbeddedTemporalOptions {
  readonly dbFile: string;
  /** Created beside `default`. */
  readonly namespace?: string;
  /** `true` serves the web UI on a free port. */
  readonly ui?: boolean | number;
  readonly port?: number;
}

export interface EmbeddedTemporal extends Server {
  readonly address: string;
  readonly uiUrl?: string;
}

const pairs = (flag: string, settings: object) =>
  Object.entries(settings).map(([key, value]) => `--${flag}=${key}=${value}`);

/** Temporal's single-process server on a SQLite file. It has no authentication, so it listens on loopback only. */
export async function startEmbeddedTemporal(options: EmbeddedTemporalOptions): Promise<EmbeddedTemporal> {
  const { dbFile, namespace = 'default', ui = false } = options;
  await ensureTools(['temporal']);
  await mkdir(dirname(dbFile), { recursive: true, mode: 0o700 });
  return retryPortClash(async () => {
    const port = options.port ?? (await freePort());
    const uiPort = ui === true ? await freePort() : ui;
    const args = [
      ...['server', 'start-dev', `--ip=${LOOPBACK}`, `--port=${port}`, `--db-filename=${dbFile}`],
      ...(namespace === 'default' ? [] : [`--namespace=${namespace}`]),
      uiPort ? `--ui-port=${uiPort}` : '--headless',
      ...pairs('sqlite-pragma', SQLITE_PRAGMAS),
      ...pairs('dynamic-config-value', DYNAMIC_CONFIG),
    ];
    const server = await startServer(
      () => new TetheredProcess('temporal', args),
      (child) => child.untilOutput(/^(Temporal )?Server: /),
    );
    return { ...server, address: `${LOOPBACK}:${port}`, uiUrl: uiPort ? `http://${LOOPBACK}:${uiPort}` : undefined };
  });
}
