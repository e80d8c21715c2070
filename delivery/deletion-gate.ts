import { setTimeout as sleep } from 'node:timers/promises';
import { LABEL } from '../api/keys.js';
import { Blocked } from './blocked.js';
import type { Pass } from './job.js';
import { holdOn } from './siblings.js';

/** The two halves of a move come from different workflows, so the half that adopts may be this far behind. */
const GRACE_MS = 1000;
const BRIEF_HOLD_MS = 30_000;

/** Throws while a sibling may yet adopt what this deployment has wanted to delete since `since`. */
export async function passDeletionGate({ hub, deployment, signal }: Pass, since: number): Promise<void> {
  const { labels, deletionTimestamp } = deployment.metadata;
  const mayMove = labels?.[LABEL.repoName] ?? (deletionTimestamp && deployment.spec?.options?.helm?.releaseName);
  if (mayMove) await sleep(Math.max(0, since + GRACE_MS - Date.now()), undefined, { signal });
  const hold = holdOn(hub, deployment);
  if (!hold || (hold.brief && Date.now() > since + BRIEF_HOLD_MS)) return;
  throw new Blocked(hold.message, {
    reason: 'Waiting',
    stillSo: () => holdOn(hub, deployment)?.message === hold.message,
  });
}
