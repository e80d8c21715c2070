import { once } from 'node:events';
import { createServer } from 'node:http';
import { InputError, messageOf } from '../../api/errors.js';
import type { Metrics } from './metrics.js';
import type { Vitals } from './vitals.js';

type Reply = readonly [status: number, text: string];

/**
 * Serves probes and metrics until the process ends. Neither probe fails for an outage of the hub or of Temporal: a
 * restart would cure nothing, and would lose the caches.
 */
export async function serveMonitoring(vitals: Vitals, metrics: Metrics, port: number, host: string): Promise<void> {
  let scrape: Promise<string> | undefined;

  async function answer(path: string | undefined): Promise<Reply> {
    const { phase } = vitals;
    if (path === '/healthz') return [200, `${phase}\n`];
    if (path === '/readyz') return [phase === 'standby' || phase === 'active' ? 200 : 503, `${phase}\n`];
    if (path !== '/metrics') return [404, 'try /metrics, /healthz or /readyz\n'];
    // Scrapes that overlap share one computation.
    return [200, await (scrape ??= metrics.text().finally(() => (scrape = undefined)))];
  }

  const server = createServer((request, response) => {
    void answer(request.url?.split('?')[0])
      .catch((error: unknown): Reply => [500, `${messageOf(error)}\n`])
      .then(([status, text]) => response.writeHead(status, { 'content-type': metrics.contentType }).end(text));
  });
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new InputError(`cannot serve metrics: ${messageOf(error)}; check --metrics-port and --bind-address`);
  });
}
