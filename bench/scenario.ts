import type { SystemName } from './results.js';
import type { Trial } from './trial.js';

export interface Scenario {
  /** What `--only` selects. */
  readonly id: string;
  readonly title: string;
  readonly target: string;
  /** What a reader needs in order to weigh the figures. */
  readonly notes?: readonly string[];
  readonly systems: readonly SystemName[];
  /** Real API servers besides the hub. */
  readonly clusters?: number;
  /** Runs one for the hub, which agents' tokens need. */
  readonly controllerManager?: 'hub';
  /** Shrinks it, on top of `--scale`. */
  readonly scale?: number;
  /** Its set-up costs far more than its measurement, so it makes all of `trial.runs` in one sandbox. */
  readonly repeatsItself?: boolean;
  run(trial: Trial): Promise<void>;
}

/** The same work at a tenth of the size, to show how time and memory grow. */
export function atATenth(scenario: Scenario): Scenario {
  return {
    ...scenario,
    id: `${scenario.id}-tenth`,
    title: `${scenario.title}, at a tenth of the size`,
    target: 'time and memory grow no faster than the work',
    scale: 0.1,
  };
}
