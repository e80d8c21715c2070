#!/usr/bin/env node
// Runs program.js with the bytecode that the same command left last time. Compiling is half of a short command's run.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';
import { cacheFolder } from '../api/cache-folder.js';
import { sha1 } from '../api/digest.js';

/** Set by the build. */
declare const PROGRAM_DIGEST: string;

const LONG_RUNNING = ['worker', 'agent'];

const [command = '', ...rest] = process.argv.slice(2);

/** Bytecode covers only what has run, and flags decide what runs. */
function cacheFile(): string {
  const flags = rest.flatMap((argument) => /^--?[a-z][-a-z]*/.exec(argument) ?? []);
  return join(cacheFolder('code'), sha1([command, ...new Set(flags.sort())].join(' ')));
}

/** V8 checks its own version, but trusts that bytecode is whole and belongs to the script. */
const sealOf = (code: Buffer) => Buffer.from(PROGRAM_DIGEST + sha1(code));

function recall(): Buffer | undefined {
  const stored = readFileSync(cacheFile());
  const at = sealOf(Buffer.alloc(0)).length;
  return sealOf(stored.subarray(at)).equals(stored.subarray(0, at)) ? stored.subarray(at) : undefined;
}

function keep(script: Script): void {
  const file = cacheFile();
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const code = script.createCachedData();
  writeFileSync(`${file}.${process.pid}`, Buffer.concat([sealOf(code), code]));
  renameSync(`${file}.${process.pid}`, file);
}

/** A cache that is missing or cannot be written only costs time. */
function ifCaching<T>(work: () => T): T | undefined {
  try {
    return LONG_RUNNING.includes(command) ? undefined : work();
  } catch {
    return undefined;
  }
}

const filename = fileURLToPath(new URL('program.js', import.meta.url));
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData: ifCaching(recall) });
if (script.cachedDataRejected !== false) process.on('exit', (code) => code === 0 && ifCaching(() => keep(script)));
(script.runInThisContext() as (require: NodeJS.Require, url: string) => void)(createRequire(filename), import.meta.url);
