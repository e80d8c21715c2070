import type { Dialect } from './dialect.js';
import { fail, TemplateError, type Value } from './value.js';

type Punctuation = '(' | ')' | '|' | ',' | ':=' | '=' | '.';

export type Token = { readonly line: number; readonly spaced: boolean } & (
  | { readonly type: 'word' | 'field' | 'variable'; readonly text: string }
  | { readonly type: 'literal'; readonly value: Value }
  | { readonly type: Punctuation }
);

/** Text to copy, or the tokens of one action. */
export type Piece = string | { readonly line: number; readonly tokens: Token[] };

const SPACE = ' \t\r\n';
const NAME = String.raw`[\p{L}_][\p{L}\d_]*`;
const TOKEN = new RegExp(
  String.raw`(?<number>[-+]?\.?\d(?:[eEpP][-+]|[\w.])*)|(?<word>${NAME})|\.(?<field>${NAME})|(?<variable>\$[\p{L}\d_]*)` +
    String.raw`|(?<quoted>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'|\x60[^\x60]*\x60)|:=|[()|,=.]`,
  'uy',
);
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const LITERAL_HINT = 'to keep a literal ${, write ${"${"} or set helm.disablePreProcess';

/** Splits a template at its actions, dropping comments and the white space that `${- ` and ` -}` trim. */
export function lex(source: string, { open, close }: Dialect): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  let line = 1;
  const moveTo = (end: number) => {
    for (; at < end; at++) if (source[at] === '\n') line++;
  };
  const isSpace = (index: number) => SPACE.includes(source[index] ?? '$');
  const skipSpace = () => {
    const start = at;
    while (isSpace(at)) moveTo(at + 1);
    return at > start;
  };

  function action(): Token[] {
    const tokens: Token[] = [];
    const isComment = source.startsWith('/*', at);
    if (isComment) moveTo(source.indexOf('*/', at + 2) + 2);
    for (;;) {
      const spaced = skipSpace();
      const trims = spaced && source.startsWith(`-${close}`, at);
      if (trims || source.startsWith(close, at)) {
        at += close.length + Number(trims);
        if (trims) skipSpace();
        return tokens.length > 0 || isComment ? tokens : fail(`an action is empty; ${LITERAL_HINT}`);
      }
      TOKEN.lastIndex = at;
      const match = isComment ? null : TOKEN.exec(source);
      if (!match && source[at] === '-' && tokens.at(-1)?.type === 'field') fail('reach a key that holds - with index');
      if (!match) fail(`an action is not closed, or holds an unexpected character; ${LITERAL_HINT}`);
      tokens.push(tokenOf(match, line, spaced));
      moveTo(at + match[0].length);
    }
  }

  try {
    for (let start = source.indexOf(open); start >= 0; start = source.indexOf(open, at)) {
      const trims = source[start + 2] === '-' && isSpace(start + 3);
      let end = start;
      while (trims && end > at && isSpace(end - 1)) end--;
      pieces.push(source.slice(at, end));
      moveTo(start + (trims ? 4 : 2));
      const piece = { line, tokens: action() };
      if (piece.tokens.length > 0) pieces.push(piece);
    }
  } catch (error) {
    if (error instanceof TemplateError) error.line = line;
    throw error;
  }
  return [...pieces, source.slice(at)].filter((piece) => piece !== '');
}

export function unknownFunction(name: string): never {
  return fail(`unknown function "${name}"; ${LITERAL_HINT}`);
}

function tokenOf(match: RegExpExecArray, line: number, spaced: boolean): Token {
  const { number, word, field, variable, quoted } = match.groups ?? {};
  const literal = (value: Value): Token => ({ type: 'literal', value, line, spaced });
  if (number) return literal(numberOf(number));
  if (quoted) return literal(unquote(quoted));
  if (word === 'true' || word === 'false') return literal(word === 'true');
  if (word === 'nil') return literal(null);
  if (word) return { type: 'word', text: word, line, spaced };
  if (field) return { type: 'field', text: field, line, spaced };
  if (variable) return { type: 'variable', text: variable, line, spaced };
  return { type: match[0] as Punctuation, line, spaced };
}

/** A 64-bit integer in Go's notation, where a leading zero means octal. */
export function parseInteger(text: string): bigint | undefined {
  const match = /^([-+]?)(?:0([0-7]{1,64})|(0x[\da-f]{1,64}|0o[0-7]{1,64}|0b[01]{1,64}|0|[1-9]\d{0,20}))$/i.exec(text);
  if (!match) return undefined;
  const value = BigInt(match[3] ?? `0o${match[2]}`) * (match[1] === '-' ? -1n : 1n);
  return BigInt.asIntN(64, value) === value ? value : undefined;
}

function numberOf(text: string): bigint | number {
  const digits = text.replaceAll('_', '');
  const float = /[.e]/i.test(digits) ? Number(digits) : NaN;
  return parseInteger(digits) ?? (Number.isFinite(float) ? float : fail('a number is malformed or too large'));
}

function unquote(quoted: string): string | bigint {
  const body = quoted.slice(1, -1);
  if (quoted[0] === '`') return body.replaceAll('\r', '');
  const text = body.replace(
    /(?:\\x[\da-fA-F]{2}|\\[0-3][0-7]{2})+|\\u[\da-fA-F]{4}|\\U[\da-fA-F]{8}|\\./gu,
    (escape) => {
      const kind = escape.charAt(1);
      if (kind === '\\' || kind === quoted[0]) return kind;
      if (escape.length < 4)
        return ESCAPES[kind] ?? fail('a string has an unknown escape; use `backticks` for patterns');
      if (kind === 'u' || kind === 'U') {
        const code = parseInt(escape.slice(2), 16);
        return code <= 0x10ffff ? String.fromCodePoint(code) : fail('a string has an escape outside Unicode');
      }
      const bytes = escape.slice(1).split('\\');
      return Buffer.from(bytes.map((byte) => Number(byte[0] === 'x' ? `0${byte}` : `0o${byte}`))).toString();
    },
  );
  if (quoted[0] === '"') return text;
  return [...text].length === 1
    ? BigInt(text.codePointAt(0) ?? 0)
    : fail('strings take "double quotes" or `backticks`');
}
