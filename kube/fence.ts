let mayWrite = (): boolean => true;

/**
 * Makes every write in this process depend on a Lease. A process that was frozen past its Lease wakes with requests
 * still queued, and they must not land after its successor's.
 */
export function fenceWrites(holdsLease: () => boolean): void {
  mayWrite = holdsLease;
}

export function assertMayWrite(): void {
  if (!mayWrite()) throw new Error('this process no longer holds its Lease');
}
