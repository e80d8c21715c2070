import { Option, type Command } from 'commander';

export default (command: Command): void => {
  command
    .description('Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`')
    .addOption(new Option('-o, --output <format>', 'the output format').choices(['yaml', 'json']).default('yaml'))
    .action(async ({ output }: { output: string }) => {
      const items = (await import('../../api/crds.js')).crds();
      if (output === 'json') console.log(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2));
      else process.stdout.write((await import('../../api/yaml.js')).toYamlStream(items));
    });
};
