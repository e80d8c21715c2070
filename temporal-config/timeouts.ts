/** The workflow loop retries with its own backoff, so that a signal can cut the wait short and the UI can say why. */
const once = { maximumAttempts: 1 } as const;

/** For a pass that only touches the hub. It runs as a local activity, which costs about half as much. */
export const SHORT_PASS = { startToCloseTimeout: '2m', retry: once } as const;

/** For a pass that waits on other machines. The heartbeat is how a dead worker's attempt is noticed. */
export const LONG_PASS = { startToCloseTimeout: '30m', heartbeatTimeout: '12s', retry: once } as const;

/** Nothing waits on a delivery, and a false timeout would interrupt `helm`, so its heartbeat is lenient. */
export const DELIVERY = { startToCloseTimeout: '2h', heartbeatTimeout: '60s', retry: once } as const;

export const HEARTBEAT_MS = 2000;

export const RETRY = { firstMs: 200, longestMs: 60_000 } as const;

/** Replaying a longer history makes a cache miss slow. Past `hard`, even work in flight does not delay a new run. */
export const HISTORY_EVENTS = { soft: 400, hard: 2000 } as const;
