import { BUNDLE, type Bundle } from '../api/bundle.js';
import { findCondition } from '../api/conditions.js';
import { formatDuration } from '../api/duration.js';
import { CONDITION } from '../api/keys.js';
import type { KubeClient } from '../kube/client.js';
import { Informer } from '../kube/informer.js';
import { readyFraction } from '../planning/summary.js';

interface Progress {
  readonly state: 'ready' | 'waiting' | 'failed';
  readonly text: string;
}

function progressOf(written: Bundle, live: Bundle | undefined): Progress {
  if (!live || live.metadata.uid !== written.metadata.uid || live.metadata.deletionTimestamp) {
    return { state: 'failed', text: 'it was deleted' };
  }
  const { status = {} } = live;
  if ((status.observedGeneration ?? 0) < (written.metadata.generation ?? 1)) {
    return { state: 'waiting', text: 'waiting for a worker to take it up' };
  }
  const ready = findCondition(status.conditions, CONDITION.ready);
  const count = `${readyFraction(status.summary)} clusters ready`;
  const { phase, failure } = status.rollout ?? {};
  if (phase === 'Halted' || phase === 'RolledBack') {
    return {
      state: 'failed',
      text: `the rollout ${phase === 'Halted' ? 'halted' : 'was rolled back'}: ${failure ?? count}`,
    };
  }
  if (ready?.status !== 'True' || phase === 'RollingBack') {
    return { state: 'waiting', text: ready?.message ? `${count}: ${ready.message}` : count };
  }
  return { state: 'ready', text: status.summary?.desiredReady ? count : 'ready, but its targets match no cluster' };
}

/** Reports each change of state until the Bundles, all of one namespace, are ready. Throws if any fails or is late. */
export async function waitForBundles(
  client: KubeClient,
  written: readonly Bundle[],
  { timeoutMs, report }: { timeoutMs: number; report: (line: string) => void },
): Promise<void> {
  const bundles = new Informer(client, BUNDLE, {
    namespace: written[0]?.metadata.namespace,
    transform: ({ metadata, status }) => ({ metadata, status }),
  });
  const byName = new Map(written.map((bundle) => [bundle.metadata.name, bundle]));
  const latest = new Map<string, Progress>();
  const having = (state: Progress['state']) => [...latest].filter(([, progress]) => progress.state === state);
  function look(name: string): void {
    const bundle = byName.get(name);
    const progress = bundle && progressOf(bundle, bundles.get(bundle.metadata));
    if (!progress) return;
    if (progress.text !== latest.get(name)?.text) report(`${name}: ${progress.text}`);
    latest.set(name, progress);
  }

  let timer: NodeJS.Timeout | undefined;
  try {
    await bundles.ready();
    for (const name of byName.keys()) look(name);
    await new Promise<void>((resolve) => {
      const check = () => having('waiting').length === 0 && resolve();
      bundles.onChange((next, previous) => (look((next ?? previous)?.metadata.name ?? ''), check()));
      if (timeoutMs > 0) timer = setTimeout(resolve, Math.min(timeoutMs, 2 ** 31 - 1));
      check();
    });
  } finally {
    clearTimeout(timer);
    bundles.stop();
  }
  const lines = [...having('failed'), ...having('waiting')].map(([name, { text }]) => `\n  ${name}: ${text}`);
  const late = having('waiting').length > 0 ? ` after ${formatDuration(timeoutMs)}` : '';
  if (lines.length > 0)
    throw new Error(`${lines.length} of ${written.length} Bundles not ready${late}:${lines.join('')}`);
}
