import { compileWindows, type Windows, type WindowState } from '../../planning/windows.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';
import type { Hub } from '../hub.js';

/** The deployment window of any cluster at any moment, from the Schedules of every shard. */
export function watchWindows(hub: Hub): (facts: ClusterFacts, now: number) => WindowState {
  const compiled = new Map<string, Windows>();
  hub.schedules.onChange((next, previous) => {
    const [a, b] = [next?.metadata, previous?.metadata];
    if (!a || !b || a.generation !== b.generation || a.uid !== b.uid) compiled.delete((a ?? b)?.namespace ?? '');
  });
  return (facts, now) => {
    let windows = compiled.get(facts.namespace);
    if (!windows) compiled.set(facts.namespace, (windows = compileWindows(hub.schedulesIn(facts.namespace))));
    return windows.at(facts, now);
  };
}
