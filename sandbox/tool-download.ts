import { createHash } from 'node:crypto';
import { chmod, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { extract } from 'tar';
import { EnvHttpProxyAgent, fetch } from 'undici';
import { messageOf } from '../api/errors.js';
import { TOOLS, type Download, type ToolName } from './tool-table.js';

const DOWNLOAD_TIMEOUT_MS = 15 * 60_000;

export function downloadOf(name: ToolName, os: string = process.platform, nodeArch: string = process.arch): Download {
  const { platforms, download, version } = TOOLS[name];
  const arch = nodeArch === 'x64' ? 'amd64' : nodeArch;
  if (!platforms.includes(`${os}/${arch}`)) {
    throw new Error(`there is no release download for ${os}/${arch}, only for ${platforms.join(', ')}`);
  }
  return download(version, os, arch);
}

async function fetchBytes(url: string): Promise<Buffer> {
  const dispatcher = new EnvHttpProxyAgent();
  try {
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    throw new Error(`cannot download ${url}: ${messageOf((error as Error).cause ?? error)}`);
  } finally {
    await dispatcher.destroy();
  }
}

/** Reads `sha256sum` output, or a file that holds one bare digest. */
function publishedDigest(checksums: string, file: string): string | undefined {
  const lines = [...checksums.matchAll(/^([0-9a-f]{64})(?:[ *]+(\S+))?\s*$/gm)];
  return lines.find(([, , listed]) => listed === undefined || basename(listed) === file)?.[1];
}

/** Saves the program at `destination`. Nothing is written until the checksum matches. */
export async function downloadTool({ url, checksumsUrl, member }: Download, destination: string): Promise<void> {
  const file = basename(url);
  const expected = publishedDigest((await fetchBytes(checksumsUrl)).toString(), file);
  if (!expected) throw new Error(`${checksumsUrl} lists no checksum for ${file}`);
  const bytes = await fetchBytes(url);
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== expected) throw new Error(`${url} has the checksum ${actual}, but its makers publish ${expected}`);

  const unpacked = `${destination}.unpacked`;
  await mkdir(member ? unpacked : dirname(destination), { recursive: true });
  if (member) {
    await writeFile(join(unpacked, file), bytes);
    await extract({ file: join(unpacked, file), cwd: unpacked }, [member]);
    await rename(join(unpacked, member), destination);
    await rm(unpacked, { recursive: true });
  } else {
    await writeFile(destination, bytes);
  }
  await chmod(destination, 0o755);
}
