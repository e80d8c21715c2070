import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { fail, type Value } from '../value.js';
import { fn, text, type Library } from './signature.js';

const MAX_LENGTH = 256;
const VERSION = /^v?(\d{1,15})(?:\.(\d{1,15}))?(?:\.(\d{1,15}))?(?:-([\dA-Za-z.-]+))?(?:\+([\dA-Za-z.-]+))?$/;
const OPERATORS: Record<string, string> = { '=>': '>=', '=<': '<=', '~>': '~', '!=': '' };

function parse(version: string) {
  const match = version.length <= MAX_LENGTH && VERSION.exec(version);
  if (!match) fail('the version is not a semantic version');
  const [, major = 0, minor = 0, patch = 0, prerelease = '', metadata = ''] = match;
  return { numbers: [major, minor, patch].map((part) => BigInt(part)), prerelease, metadata };
}

/** Helm's dialect: commas, `!=`, and a prerelease matches only where a bound names one (`>=1.30-0`). */
function meets(constraint: string, version: string): boolean {
  const { numbers, prerelease } = parse(version);
  const exact = numbers.join('.') + (prerelease && `-${prerelease}`);
  if (constraint.length > MAX_LENGTH) fail(`the constraint is longer than ${MAX_LENGTH} characters`);
  const alternatives = constraint.split('||').map((alternative) => {
    const bounds = [...alternative.replace(/(\S+) - (\S+)/g, '>=$1 <=$2').matchAll(/([<>=!~^]*) *([^\s,]+)/g)];
    const results = bounds.map(([, operator = '', bound = '']) => {
      const padded = bound.replace(/^(v?\d+)(\.\d+)?-/, (_, major: string, minor = '.0') => `${major}${minor}.0-`);
      const range = validRange((OPERATORS[operator] ?? operator) + padded) ?? fail('the constraint is not valid');
      return satisfies(exact, range, { includePrerelease: true }) !== (operator === '!=');
    });
    if (results.length === 0) fail('the constraint is empty');
    return results.every(Boolean) && (!prerelease || bounds.some(([bound]) => bound.includes('-')));
  });
  return alternatives.includes(true);
}

function fields(version: string): Value {
  const {
    numbers: [Major = 0n, Minor = 0n, Patch = 0n],
    prerelease,
    metadata,
  } = parse(version);
  return new Map(
    Object.entries({ Major, Minor, Patch, Prerelease: prerelease, Metadata: metadata, Original: version }),
  );
}

export const versions: Library = {
  semver: fn([text], fields),
  semverCompare: (args, budget) => (budget.spend(50), fn([text, text], meets)(args, budget)),
};
