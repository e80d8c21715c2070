import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Pool } from 'undici';
import { NAMESPACE } from '../api/core.js';
import { KUEUE_API_VERSION } from '../api/kueue.js';
import type { Credentials } from '../sandbox/kubeconfig.js';
import { installKueueCrds, standInKueueCrds } from '../sandbox/kueue.js';
import { LOOPBACK } from '../sandbox/ports.js';
import type { Sandbox, SandboxCluster } from '../sandbox/sandbox.js';
import { inParallel } from './hub.js';

/** The one namespace that a virtual cluster's LocalQueues can be in. */
export const QUEUE_NAMESPACE = 'default';

const KUEUE_PATH = new RegExp(`^(/apis/${KUEUE_API_VERSION})(?:/namespaces/${QUEUE_NAMESPACE})?/`);
const inNamespace = (name: string) => `"namespace":"${name}"`;

/**
 * Makes one real API server look like many clusters, each with Kueue objects of its own. A proxy serves each under a
 * path, and keeps its objects in a namespace of the same name. All else, such as the nodes, is shared.
 */
export async function startVirtualClusters(
  sandbox: Sandbox,
  server: SandboxCluster,
  names: readonly string[],
): Promise<Credentials[]> {
  await installKueueCrds(server, standInKueueCrds({ allNamespaced: true }));
  await inParallel(names, (name) => server.client.create(NAMESPACE, { metadata: { name } }));
  const upstream = new Pool(server.url, { connect: { ca: server.ca }, connections: 64 });
  // A watch holds its connection, and a hundred of them would leave none for requests.
  const watches = new Pool(server.url, { connect: { ca: server.ca } });

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, name = '', path = ''] = /^\/([^/]+)(.*)/.exec(request.url ?? '') ?? [];
    const { authorization, accept, 'content-type': type } = request.headers;
    const isWatch = path.includes('watch=true');
    const reply = await (isWatch ? watches : upstream).request({
      method: request.method ?? 'GET',
      path: path.replace(KUEUE_PATH, `$1/namespaces/${name}/`),
      headers: { authorization, accept, 'content-type': type },
      body: (await text(request)).replace(inNamespace(QUEUE_NAMESPACE), inNamespace(name)) || undefined,
    });
    if (isWatch) {
      response.writeHead(reply.statusCode).flushHeaders();
      return pipeline(reply.body, response);
    }
    const shown = path.includes('/localqueues') ? QUEUE_NAMESPACE : '';
    const body = (await reply.body.text()).replaceAll(inNamespace(name), inNamespace(shown));
    response.writeHead(reply.statusCode, { 'content-type': 'application/json' }).end(body);
  }

  const tls = { cert: server.ca, key: await readFile(server.keyPath), keepAliveTimeout: 0 };
  const proxy = createServer(
    tls,
    (request, response) => void forward(request, response).catch(() => response.destroy()),
  );
  await once(proxy.listen(0, LOOPBACK), 'listening');
  sandbox.onStop(() => {
    proxy.close().closeAllConnections();
    return Promise.all([upstream.destroy(), watches.destroy()]);
  });
  const origin = `https://${LOOPBACK}:${(proxy.address() as AddressInfo).port}`;
  return names.map((name) => ({ name, ca: server.ca, token: server.token, url: `${origin}/${name}` }));
}
