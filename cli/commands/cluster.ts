import type { Command } from 'commander';
import add from '../cluster/add.js';

export default (command: Command): void => {
  command.description('Manage the clusters that the hub deploys to');
  add(command.command('add'));
};
