import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { execa } from 'execa';
import { LOOPBACK } from './ports.js';

/** Keeps the user's own git settings, such as signing and hooks, out of the sandbox. */
const GIT_ENV = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

/** Contents by path. Null removes a file or a folder. */
export type Changes = Readonly<Record<string, string | Uint8Array | null>>;

/** A repository with a work tree. A commit to it is served at once, with no push. */
export class GitRepository {
  constructor(
    readonly folder: string,
    readonly url: string,
  ) {}

  async git(...args: string[]): Promise<string> {
    const identity = ['-c', 'user.name=Sandbox', '-c', 'user.email=sandbox@example.com'];
    return (await execa('git', [...identity, ...args], { cwd: this.folder, env: GIT_ENV, stdin: 'ignore' })).stdout;
  }

  /** Returns the new commit's hash. */
  async commit(changes: Changes = {}, ...flags: string[]): Promise<string> {
    for (const [name, content] of Object.entries(changes)) {
      const path = join(this.folder, name);
      await (content === null ? rm(path, { recursive: true }) : mkdir(dirname(path), { recursive: true }));
      if (content !== null) await writeFile(path, content);
    }
    await this.git('add', '--all');
    await this.git('commit', '--quiet', '--allow-empty', '--message=Change', ...flags);
    return this.git('rev-parse', 'HEAD');
  }
}

export interface GitServer {
  readonly url: string;
  /** Sees each request first, and returns true if it has dealt with it. Tests use it for logins and faults. */
  intercept?: (request: IncomingMessage, response: ServerResponse) => boolean;
  create(name: string, branch?: string): Promise<GitRepository>;
  stop(): Promise<void>;
}

/** Serves the repositories in a folder, read-only, by git's smart HTTP protocol on loopback. */
export async function startGitServer(root: string, tls?: { key: string; cert: string }): Promise<GitServer> {
  const listener = (request: IncomingMessage, response: ServerResponse) => {
    if (!served.intercept?.(request, response)) uploadPack(root, request, response);
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, LOOPBACK), 'listening');
  const url = `${tls ? 'https' : 'http'}://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const served: GitServer = {
    url,
    async create(name, branch = 'main') {
      const repository = new GitRepository(join(root, name), `${url}/${name}.git`);
      await mkdir(repository.folder, { recursive: true });
      await repository.git('init', '--quiet', '--template=', `--initial-branch=${branch}`);
      return repository;
    },
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
  return served;
}

function uploadPack(root: string, request: IncomingMessage, response: ServerResponse): void {
  const [, name = '', listing] =
    /^\/([\w-]+)(?:\.git)?\/(?:(info\/refs)\?service=)?git-upload-pack$/.exec(request.url ?? '') ?? [];
  if (!name || !existsSync(join(root, name))) return void response.writeHead(404).end();
  const protocol = String(request.headers['git-protocol'] ?? '');
  const flags = listing ? ['--stateless-rpc', '--advertise-refs'] : ['--stateless-rpc'];
  const child = spawn('git', ['upload-pack', ...flags, join(root, name)], {
    env: { ...process.env, ...GIT_ENV, GIT_PROTOCOL: protocol },
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  response.writeHead(200, { 'content-type': `application/x-git-upload-pack-${listing ? 'advertisement' : 'result'}` });
  if (listing && !protocol.includes('version=2')) response.write('001e# service=git-upload-pack\n0000');
  const input = request.headers['content-encoding'] === 'gzip' ? request.pipe(createGunzip()) : request;
  input.on('error', () => child.kill()).pipe(child.stdin.on('error', () => undefined));
  pipeline(child.stdout, response, () => child.kill());
}
