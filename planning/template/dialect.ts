import { findFunction } from './functions/index.js';
import type { TemplateFunction } from './functions/signature.js';

/** What differs between the places that use Go's template language. */
export interface Dialect {
  /** Two characters. */
  readonly open: string;
  readonly close: string;
  /** Asked once for each call, while parsing. */
  findFunction(name: string): TemplateFunction;
  /** Whether reading a key that a map lacks gives nil, and not an error. */
  mayBeMissing(key: string): boolean;
}

/** Templates in a Bundle's Helm values. */
export const VALUES_DIALECT: Dialect = { open: '${', close: '}', findFunction, mayBeMissing: () => false };
