import type { Command } from 'commander';
import add from '../cluster/add.js';
import token from '../cluster/token.js';

export default (command: Command): void => {
  command.description('Manage the clusters that the hub deploys to');
  add(command.command('add'));
  token(command.command('token'));
};
