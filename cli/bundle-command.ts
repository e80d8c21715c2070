import type { Command } from 'commander';
import { BUNDLE, type Bundle } from '../api/bundle.js';
import type { KubeClient } from '../kube/client.js';
import { connected, withKubeFlags, type KubeFlags } from './connect.js';
import { mustGet } from './lookup.js';
import { bundleName } from './subject.js';

/** Makes a command that takes one Bundle's name, and acts on that Bundle as the hub has it now. */
export function onBundle<Flags>(
  command: Command,
  act: (client: KubeClient, bundle: Bundle, flags: Flags) => Promise<void>,
): void {
  withKubeFlags(command)
    .argument('<bundle>')
    .action((name: string, flags: Flags & KubeFlags) =>
      connected(flags, async (client, namespace) =>
        act(client, await mustGet(client, BUNDLE, { namespace, name: bundleName(name) }), flags),
      ),
    );
}
