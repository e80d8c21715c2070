import { Cron } from 'croner';
import { InputError, messageOf } from '../api/errors.js';
import { DAY_MS } from './time-zone.js';

const MAX_LENGTH = 1000;
const FORMS = 'write five cron fields ("30 1 * * MON-FRI") or six or seven Quartz fields ("0 30 1 ? * MON-FRI")';

/** Firings on a wall clock that never shifts. Times are that clock's reading, counted like epoch milliseconds. */
export interface Calendar {
  /** The first firing strictly after `wall`, or Infinity. */
  next(wall: number): number;
  /** Whether the hour field is left open, so that an hour which happens twice counts twice. */
  readonly everyHour: boolean;
}

const isOpen = (field: string | undefined) => field === '*' || field === '?';

/** Five fields are classic cron, where Sunday is 0 or 7. Six or seven are Quartz, where Sunday is 1. */
export function parseCron(expression: string): Calendar {
  const invalid = (cause: string) =>
    new InputError(`spec.schedule ${JSON.stringify(expression.slice(0, 80))} is not valid: ${cause}`);
  const fields = expression.trim().split(/\s+/);
  const isAlias = /^@(?:hourly|daily|midnight|weekly|monthly|yearly|annually)$/i.test(expression.trim());
  const isQuartz = fields.length > 5;
  if (expression.length > MAX_LENGTH) throw invalid(`it is longer than ${MAX_LENGTH} characters`);
  // The library would take text with a colon for a date.
  if (!isAlias && (fields.length < 5 || fields.length > 7 || /[^\w\s*?,/#-]/.test(expression))) throw invalid(FORMS);
  if (isQuartz && !isOpen(fields[3]) && !isOpen(fields[5])) {
    throw invalid('it restricts both the day of the month and the day of the week; put ? in one of them');
  }
  if (isQuartz && fields[5]?.toUpperCase() === 'L') fields[5] = 'SAT';

  const dayField = isQuartz ? 3 : 2;
  const daysBeforeLast = Number(/^L-(\d\d?)$/i.exec(fields[dayField] ?? '')?.[1] ?? NaN);
  if (daysBeforeLast >= 0) {
    if (daysBeforeLast > 30) throw invalid('no month has so many days; the most is L-30');
    if (!isOpen(fields[dayField + 2])) throw invalid('L-n needs * as the day of the week');
    fields[dayField] = 'L';
  }

  let cron: Cron;
  try {
    const pattern = fields.map((field) => (isOpen(field) ? '*' : field)).join(' ');
    cron = new Cron(pattern, { utcOffset: 0, alternativeWeekdays: isQuartz, sloppyRanges: true });
  } catch (error) {
    throw invalid(`${messageOf(error).replace(/^CronPattern: |\.$/g, '')}; ${FORMS}`);
  }
  const firing = (wall: number) => cron.nextRun(new Date(wall))?.getTime() ?? Infinity;
  const next = daysBeforeLast > 0 ? shiftedBack(firing, daysBeforeLast) : firing;
  if (next(0) === Infinity) throw invalid('no date matches it');
  return { next, everyHour: isOpen(fields[dayField - 1]) || /hourly/i.test(expression) };
}

/** `L-3` is `L` moved back three days, in the months that are long enough. */
function shiftedBack(lastDayFiring: Calendar['next'], days: number): Calendar['next'] {
  const shift = days * DAY_MS;
  return (wall) => {
    let firing = lastDayFiring(wall + shift);
    // Eight years hold a leap year, and so every length that a month can have.
    for (const limit = firing + 8 * 366 * DAY_MS; firing < limit;) {
      if (new Date(firing).getUTCDate() > days) return firing - shift;
      firing = lastDayFiring((Math.floor(firing / DAY_MS) + 1) * DAY_MS - 1);
    }
    return Infinity;
  };
}
