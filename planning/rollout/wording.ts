import { timestamp } from '../../api/conditions.js';
import type { Hold } from './target.js';

/** Says in plain words why a cluster waits. `detail` is its own reason for a window or a block. */
export function describeHold(hold: Hold, detail = ''): string {
  switch (hold.kind) {
    case 'paused':
      return 'paused';
    case 'window':
      return detail || 'outside its deployment window';
    case 'blocked':
      return detail;
    case 'unassigned':
      return 'in none of the partitions, so the rollout never reaches it';
    case 'noCreation':
      return 'rolloutStrategy.maxNew is 0, so no new cluster gets the Bundle';
    case 'halted':
      return 'the rollout has halted';
    case 'sibling':
      return `waiting for Bundle ${hold.bundle}, which may take over objects that this one no longer has`;
    case 'budget': {
      const scope = hold.partition && hold.partition !== 'All' ? ` in partition ${hold.partition}` : '';
      return `waiting its turn: at most ${hold.budget} may be unavailable${scope}`;
    }
    case 'approval':
      return `partition ${hold.partition} is waiting for approval`;
    case 'empty':
      return `partition ${hold.partition} has a gate and no clusters to prove the revision on`;
    case 'partition':
      return `waiting for partition ${hold.partition}: ${hold.ready} of the ${hold.needed} needed are ready`;
    case 'soak':
      return `partition ${hold.partition} is soaking until ${timestamp(hold.until)}`;
  }
}

/** A word as a shell needs it. */
export function shellWord(word: string): string {
  return /^[\w./=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function commandFor(
  verb: string,
  { namespace = '', name }: { namespace?: string; name: string },
  ...rest: string[]
): string {
  return ['fairlead', verb, name, ...rest, '-n', namespace].map(shellWord).join(' ');
}

/** The command that would move a held cluster on, if there is one. */
export function remedyFor(hold: Hold, bundle: { namespace?: string; name: string }): string | undefined {
  switch (hold.kind) {
    case 'approval':
      return commandFor('approve', bundle, hold.partition);
    case 'empty':
    case 'partition':
    case 'soak':
      return commandFor('approve', bundle, hold.partition, '--skip');
    case 'window':
      return commandFor('approve', bundle, '--now');
    case 'halted':
      return commandFor('resume', bundle);
    default:
      return undefined;
  }
}

export function progressBar(done: number, total: number, width = 20): string {
  const filled = total > 0 ? Math.floor((done * width) / total) : 0;
  return '█'.repeat(filled) + '░'.repeat(width - filled);
}

/** A few of many names, for a message that must stay short. */
export function someOf(names: readonly string[], shown = 5): string {
  return names.slice(0, shown).join(', ') + (names.length > shown ? ` and ${names.length - shown} more` : '');
}
