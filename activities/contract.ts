/** Which object a run serves. It is also the run's memo, which is how a worker recognises a run that it must replace. */
export interface Subject {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly shard: string;
}

export interface PassRequest extends Subject {
  /** A resync, or a person asking: trust no remembered result. */
  readonly full: boolean;
}

/** What a pass tells its workflow. It is stored in Temporal, so it holds names and counts only. */
export interface Report {
  readonly gone?: false;
  /** One word that operators filter on, such as `Ready`. */
  readonly state: string;
  /** Markdown for the Temporal UI. */
  readonly details: string;
  /** Zero turns resyncs off. */
  readonly resyncMs: number;
  /** When to look again without being woken, in milliseconds since the epoch. */
  readonly wakeAt?: number;
}

/** `gone` also covers an object that was created again, or now belongs to another shard. */
export type Pass<R extends Report = Report> = R | { readonly gone: true };

export interface Resync {
  readonly periodMs: number;
  readonly at: number;
}

/** What one run hands to the next. */
export interface Carried {
  readonly resync?: Resync;
  readonly lastResyncAt?: number;
  readonly full?: boolean;
  /** The resync deadline has passed, and no pass has succeeded since. */
  readonly due?: boolean;
  readonly failures?: number;
}

/** The router's signals say what changed, for people reading the history. A signal with no payload asks for a full pass. */
export interface Hint {
  readonly reasons?: readonly string[];
}
