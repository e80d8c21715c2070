import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Duplex } from 'node:stream';
import { withSlot } from './tool-slots.js';
import { withTempFolder } from './temp-folder.js';

export type Tool = 'git' | 'helm' | 'kubectl' | 'kustomize';

export interface ToolOptions {
  readonly cwd?: string;
  /** Added to the few variables that a tool inherits. Secrets go here or in `input`, never in arguments. */
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: string | Uint8Array;
  /** Counted from the start of the process. Default: one minute. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** The cap on standard output. Default: 128 MiB. */
  readonly maxOutputBytes?: number;
  /** Names the server that the tool talks to, so that a server that hangs delays only its own runs. */
  readonly remote?: string;
  /** Opens the tool's file descriptor 3 as a socket, and is handed our end of it. */
  readonly channel?: (socket: Duplex) => void;
}

export interface ToolOutput {
  readonly stdout: string;
  readonly stderr: string;
  /** Standard output before it was decoded. */
  readonly bytes: Buffer;
}

export class ToolError extends Error {
  override readonly name = 'ToolError';

  constructor(
    message: string,
    readonly reason: 'missing' | 'failed' | 'timeout' | 'output',
    readonly stderr = '',
    readonly exitCode?: number,
  ) {
    super(message);
  }
}

const INHERITED = /^(PATH|TMPDIR|SSL_CERT_(FILE|DIR)|(HTTPS?|ALL|NO)_PROXY|(https?|all|no)_proxy)$/;
const STDERR_BYTES = 64 * 1024;
const GRACE_MS = 2000;
const COMMAND_NOT_FOUND = 127;

// The tool leads a process group with one more member, which waits on a pipe from us and then kills the group. The
// pipe closes however we end, SIGKILL included, so no tool or child of a tool outlives us.
const GUARD = `(trap '' TERM; read _ <&4; kill -9 0) >/dev/null 2>&1 3<&- & exec "$@" 4<&-`;

/** Runs a tool from PATH, with an empty HOME. Rejects with a `ToolError`, or with the signal's reason once aborted. */
export function runTool(tool: Tool, args: readonly string[], options: ToolOptions = {}): Promise<ToolOutput> {
  return withSlot(tool, options, () => withTempFolder((home) => execute(tool, args, home, options)));
}

function environment(home: string, extra: ToolOptions['env']): NodeJS.ProcessEnv {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name)));
  return { ...inherited, HOME: home, LC_ALL: 'C', ...extra };
}

function execute(tool: Tool, args: readonly string[], home: string, options: ToolOptions): Promise<ToolOutput> {
  const { signal, timeoutMs = 60_000, maxOutputBytes = 128 * 1024 * 1024 } = options;
  signal?.throwIfAborted();
  const child = spawn('/bin/sh', ['-c', GUARD, 'sh', tool, ...args], {
    cwd: options.cwd ?? home,
    env: environment(home, options.env),
    stdio: ['pipe', 'pipe', 'pipe', options.channel ? 'pipe' : 'ignore', 'pipe'],
    detached: true,
  }) as ChildProcessWithoutNullStreams;
  const killGroup = () => child.stdio[4]?.destroy();
  options.channel?.(child.stdio[3] as Duplex);

  let stopped: { reason: unknown } | undefined;
  let grace: NodeJS.Timeout | undefined;
  function stop(reason: unknown): void {
    if (stopped) return;
    stopped = { reason };
    // SIGTERM comes first: on it, git removes its locks and helm marks its release failed.
    child.kill('SIGTERM');
    grace = setTimeout(killGroup, GRACE_MS);
  }
  const abort = () => stop(signal?.reason);
  signal?.addEventListener('abort', abort);
  const deadline = setTimeout(
    () => stop(new ToolError(`${tool} did not finish within ${timeoutMs / 1000} s and was stopped`, 'timeout')),
    timeoutMs,
  );

  const chunks: Buffer[] = [];
  let size = 0;
  child.stdout.on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (size <= maxOutputBytes) chunks.push(chunk);
    else stop(new ToolError(`${tool} printed more than the limit of ${maxOutputBytes} bytes`, 'output'));
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-STDERR_BYTES)));
  // A tool that fails early closes its input; its exit code tells the real story.
  child.stdin.on('error', () => undefined).end(options.input);
  child.on('exit', killGroup);

  return new Promise<ToolOutput>((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, killedBy) => {
      if (stopped) return reject(stopped.reason);
      if (code !== 0) return reject(failure(tool, code, killedBy, stderr.trim()));
      const bytes = Buffer.concat(chunks);
      let text: string | undefined;
      resolve({
        bytes,
        stderr,
        get stdout() {
          return (text ??= bytes.toString());
        },
      });
    });
  }).finally(() => {
    clearTimeout(deadline);
    clearTimeout(grace);
    signal?.removeEventListener('abort', abort);
  });
}

function failure(tool: Tool, code: number | null, killedBy: string | null, stderr: string): ToolError {
  if (code === COMMAND_NOT_FOUND) {
    return new ToolError(`${tool} was not found on PATH. Install it, or add its folder to PATH`, 'missing');
  }
  const cause = stderr.replace(/^(Error|error|fatal): /, '') || `ended with ${killedBy ?? `exit code ${code}`}`;
  return new ToolError(`${tool}: ${cause}`, 'failed', stderr, code ?? undefined);
}
