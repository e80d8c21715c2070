import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { messageOf } from '../../api/errors.js';
import { byName } from '../../api/order.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { Informer } from '../../kube/informer.js';
import { connected, withKubeFlags, type KubeFlags } from '../connect.js';
import { noSuch } from '../lookup.js';
import { withOutputFlag, type OutputFlags } from '../print.js';
import { closeUp, overview } from '../status/view.js';
import { parseSubject, SERVED_KINDS } from '../subject.js';

interface Flags extends KubeFlags, OutputFlags {
  readonly watch?: boolean;
  readonly allNamespaces?: boolean;
}

const REDRAW_MS = 250;
/** A worker's death is no event, so the Leases are read again this often. */
const RECHECK_MS = 5000;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

async function status(client: KubeClient, workspace: string, text: string | undefined, flags: Flags): Promise<void> {
  const subject = text ? parseSubject(text) : undefined;
  const namespace = flags.allNamespaces && !subject ? undefined : workspace;
  const fieldSelector = subject && `metadata.name=${subject.name.replace(/[\\,=]/g, '\\$&')}`;
  const kinds = subject ? [SERVED_KINDS[subject.kind]] : Object.values(SERVED_KINDS);
  const caches = kinds.map((kind) => new Informer(client, kind, { namespace, fieldSelector, watchSeconds: 60 }));
  const view = async (): Promise<string> => {
    const objects = caches.flatMap((cache) => cache.list().sort(byName));
    if (!subject) return overview(client, objects, namespace, flags);
    if (!objects[0]) throw noSuch(SERVED_KINDS[subject.kind], { namespace, name: subject.name });
    return closeUp(client, objects[0], flags);
  };

  try {
    // Beside the first kind, one that the hub lacks or the caller may not read is left out.
    const ready = caches.map((cache, index) =>
      cache
        .ready()
        .catch((error: unknown) => (index > 0 && hasCode(error, 403, 404) ? cache.stop() : Promise.reject(error))),
    );
    await Promise.all(ready);
    let shown = await view();
    const onScreen = flags.watch && process.stdout.isTTY && !flags.output;
    process.stdout.write((onScreen ? CLEAR_SCREEN : '') + shown);

    let dueAt = performance.now() + RECHECK_MS;
    for (const cache of caches) cache.onChange(() => (dueAt = 0));
    while (flags.watch) {
      await sleep(REDRAW_MS);
      if (performance.now() < dueAt) continue;
      dueAt = performance.now() + RECHECK_MS;
      const next = await view().catch((error: unknown) => `error: ${messageOf(error)}\n`);
      if (next !== shown)
        process.stdout.write((onScreen ? CLEAR_SCREEN : flags.output === 'yaml' ? '---\n' : '\n') + next);
      shown = next;
    }
  } finally {
    for (const cache of caches) cache.stop();
  }
}

export default (command: Command): void => {
  withOutputFlag(withKubeFlags(command))
    .description('Show where Bundles, sources, Schedules and policies stand')
    .argument('[name]', 'a Bundle, or KIND/NAME')
    .option('-w, --watch', 'keep it up to date')
    .option('-A, --all-namespaces', 'every workspace')
    .action((text: string | undefined, flags: Flags) =>
      connected(flags, (client, namespace) => status(client, namespace, text, flags)),
    );
};
