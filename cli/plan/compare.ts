import { InputError } from '../../api/errors.js';
import { contentNameOf } from '../../api/hashes.js';
import type { Manifest } from '../../api/object.js';
import { renderOffline } from '../../bundles/render/offline.js';
import { prepareRender } from '../../bundles/render/prepare.js';
import { provePure } from '../../bundles/render/purity.js';
import { releaseOf } from '../../bundles/render/release.js';
import type { RenderRequest } from '../../bundles/render/rendered.js';
import { someOf } from '../../planning/rollout/wording.js';
import { changedPaths, diffObjects, diffValues } from './object-diff.js';
import type { Difference } from './report.js';
import type { Version } from './versions.js';

/** One cluster's move. A side is missing when the cluster gains or loses the Bundle. */
export interface Move {
  readonly before?: Version;
  readonly after?: Version;
}

export interface CompareOptions {
  /** How many different moves of one Bundle may run helm. */
  readonly maxRenders: number;
  readonly kubeVersion?: string;
}

export type Comparison = Difference | { readonly error: string };

const NOTHING: readonly Manifest[] = [];
const valuesOf = (version?: Version) => JSON.parse(version?.values || '{}') as Record<string, unknown>;

function remembered<K, V>(memory: Map<K, V>, key: K, compute: () => V): V {
  if (!memory.has(key)) memory.set(key, compute());
  return memory.get(key) as V;
}

/** Works out what one Bundle's moves do to objects. Each distinct version is rendered once, and each pair compared once. */
export class Comparer {
  readonly warnings = new Set<string>();
  private readonly renders = new Map<string, Promise<readonly Manifest[]>>();
  private readonly diffs = new Map<readonly Manifest[], Map<readonly Manifest[], Map<string, Difference>>>();

  constructor(
    private readonly name: string,
    private readonly options: CompareOptions,
  ) {}

  async compareAll(moves: readonly Move[]): Promise<Comparison[]> {
    const keyOf = ({ before, after }: Move) => `${before?.id} ${before?.unknown} ${after?.id}`;
    const distinct = [...new Map(moves.map((move) => [keyOf(move), move])).values()];
    const outlined = await Promise.all(distinct.map((move) => this.outline(move)));

    // Values that differ on every cluster would take two runs of helm each, so one of each sort goes first.
    const seen = new Map<string, number>();
    const ranked = outlined.map((move) => ({
      move,
      rank: seen.set(move.sort, (seen.get(move.sort) ?? 0) + 1).get(move.sort)!,
    }));
    let allowance = this.options.maxRenders;
    const results = new Map(
      ranked
        .sort((a, b) => a.rank - b.rank)
        .map(({ move }) => [keyOf(move), this.compare(move, !move.needsHelm || allowance-- > 0)]),
    );
    return Promise.all(moves.map((move) => results.get(keyOf(move))!));
  }

  private request(version: Version): RenderRequest {
    const { id, resources, options } = version;
    const helm = { ...options.helm, values: valuesOf(version) };
    return { name: this.name, resources, options: { ...options, helm }, contentName: contentNameOf(id) };
  }

  /** All that can be said of a move without running helm. */
  private async outline({ before, after }: Move) {
    const [old, next] = await Promise.all(
      [before, after].map(async (side) =>
        side && !side.unknown ? prepareRender(this.request(side)).catch(() => undefined) : undefined,
      ),
    );
    const needsHelm = old?.kind === 'chart' || next?.kind === 'chart';
    const notes: string[] = [];
    if (before && after) {
      const [from, to] = [before, after].map(({ options }) => releaseOf(this.name, options));
      if (from!.namespace !== to!.namespace) {
        notes.push(`Objects without a namespace are deleted in ${from!.namespace} and created in ${to!.namespace}.`);
      }
      const paths = needsHelm && !before.unknown ? changedPaths(valuesOf(before), valuesOf(after)) : [];
      if (paths.length > 0) notes.push(`Values that change: ${someOf(paths, 20)}.`);
      if (next?.kind === 'chart' && !provePure(next)) {
        notes.push('The chart may use lookup, random values or hooks, so the cluster can get other results.');
      }
    }
    if (before?.options.keepResources && !after) notes.push('The objects stay, because of keepResources.');
    const settings = [before, after].map((side) => side && settingsOf(side));
    const sort = JSON.stringify([notes, settings, contentNameOf(before?.id)]);
    return { before, after, needsHelm, notes, settings, sort };
  }

  private async compare(move: Awaited<ReturnType<Comparer['outline']>>, render: boolean): Promise<Comparison> {
    const { before, after, settings } = move;
    const notes = [...move.notes];
    let [old, next] = [NOTHING, NOTHING];
    if (!render) {
      notes.push(
        'Not rendered, as the values differ from cluster to cluster. Raise --max-renders to compare these too.',
      );
    } else {
      const [was, now] = await Promise.all([this.objectsOf(before), this.objectsOf(after, this.warnings)]);
      if (typeof now === 'string') return { error: now };
      if (typeof was === 'string') notes.push(`What is deployed now cannot be shown: ${was}.`);
      else if (after || !before?.options.keepResources) old = was;
      next = now;
    }
    const forPair = remembered(
      remembered(this.diffs, old, () => new Map()),
      next,
      () => new Map<string, Difference>(),
    );
    return remembered(forPair, move.sort + notes.join(), () => {
      const diff = before && after ? diffValues(settings[0], settings[1]) : '';
      const objects = [
        ...(diff ? [{ action: 'change' as const, object: 'options', diff }] : []),
        ...diffObjects(old, next),
      ];
      return {
        objects,
        notes: objects.length + notes.length > 0 ? notes : ['No object changes; the release gets a new revision.'],
      };
    });
  }

  /** Text says why there are none. */
  private async objectsOf(version: Version | undefined, warnings?: Set<string>): Promise<readonly Manifest[] | string> {
    if (!version) return NOTHING;
    if (version.unknown) return version.unknown;
    try {
      return await remembered(this.renders, version.id, async () => {
        const { objects, hooks, warnings: found } = await renderOffline(this.request(version), this.options);
        for (const warning of found) warnings?.add(warning);
        return hooks.length > 0 ? [...objects, ...hooks] : objects;
      });
    } catch (error) {
      if (error instanceof InputError) return error.message;
      throw error;
    }
  }
}

/** The options as a reviewer would compare them: templates may hold secrets, and an empty `helm` says nothing. */
function settingsOf({ options: { helm: { templateValues: _, ...helm } = {}, ...options } }: Version): unknown {
  return JSON.parse(JSON.stringify({ ...options, ...(Object.keys(helm).length > 0 && { helm }) }));
}
