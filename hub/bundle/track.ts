/** What a Bundle's workflow was last told. */
export interface Told {
  readonly state: string;
  readonly ready: string | undefined;
  readonly wakeAt: number | undefined;
  readonly shutOut: number;
}

/** Where a Bundle stands with its workflow. */
export interface Track {
  /** Undefined after a failed pass: the workflow retries that by itself, with backoff. */
  told?: Told;
  toldAt: number;
  /** A pass is running, or has been asked for. Whatever happens meanwhile is considered when it ends. */
  passing: boolean;
  deliveries: number;
}
