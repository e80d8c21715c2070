import type { Command } from 'commander';
import { fleetJsonSchema } from '../../bundles/scan/fleet-yaml.js';

export default (command: Command): void => {
  command
    .description('Print the JSON Schema of fleet.yaml, for editors')
    .action(() => console.log(JSON.stringify(fleetJsonSchema(), null, 2)));
};
