import pLimit from 'p-limit';
import { messageOf } from '../../api/errors.js';
import { maskMessage, secretsInObjects } from '../../bundles/render/mask.js';
import { ApiError } from '../../kube/errors.js';
import { describeObject } from './identity.js';
import type { Place, Slot } from './slots.js';

/** Half of a connection pool, so that a large bundle leaves room for small ones. */
const AT_ONCE = 8;

function explain(place: Place | Slot, error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  const secrets = 'object' in place ? secretsInObjects([place.object]) : [];
  // The server quotes values that it cannot decode, however short they are.
  const quiet = place.kind === 'Secret' ? /(valueUnstructured\{Value:|Invalid value: ).*?(\}|: |$)/g : undefined;
  const message = quiet ? messageOf(error).replace(quiet, '$1***$2') : messageOf(error);
  return new ApiError(error.code, { message: `${describeObject(place)}: ${maskMessage(message, secrets)}` });
}

/** Acts on each, several at once. Failures stop no other, and the first in the list is thrown, so it is always the same. */
export async function forEachPlace<T extends Place>(places: readonly T[], act: (place: T) => Promise<unknown>) {
  const limit = pLimit(AT_ONCE);
  const results = await Promise.allSettled(places.map((place) => limit(act, place)));
  for (const [index, result] of results.entries()) {
    if (result.status === 'rejected') throw explain(places[index]!, result.reason);
  }
}

/** Splits ordered places into runs of one kind. */
export function stagesOf<T extends Place>(places: readonly T[]): T[][] {
  const stages: T[][] = [];
  for (const place of places) {
    const last = stages.at(-1);
    if (last?.[0]?.kind === place.kind && last[0].apiVersion === place.apiVersion) last.push(place);
    else stages.push([place]);
  }
  return stages;
}
