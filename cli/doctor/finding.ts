export interface Finding {
  /** Only a `problem` makes the command fail. */
  readonly level: 'ok' | 'warning' | 'problem' | 'skipped';
  readonly message: string;
  /** What to do about it, unless the message says so. */
  readonly remedy?: string;
}

const MAX_LISTED = 10;

export const ok = (message: string): Finding => ({ level: 'ok', message });

export const problem = (message: string, remedy?: string): Finding => ({ level: 'problem', message, remedy });

/** Describes the first few, and counts the rest. */
export async function firstFew<T>(
  items: readonly T[],
  describe: (item: T) => Finding | Promise<Finding>,
): Promise<Finding[]> {
  const findings = await Promise.all(items.slice(0, MAX_LISTED).map(async (item) => describe(item)));
  const last = findings.at(-1);
  const more = items.length - findings.length;
  return last && more > 0 ? [...findings, { level: last.level, message: `and ${more} more` }] : findings;
}
