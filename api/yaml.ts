import { Composer, isMap, isScalar, isSeq, Lexer, LineCounter, Parser } from 'yaml';
import type { CST, ErrorCode, ParsedNode, YAMLError, YAMLMap } from 'yaml';
import { InputError } from './errors.js';
import { resolvePlain } from './yaml-scalars.js';
import { MAX_DEPTH, ValueReader, type LargeIntegers } from './yaml-values.js';

export { toYaml, toYamlStream } from './yaml-writer.js';

const MAX_MIB = 32;
/** Memory grows with lines and list items, which can be as short as two bytes. */
const MAX_ITEMS = 1_000_000;
const FREE_FORMS = ['parseFlowCollection', 'parseQuotedScalar'] as const;

const UNEXPECTED = 'unexpected text; check quotes and indentation';
/** The library's own messages may quote the source, which may be a Secret. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_ALIAS: 'an anchor or alias has no name; quote text that starts with & or *',
  BAD_DQ_ESCAPE: 'a double-quoted string has an unknown escape; double the backslash or use single quotes',
  BAD_INDENT: 'the indentation does not line up, or a bracket is not closed',
  BAD_SCALAR_START: 'a value starts with a reserved character; quote it',
  BLOCK_AS_IMPLICIT_KEY: 'a key follows a value; check the indentation, and quote text that holds ": "',
  BLOCK_IN_FLOW: 'an indented block is inside [ ] or { }',
  KEY_OVER_1024_CHARS: 'a key is longer than 1024 characters',
  MISSING_CHAR: 'a closing quote, colon, comma, dash or space is missing',
  MULTILINE_IMPLICIT_KEY: 'a key runs over several lines; check the indentation and the colon after it',
  TAB_AS_INDENT: 'a tab is used for indentation; use spaces',
};

export interface ReadOptions {
  /** @default 'refuse' */
  readonly largeIntegers?: LargeIntegers;
}

export interface YamlDocument {
  /** Plain JSON data. Aliases are copies, so it is safe to change. */
  readonly value: unknown;
  /** Where the content starts, counting from 1. */
  readonly line: number;
  /**
   * Keys that repeat within a map. The last one wins, as in kubectl and Helm, because published charts rely on that.
   * Only a repeated top-level `kind` is an error: it is a forgotten `---`, which would drop an object.
   */
  readonly duplicateKeys: readonly { key: string; line: number }[];
  /** The line of the key or list item at `path`, or of its nearest ancestor that is written out. */
  lineOf(path: readonly PropertyKey[]): number;
}

/**
 * Reads every document that is not empty or null, as kubectl would.
 * @throws InputError that names `file` and the line, and never quotes the text.
 */
export function parseDocuments(text: string, file: string, options: ReadOptions = {}): YamlDocument[] {
  checkText(text, file);
  const lines = new LineCounter();
  const lineAt = (offset: number) => lines.linePos(offset).line;
  const fail = (offset: number, cause: string): never => {
    throw new InputError(`${file}:${lineAt(offset)}: ${cause}`);
  };
  const source = text.replace(/^\ufeff/gm, '').replace(/\r\n?/g, '\n');
  const reader = new ValueReader(fail, options.largeIntegers ?? 'refuse');
  // The library's check for unique keys takes quadratic time.
  const composer = new Composer({ schema: 'failsafe', resolveKnownTags: false, uniqueKeys: false, strict: false });
  const documents: YamlDocument[] = [];
  for (const { contents, errors } of composer.compose(tokenize(source, lines, fail))) {
    const [error] = errors;
    if (error) fail(error.pos[0], `invalid YAML: ${causeOf(error, source)}`);
    const { value, duplicates } = reader.document(contents);
    if (value === null || !contents) continue;
    documents.push({
      value,
      line: lineAt(contents.range[0]),
      duplicateKeys: duplicates.map(({ key, offset }) => ({ key, line: lineAt(offset) })),
      lineOf: (path) => lineAt(offsetOf(contents, path)),
    });
  }
  return documents;
}

