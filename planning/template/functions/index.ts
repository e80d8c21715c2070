import { unknownFunction } from '../lexer.js';
import { fail } from '../value.js';
import { collections } from './collections.js';
import { encodings } from './encodings.js';
import { logic } from './logic.js';
import { numbers } from './numbers.js';
import { patterns } from './patterns.js';
import type { TemplateFunction } from './signature.js';
import { stringFunctions } from './strings.js';
import { versions } from './versions.js';

export const FUNCTIONS: ReadonlyMap<string, TemplateFunction> = new Map(
  [logic, stringFunctions, numbers, collections, encodings, patterns, versions].flatMap((library) =>
    Object.entries(library),
  ),
);

/** Sprig functions whose result depends on more than their arguments. */
const UNREPEATABLE =
  /^(?:now|ago|(?:html|mustTo|to)?[dD]ate\w*|unixEpoch|rand[A-Z]\w*|shuffle|uuidv4|gen[A-Z]\w*|bcrypt|htpasswd|encryptAES|env|expandenv|getHostByName)$/;

/** Every function here fails on bad input, so Sprig's `mustFirst` is the same as `first`. */
export function findFunction(name: string): TemplateFunction {
  const found =
    FUNCTIONS.get(name) ?? FUNCTIONS.get(name.replace(/^must([A-Z])/, (_, first: string) => first.toLowerCase()));
  if (found) return found;
  if (!UNREPEATABLE.test(name)) unknownFunction(name);
  return fail(
    `function "${name}" is not allowed: it uses the clock, chance or the environment, so every pass could redeploy`,
  );
}
