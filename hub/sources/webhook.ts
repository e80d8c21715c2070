import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { secretText } from '../../api/core.js';
import { messageOf } from '../../api/errors.js';
import { GIT_REPO, type GitRepo } from '../../api/git-repo.js';
import { parseGitUrl } from '../../api/git-url.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import { refNameOf } from '../../planning/git-refs.js';
import type { Sources } from './sources.js';
import { PROVIDERS, textsAt, type Delivery, type Provider } from './webhook-providers.js';

/** In the system namespace, for GitRepos that name no Secret of their own. */
const SHARED_SECRET = 'gitjob-webhook';
const MAX_BODY_BYTES = 5 * 1024 * 1024;
const MAX_URLS = 10;

type Reply = readonly [status: number, text: string];

function identityOf(url = ''): string | undefined {
  try {
    return parseGitUrl(url).identity;
  } catch {
    return undefined;
  }
}

const shortRef = (ref: string) => ref.replace(/^refs\/(heads|tags)\//, '');

/**
 * Listens for pushes. A verified one is noted in the status of each GitRepo that it concerns, and the shard that owns
 * the GitRepo answers that by polling. Nothing in a payload decides what is deployed.
 */
export async function serveWebhooks(repos: Sources<GitRepo>, port: number, address: string): Promise<Server> {
  const { hub } = repos;
  const reposAt = repos.cache.index(({ spec }) => identityOf(spec?.repo));
  const shared = { namespace: hub.systemNamespace, name: SHARED_SECRET };

  async function verifies(provider: Provider, delivery: Delivery, ref: ObjectRef): Promise<boolean> {
    // Asking the cache first keeps a stranger's requests from becoming requests to the hub.
    const secret = (await hub.secrets.watch(ref.namespace ?? '')).get(ref) && (await hub.secrets.get(ref));
    return !!secret && provider.verify(delivery, (key) => secretText(secret, key)?.trim() || undefined);
  }

  async function receive(provider: Provider, delivery: Delivery, payload: unknown): Promise<Reply> {
    const urls = provider.urls.flatMap((path) => textsAt(payload, path)).slice(0, MAX_URLS);
    const named = [...new Set(urls.map(identityOf))].flatMap((identity) => reposAt(identity ?? ''));
    const verdicts = new Map<string, Promise<boolean>>();
    const verdictOf = (ref: ObjectRef) => {
      if (!verdicts.has(keyOf(ref))) verdicts.set(keyOf(ref), verifies(provider, delivery, ref));
      return verdicts.get(keyOf(ref));
    };
    const verified: GitRepo[] = [];
    for (const repo of named) {
      const name = repo.spec?.webhookSecret;
      if (await verdictOf(name ? { namespace: repo.metadata.namespace, name } : shared)) verified.push(repo);
    }
    // The answer is the same whether or not a GitRepo has that URL.
    if (verified.length === 0 && !(await verdictOf(shared))) {
      hub.log.warn({ provider: provider.name, gitRepos: named.length }, 'refused a webhook that no Secret verifies');
      return [
        401,
        `no Secret verifies this ${provider.name} webhook. Check spec.webhookSecret, or the Secret ${SHARED_SECRET}`,
      ];
    }

    const pushed = new Set(textsAt(payload, provider.refs).map(shortRef));
    const follows = (ref: string) => ref === 'HEAD' || pushed.size === 0 || pushed.has(shortRef(ref));
    const concerned = verified.filter(({ spec }) => follows(refNameOf(spec ?? {})));
    const status = {
      lastWebhookTime: new Date().toISOString(),
      webhookCommit: textsAt(payload, provider.commits)
        .slice(0, 1)
        .find((commit) => /^[0-9a-f]{40}$/.test(commit)),
    };
    const notes = concerned.map(({ metadata }) =>
      hub.client.patch(GIT_REPO, metadata, { status }, { subresource: 'status' }),
    );
    const failed = (await Promise.allSettled(notes)).some((note) => note.status === 'rejected');
    return failed
      ? [503, 'the hub did not take the webhook; send it again']
      : [200, `polling ${concerned.length} GitRepos`];
  }

  async function answer(request: IncomingMessage): Promise<Reply> {
    if (request.method !== 'POST') return [405, 'send webhooks by POST'];
    const header = (name: string) => request.headers[name]?.toString();
    const provider = PROVIDERS.find(({ headers }) => headers.some(header));
    if (!provider) return [400, `not a webhook of ${PROVIDERS.map(({ name }) => name).join(', ')}`];
    const body = await readBody(request);
    if (!body) return [413, `the body is over the limit of ${MAX_BODY_BYTES} bytes`];
    const payload = parsePayload(body, header('content-type'));
    return payload === undefined ? [400, 'the body is not JSON'] : receive(provider, { header, body }, payload);
  }

  const server = createServer(
    { requestTimeout: 10_000, headersTimeout: 5000, connectionsCheckingInterval: 1000 },
    (request, response) => {
      const send = ([status, text]: Reply) =>
        void response.writeHead(status, { 'content-type': 'text/plain' }).end(`${text}\n`);
      answer(request).then(send, (error: unknown) => {
        hub.log.warn({ error: messageOf(error) }, 'could not handle a webhook');
        send([500, 'could not handle the webhook']);
      });
    },
  );
  server.maxConnections = 100;
  await once(server.listen({ port, host: address, signal: hub.signal }), 'listening');
  hub.log.info({ port }, 'listening for webhooks');
  return server;
}

/** Undefined past the limit. The rest is then discarded as it comes, so that the sender gets to read the refusal. */
function readBody(request: IncomingMessage): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) =>
      (size += chunk.length) > MAX_BODY_BYTES ? resolve(undefined) : chunks.push(chunk),
    );
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

/** GitHub sends a form unless its hook is set to JSON. */
function parsePayload(body: Buffer, type = ''): unknown {
  const form = type.includes('x-www-form-urlencoded') ? new URLSearchParams(body.toString()).get('payload') : null;
  try {
    return JSON.parse(form ?? body.toString());
  } catch {
    return undefined;
  }
}
