import { adoptedHead } from '../../api/adoption.js';
import { GIT_REPO } from '../../api/git-repo.js';
import { keyOf } from '../../api/object.js';
import { SOURCE_ANNOTATION } from '../../api/source-sync.js';
import { isBuiltFrom, outputsOf, stamped } from './fingerprints.js';
import type { Accepted, Build, Source } from './source.js';
import type { Sources } from './sources.js';
import type { Status } from './status.js';
import { prepareWrites } from './write-bundles.js';
import { beginWriting } from './writing.js';

const MAX_WARNINGS = 20;
const MAX_WARNING_LENGTH = 500;

/** True if the Bundles are those of the last sync, and that sync had these inputs. */
export async function isInSync<T extends Source>(
  sources: Sources<T>,
  { metadata, status }: T,
  inputs: string,
): Promise<boolean> {
  const secrets = await sources.hub.secrets.watch(metadata.namespace ?? '');
  return (
    status?.sync?.inputs === inputs &&
    status.sync.outputs === outputsOf(status.sync.bundles, sources.bundlesOf(metadata), secrets)
  );
}

/** Builds and checks all of a source's Bundles, then writes those that changed. Returns what the status should record. */
export async function sync<T extends Source>(
  sources: Sources<T>,
  source: T,
  { accepted, head, inputs, signal }: { accepted: Accepted; head: string; inputs: string; signal: AbortSignal },
): Promise<Status> {
  const { hub } = sources;
  const { metadata } = source;
  const secrets = await hub.secrets.watch(metadata.namespace ?? '');
  const before = new Map(sources.bundlesOf(metadata).map((bundle) => [bundle.metadata.name, bundle]));
  const isCurrent = (name: string, from: string) => isBuiltFrom(before.get(name), from, secrets);
  // After a takeover, a GitRepo keeps the Bundles that Fleet built from its commit, and a HelmOp its chart version.
  const adopted = source.status?.sync ? undefined : adoptedHead(source, [...before.values()]);
  const build: Build =
    sources.kind.kind === GIT_REPO.kind && adopted === head
      ? { names: [...before.keys()], changed: [], warnings: [], fields: { commit: head } }
      : await accepted.build(head || (adopted ?? ''), { isCurrent, signal });
  const { names, changed, misses = [], warnings, fields } = build;
  const bundles = changed.map(stamped);
  const write = await prepareWrites(hub.client, bundles, signal);
  signal.throwIfAborted();
  await beginWriting(
    hub,
    sources.bundlesOf(metadata),
    bundles.map((bundle) => bundle.metadata.name),
    signal,
  );
  await write();
  hub.log.info(
    { kind: sources.kind.kind, source: keyOf(metadata), ...fields, bundles: names.length, changed: changed.length },
    'synced',
  );

  const wanted = new Set(names);
  const after = sources.bundlesOf(metadata).filter((bundle) => wanted.has(bundle.metadata.name));
  const all = [
    ...warnings,
    ...after.flatMap((bundle) => bundle.metadata.annotations?.[SOURCE_ANNOTATION.warnings]?.split('\n') ?? []),
  ];
  const shown = all.slice(0, MAX_WARNINGS).map((warning) => [...warning].slice(0, MAX_WARNING_LENGTH).join(''));
  if (all.length > shown.length)
    shown.push(`and ${all.length - shown.length} more; "fairlead validate" lists them all`);
  return {
    ...fields,
    sync: {
      inputs,
      outputs: outputsOf(names, after, secrets),
      bundles: [...names],
      misses: misses.length > 0 ? [...misses] : undefined,
    },
    warnings: shown.length > 0 ? shown : undefined,
  };
}
