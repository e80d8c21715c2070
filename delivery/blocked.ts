export interface Blockage {
  /** `Waiting` is no failure. The others show as one. */
  readonly reason: 'Waiting' | 'Conflict' | 'Error';
  /** Asked whenever a BundleDeployment of the same cluster changes. False means that it is worth trying again. */
  readonly stillSo?: () => boolean;
  /** Only `stillSo` can end it, so there is no point in retrying on a timer. */
  readonly patient?: boolean;
}

/** Something outside the bundle stands in its way. */
export class Blocked extends Error {
  override readonly name = 'Blocked';

  constructor(
    message: string,
    readonly blockage: Blockage,
  ) {
    super(message);
  }
}
