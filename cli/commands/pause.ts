import type { Command } from 'commander';
import { onBundle } from '../bundle-command.js';
import { setPaused } from '../pausing.js';

export default (command: Command): void => {
  command.description("Stop a Bundle's updates, removals and drift correction until it is resumed");
  onBundle(command, (client, bundle) => setPaused(client, bundle, true));
};
