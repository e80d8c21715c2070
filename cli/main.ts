#!/usr/bin/env node
import { readdirSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Command } from 'commander';
import { messageOf } from '../api/errors.js';
import { useInstalledTools } from '../sandbox/tool-path.js';
import { packagePath, VERSION } from '../api/package.js';

/** Each file in `commands/` is named for its command. Only the one asked for is loaded, which keeps start-up short. */
async function addCommands(program: Command, asked: string | undefined): Promise<void> {
  const folder = packagePath('dist', 'cli', 'commands');
  const files = readdirSync(folder).sort();
  for (const file of files.includes(`${asked}.js`) ? [`${asked}.js`] : files) {
    const module = (await import(pathToFileURL(`${folder}/${file}`).href)) as { default: (command: Command) => void };
    module.default(program.command(file.replace(/\.js$/, '')));
  }
}

// `fairlead render | head` closes the pipe early, which is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

useInstalledTools();
const program = new Command('fairlead')
  .description('Roll Kubernetes configuration out to many clusters')
  .version(VERSION);
try {
  await addCommands(program, process.argv[2]);
  await program.parseAsync();
} catch (error) {
  const message = messageOf(error);
  const asJson = process.env.FLEET_JSON_OUTPUT === 'true';
  console.error(asJson ? JSON.stringify({ fleetErrorMessage: message }) : `error: ${message}`);
  process.exit(process.exitCode || 1);
}
