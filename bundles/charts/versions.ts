import maxSatisfying from 'semver/ranges/max-satisfying.js';
import validRange from 'semver/ranges/valid.js';
import valid from 'semver/functions/valid.js';
import { InputError } from '../../api/errors.js';

export const isExactVersion = (version = ''): boolean => valid(version.trim().replace(/^=\s*/, '')) !== null;

/**
 * The version written out if there is one, else the highest in the range. Ranges are Helm's: commas join conditions,
 * `!=` excludes, and prereleases count only when the range mentions one.
 */
export function pickVersion(versions: readonly string[], wanted = ''): string | undefined {
  if (versions.includes(wanted)) return wanted;
  const picks = wanted.split('||').flatMap((alternative) => {
    const excluded = [...alternative.matchAll(/!=\s*([^\s,]+)/g)].map(([, version]) => version ?? '');
    const range = alternative.replace(/!=\s*[^\s,]+|,/g, ' ').replace('=>', '>=').replace('=<', '<=');
    if (![range, ...excluded].every((part) => validRange(part, { loose: true }) !== null)) {
      throw new InputError(`"${wanted}" is neither a published version nor a range such as ^1.2.0`);
    }
    const options = { loose: true, includePrerelease: /\d-\w/.test(range) };
    const allowed = versions.filter((version) => !excluded.some((gone) => maxSatisfying([version], gone, options)));
    return maxSatisfying(allowed, range, options) ?? [];
  });
  return maxSatisfying(picks, '*', { loose: true, includePrerelease: true }) ?? undefined;
}

/** A missing version is not an `InputError`, because it may be published at any moment. */
export function requireVersion(versions: readonly string[], wanted: string | undefined, title: string): string {
  const version = pickVersion(versions, wanted);
  if (version) return version;
  const newest = pickVersion(versions, '>=0.0.0-0');
  throw new Error(`${title} has no version that matches "${wanted || '*'}"${newest ? `. The newest is ${newest}` : ''}`);
}
