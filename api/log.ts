type Write = (fields: Record<string, unknown>, message: string) => void;

/** The part of a pino logger that the project uses. Never hand it a manifest or a Secret's data. */
export interface Log {
  readonly debug: Write;
  readonly info: Write;
  readonly warn: Write;
  readonly error: Write;
}

const discard: Write = () => undefined;

export const silentLog: Log = { debug: discard, info: discard, warn: discard, error: discard };
