import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { pipeline, Transform } from 'node:stream';
import type { ApiServer } from './api-server.js';
import { kubeconfigText, type Credentials } from './kubeconfig.js';
import { LOOPBACK } from './ports.js';

export interface SeenRequest {
  readonly method: string;
  /** With its query. */
  readonly path: string;
}

export interface Fault {
  readonly method?: string | RegExp;
  readonly path?: RegExp;
  /** A status code to answer with; `hang` never answers; `drop` closes the connection; `lose-reply` forwards first. */
  readonly reply: number | 'hang' | 'drop' | 'lose-reply';
  /** How many requests it affects. The default is all of them, until it is removed. */
  readonly times?: number;
}

export interface InjectedFault {
  hits: number;
  remove(): void;
}

/** `silent` accepts connections and never answers, not even the TLS handshake; `reset` closes them at once. */
export type ProxyMode = 'forward' | 'silent' | 'reset';

export interface FaultProxy extends Credentials {
  readonly kubeconfig: string;
  readonly requests: SeenRequest[];
  /** How many connections it has accepted. */
  connections(): number;
  inject(fault: Fault): InjectedFault;
  /** Holds back the bodies of replies to these paths, those of open watches too, until it is removed. None is lost. */
  delay(path: RegExp): InjectedFault;
  /** Also closes the connections that are open. */
  setMode(mode: ProxyMode): void;
  dropConnections(): void;
  stop(): Promise<void>;
}

const REASONS: Record<number, string> = {
  403: 'Forbidden',
  404: 'NotFound',
  409: 'Conflict',
  410: 'Expired',
  429: 'TooManyRequests',
};

function matches(fault: Fault, { method, path }: SeenRequest): boolean {
  return new RegExp(fault.method ?? '').test(method) && (fault.path?.test(path) ?? true);
}

function refuse(response: ServerResponse, code: number): void {
  const reason = REASONS[code] ?? 'InternalError';
  const status = { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message: `injected ${reason}` };
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(status));
}

/** Stands in front of a sandbox API server, with that server's certificate, and misbehaves on request. */
export async function startFaultProxy(api: ApiServer, mode: ProxyMode = 'forward'): Promise<FaultProxy> {
  const requests: SeenRequest[] = [];
  const faults = new Map<InjectedFault, Fault>();
  const delays = new Map<InjectedFault, { path: RegExp; lifted: Promise<unknown> }>();
  const sockets = new Set<Socket>();
  const agent = new https.Agent({ ca: api.ca, keepAlive: true });
  const { port } = new URL(api.url);
  let accepted = 0;

  function takeFault(seen: SeenRequest): Fault['reply'] | undefined {
    for (const [injected, fault] of faults) {
      if (injected.hits >= (fault.times ?? Infinity) || !matches(fault, seen)) continue;
      injected.hits++;
      return fault.reply;
    }
  }

  function delayed({ path }: SeenRequest): Transform {
    return new Transform({
      transform(chunk: Buffer, _, pass) {
        const [injected, delay] = [...delays].find(([, each]) => each.path.test(path)) ?? [];
        if (!injected || !delay) return pass(null, chunk);
        injected.hits++;
        void delay.lifted.then(() => pass(null, chunk));
      },
    });
  }

  function handle(request: IncomingMessage, response: ServerResponse): void {
    const seen = { method: request.method ?? '', path: request.url ?? '' };
    requests.push(seen);
    const fault = takeFault(seen);
    if (fault === 'hang') return;
    if (fault === 'drop') return void response.destroy();
    if (typeof fault === 'number') return refuse(response, fault);
    const upstream = https.request({ ...seen, host: LOOPBACK, port, agent, headers: request.headers }, (reply) => {
      if (fault === 'lose-reply') return void response.destroy();
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      pipeline(reply, delayed(seen), response, () => undefined);
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  }

  const front = https.createServer({ cert: api.ca, key: await readFile(api.keyPath), keepAliveTimeout: 0 }, handle);
  const listener = createServer((socket) => {
    accepted++;
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => undefined);
    if (mode === 'forward') front.emit('connection', socket);
    else if (mode === 'reset') socket.resetAndDestroy();
    else socket.resume();
  });
  await once(listener.listen(0, LOOPBACK), 'listening');

  const dropConnections = () => sockets.forEach((socket) => socket.destroy());
  const url = `https://${LOOPBACK}:${(listener.address() as AddressInfo).port}`;
  const credentials = { name: api.name, ca: api.ca, token: api.token, url };
  return {
    ...credentials,
    kubeconfig: kubeconfigText(credentials),
    requests,
    connections: () => accepted,
    dropConnections,
    inject(fault) {
      const injected: InjectedFault = { hits: 0, remove: () => void faults.delete(injected) };
      faults.set(injected, fault);
      return injected;
    },
    delay(path) {
      const removed = new AbortController();
      const injected: InjectedFault = { hits: 0, remove: () => void (delays.delete(injected) && removed.abort()) };
      delays.set(injected, { path, lifted: once(removed.signal, 'abort') });
      return injected;
    },
    setMode(next) {
      mode = next;
      dropConnections();
    },
    async stop() {
      listener.close();
      dropConnections();
      agent.destroy();
      await once(listener, 'close');
    },
  };
}