/** Reads a file that holds at most one document; undefined when it holds none. */
export function parseDocument(text: string, file: string, options?: ReadOptions): YamlDocument | undefined {
  const [first, second] = parseDocuments(text, file, options);
  if (second) throw new InputError(`${file}:${second.line}: a second YAML document starts here; only one is allowed`);
  return first;
}

/** The value of a file that holds at most one document; null when it holds none. */
export function parseYaml(text: string, file: string, options?: ReadOptions): unknown {
  return parseDocument(text, file, options)?.value ?? null;
}

function causeOf({ code, pos }: YAMLError, source: string): string {
  const [line = ''] = source.slice(source.lastIndexOf('\n', pos[0]) + 1).split('\n', 1);
  if (/^ *\xa0|[:-]\xa0/.test(line)) return 'this line has a no-break space; retype it as an ordinary one';
  if (line.startsWith('```')) return 'this line is a Markdown fence; remove it';
  return CAUSES[code] ?? UNEXPECTED;
}

function checkText(text: string, file: string): void {
  if (text.length > MAX_MIB * 2 ** 20) throw new InputError(`${file}: over the limit of ${MAX_MIB} MiB; split it`);
  if (text.includes('\0')) throw new InputError(`${file}: it holds NUL characters; save it as UTF-8 text`);
  const item = /\r\n?|[\n,[{]|[-?] /g;
  for (let count = 1; text.length > MAX_ITEMS && item.test(text); count++) {
    if (count > MAX_ITEMS) throw new InputError(`${file}: over the limit of ${MAX_ITEMS} lines and items; split it`);
  }
}

/** Drives the parser by hand, to stop at the nesting limit instead of after reading everything. */
function* tokenize(
  source: string,
  lines: LineCounter,
  fail: (at: number, cause: string) => never,
): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of lenientLexer().lex(source)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') fail(token.offset, `invalid YAML: ${UNEXPECTED}`);
      yield token;
    }
    // The stack also holds the document and the current scalar.
    if (parser.stack.length > MAX_DEPTH + 2) fail(parser.offset, `nested deeper than ${MAX_DEPTH} levels`);
  }
  yield* parser.end();
}

/**
 * kubectl lets quoted text and brackets continue at any indentation, and manifests rely on it. The library has no
 * option for that, so the least indentation that it demands is hidden from it while it is inside either.
 */
function lenientLexer(): Lexer {
  const lexer = new Lexer();
  const inside = lexer as unknown as { indentNext: number } & Record<(typeof FREE_FORMS)[number], () => Generator>;
  for (const method of FREE_FORMS) {
    const strict = inside[method].bind(lexer);
    inside[method] = function* () {
      const { indentNext } = inside;
      inside.indentNext = 0;
      const next: unknown = yield* strict();
      inside.indentNext = indentNext;
      return next;
    };
  }
  return lexer;
}

type Pair = YAMLMap.Parsed['items'][number];
const pairsByKey = new WeakMap<YAMLMap.Parsed, Map<string, Pair>>();

function pairOf(map: YAMLMap.Parsed, key: string): Pair | undefined {
  const nameOf = ({ key }: Pair) =>
    isScalar(key) ? String(key.type === 'PLAIN' ? resolvePlain(key.source) : key.source) : '';
  if (!pairsByKey.has(map)) pairsByKey.set(map, new Map(map.items.map((pair) => [nameOf(pair), pair])));
  return pairsByKey.get(map)?.get(key);
}

function offsetOf(root: ParsedNode, path: readonly PropertyKey[]): number {
  let node: ParsedNode | null | undefined = root;
  let offset = root.range[0];
  for (const step of path) {
    const pair: Pair | undefined = isMap(node) ? pairOf(node, String(step)) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    offset = (pair?.key ?? node)?.range[0] ?? offset;
  }
  return offset;
}
