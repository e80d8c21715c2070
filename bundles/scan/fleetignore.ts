import { InputError, messageOf } from '../../api/errors.js';
import { compileGlob } from './glob.js';

export type IgnoreRule = (name: string, isFolder: boolean) => boolean;

const MAX_RULES = 1000;

/**
 * A pattern is tested against the base name alone, and `name/*` drops every folder of that name. Other patterns with a
 * slash match nothing in Fleet. Giving them git's meaning would remove objects that Fleet deploys, so they only warn.
 */
export function parseFleetignore(text: string, file: string, warn: (message: string) => void): IgnoreRule[] {
  const rules = text
    .replace(/^\ufeff/, '')
    .split(/\r\n?|\n/)
    .flatMap((line, index): IgnoreRule[] => {
      const trimmed = line.trimEnd();
      const pattern = (trimmed.endsWith('\\') ? line.slice(0, trimmed.length + 1) : trimmed).normalize();
      if (!pattern || pattern.startsWith('#')) return [];
      const where = `${file}:${index + 1}`;

      const folder = /^([^/]+)\/\*$/.exec(pattern)?.[1];
      if (folder) return [(name, isFolder) => isFolder && name.normalize() === folder];
      if (pattern.includes('/')) {
        const base = pattern.split('/').findLast((part) => /[^*]/.test(part)) ?? '*';
        warn(`${where}: "${pattern}" matches nothing, because a pattern is tested against base names. Write "${base}"`);
        return [];
      }
      if (pattern.startsWith('!'))
        warn(`${where}: "!" is an ordinary character here, so "${pattern}" brings nothing back`);
      if (/^\s/.test(pattern))
        warn(`${where}: the spaces before "${pattern.trim()}" are part of the pattern. Remove them`);
      try {
        const matches = compileGlob(pattern);
        return [(name) => matches(name.normalize())];
      } catch (error) {
        throw new InputError(`${where}: ${messageOf(error)}`);
      }
    });
  if (rules.length > MAX_RULES) throw new InputError(`${file}: over the limit of ${MAX_RULES} patterns`);
  return rules;
}
