/** Without a write-ahead log, SQLite runs about a third as many activities per second. */
export const SQLITE_PRAGMAS = { journal_mode: 'WAL', synchronous: 'NORMAL' } as const;

/** Both shorten the time from a signal to its activity. They suit a self-hosted Temporal as well as the embedded one. */
export const DYNAMIC_CONFIG = {
  'system.enableActivityEagerExecution': true,
  'history.transferProcessorMaxPollRPS': 500,
} as const;
