import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { LEASE, type Lease } from '../api/core.js';
import { messageOf } from '../api/errors.js';
import type { Log } from '../api/log.js';
import { keyOf, type ObjectRef } from '../api/object.js';
import type { KubeClient } from './client.js';
import { hasCode, isConflict } from './errors.js';

/** Tells our holders from Fleet's, which use the same Lease names. */
export const HOLDER_PREFIX = 'fairlead_';

export interface LeaseOptions {
  readonly durationSeconds: number;
  readonly log: Log;
  /** Abandons the wait for the Lease. */
  readonly signal: AbortSignal;
  /** Called once, when another process holds the Lease. */
  readonly onStandby?: (holder: string) => void;
}

export interface HeldLease {
  /** False from a safe margin before anyone else may take the Lease. */
  held(): boolean;
  /** Resolves, with the cause, if the Lease is lost. */
  readonly lost: Promise<string>;
  /** Lets a standby take over at once. */
  release(): Promise<void>;
}

const POLL_MS = 500;
const microTime = () => new Date().toISOString().replace('Z', '000Z');

/** Whether a Lease has a live holder, judged by this machine's clock. For reports: elections do not trust clocks. */
export function isHeld(lease: Lease | undefined, now = Date.now()): boolean {
  const { holderIdentity, renewTime = '', leaseDurationSeconds = 0 } = lease?.spec ?? {};
  return !!holderIdentity && Date.parse(renewTime) + leaseDurationSeconds * 1000 > now;
}

/** Waits until this process holds the Lease, then keeps renewing it. Give it a client that nothing else can clog. */
export async function acquireLease(client: KubeClient, ref: ObjectRef, options: LeaseOptions): Promise<HeldLease> {
  const { durationSeconds, log, signal } = options;
  const identity = `${HOLDER_PREFIX}${hostname()}_${randomBytes(4).toString('hex')}`;
  const call = { timeoutMs: (durationSeconds * 1000) / 4 };
  let seen: { lease?: Lease; at: number } = { at: 0 };
  let onStandby = options.onStandby;

  for (; ; await sleep(POLL_MS, undefined, { signal })) {
    try {
      const current = await client.get(LEASE, ref, { ...call, signal });
      // The holder of a deleted Lease works on until it next renews, so what was last seen still counts.
      if (current && current.metadata.resourceVersion !== seen.lease?.metadata.resourceVersion)
        seen = { lease: current, at: performance.now() };
      const { holderIdentity, leaseDurationSeconds = 0, leaseTransitions = 0 } = seen.lease?.spec ?? {};
      // Clocks differ, so a Lease has lapsed only once we have watched it go unrenewed for its whole duration.
      const lapsed = performance.now() - seen.at > leaseDurationSeconds * 1000;
      if (holderIdentity && holderIdentity !== identity && !lapsed) {
        onStandby?.(holderIdentity);
        onStandby = undefined;
        continue;
      }
      const began = performance.now();
      const now = microTime();
      const spec = {
        holderIdentity: identity,
        leaseDurationSeconds: durationSeconds,
        acquireTime: now,
        renewTime: now,
        leaseTransitions: current ? leaseTransitions + 1 : 0,
      };
      const lease = current
        ? await client.replace(LEASE, { ...current, spec }, call)
        : await client.create(LEASE, { metadata: { ...ref }, spec }, call);
      return keep(client, lease, began, options);
    } catch (error) {
      signal.throwIfAborted();
      if (!isConflict(error)) log.warn({ lease: keyOf(ref), error: messageOf(error) }, 'cannot take the Lease');
    }
  }
}

function keep(client: KubeClient, lease: Lease, renewedAt: number, { durationSeconds, log }: LeaseOptions): HeldLease {
  const durationMs = durationSeconds * 1000;
  const released = new AbortController();
  let taken = false;
  const leftMs = () => Math.max(0, renewedAt + durationMs * 0.8 - performance.now());
  const held = () => !taken && leftMs() > 0;
  // The test makes the patch fail once anyone else holds the Lease, whatever became of our last write.
  const write = (field: string, value: string) => {
    const stillOurs = { op: 'test', path: '/spec/holderIdentity', value: lease.spec?.holderIdentity };
    const patch = [stillOurs, { op: 'replace', path: `/spec/${field}`, value }];
    // One deadline covers connecting and every Retry-After, so a loss is known before anyone else may take over.
    const signal = AbortSignal.timeout(Math.ceil(Math.min(durationMs / 4, leftMs())));
    return client.patch(LEASE, lease.metadata, patch, { type: 'json', signal });
  };

  async function renew(): Promise<string> {
    for (let wait = durationMs / 5; ;) {
      await sleep(wait, undefined, { signal: released.signal });
      if (!held()) return 'it could not be renewed in time';
      const began = performance.now();
      try {
        await write('renewTime', microTime());
        [renewedAt, wait] = [began, durationMs / 5];
      } catch (error) {
        taken = hasCode(error, 404, 422);
        if (taken) return 'it was taken or deleted';
        log.warn({ error: messageOf(error) }, 'cannot renew the Lease');
        wait = Math.min(POLL_MS, leftMs());
      }
    }
  }

  return {
    held,
    lost: new Promise((resolve) => void renew().then(resolve, () => undefined)),
    async release() {
      released.abort();
      await write('holderIdentity', '').catch(() => undefined);
      taken = true;
    },
  };
}
