import { VALUES_DIALECT, type Dialect } from './dialect.js';
import { ActionReader, Scope, type Expression } from './expressions.js';
import { lex, type Piece } from './lexer.js';
import { fail, MAX_DEPTH, TemplateError } from './value.js';

interface Branches {
  readonly value: Expression;
  readonly body: readonly Statement[];
  readonly otherwise: readonly Statement[];
}

export type Action = { readonly line: number } & (
  | { readonly type: 'print' | 'assign'; readonly value: Expression }
  | ({ readonly type: 'if' | 'with' } & Branches)
  | ({ readonly type: 'range'; readonly slots: readonly number[] } & Branches)
  | { readonly type: 'template'; readonly name: string; readonly value: Expression }
  | { readonly type: 'break' | 'continue' }
);
export type Statement = string | Action;

export interface Template {
  readonly body: readonly Statement[];
  readonly definitions: ReadonlyMap<string, readonly Statement[]>;
  readonly dialect: Dialect;
}

/** Parses Go's template language. Functions and variables are checked here, once. */
export function parseTemplate(source: string, dialect = VALUES_DIALECT): Template {
  return new Parser(lex(source, dialect), dialect).parse();
}

interface Place {
  readonly scope: Scope;
  readonly depth: number;
  readonly inLoop: boolean;
}

class Parser {
  private readonly definitions = new Map<string, readonly Statement[]>();
  private at = 0;
  private line = 1;

  constructor(
    private readonly pieces: readonly Piece[],
    private readonly dialect: Dialect,
  ) {}

  parse(): Template {
    try {
      const { body, closer } = this.block({ scope: new Scope(), depth: 0, inLoop: false });
      if (closer) fail(`this ${closer.word} has no if, range or with before it`);
      return { body, definitions: this.definitions, dialect: this.dialect };
    } catch (error) {
      if (error instanceof TemplateError) error.line = this.line;
      throw error;
    }
  }

  /** Statements up to the next `else` or `end` of this level. */
  private block(place: Place): { body: Statement[]; closer?: { word: 'else' | 'end'; rest: ActionReader } } {
    if (place.depth > MAX_DEPTH) fail(`blocks are nested deeper than ${MAX_DEPTH} levels`);
    const body: Statement[] = [];
    for (let piece = this.pieces[this.at++]; piece !== undefined; piece = this.pieces[this.at++]) {
      if (typeof piece === 'string') {
        body.push(piece);
        continue;
      }
      this.line = piece.line;
      const reader = new ActionReader(piece.tokens, this.dialect);
      const word = reader.keyword('else', 'end');
      if (word === 'end') reader.finish();
      if (word) return { body, closer: { word, rest: reader } };
      body.push(this.action(reader, place));
      reader.finish();
    }
    return { body };
  }

  private lastBlock(place: Place): Statement[] {
    const { body, closer } = this.block(place);
    return closer?.word === 'end' ? body : fail('${ end } is missing');
  }

  private action(reader: ActionReader, place: Place): Statement {
    const { line } = this;
    const word = reader.keyword('if', 'with', 'range', 'break', 'continue', 'define', 'block', 'template');
    switch (word) {
      case 'if':
      case 'with':
      case 'range':
        return this.control(word, reader, place);
      case 'break':
      case 'continue':
        return place.inLoop ? { type: word, line } : fail(`${word} is outside a range`);
      case undefined: {
        const value = reader.pipeline(place.scope);
        return { type: value.type === 'assign' ? 'assign' : 'print', value, line };
      }
      default: {
        const name = reader.name();
        const value: Expression = reader.done ? { type: 'literal', value: null } : reader.pipeline(place.scope);
        if (word !== 'template') {
          if (this.definitions.has(name)) fail(`template "${name}" is defined twice`);
          this.definitions.set(name, this.lastBlock({ scope: new Scope(), depth: place.depth + 1, inLoop: false }));
        }
        return word === 'define' ? '' : { type: 'template', name, value, line };
      }
    }
  }

  private control(type: 'if' | 'with' | 'range', reader: ActionReader, outer: Place): Action {
    const { line } = this;
    const place = { ...outer, scope: new Scope(outer.scope), depth: outer.depth + 1 };
    const head =
      type === 'range' ? { type, ...reader.binding(place.scope, 2) } : { type, value: reader.pipeline(place.scope) };
    reader.finish();
    const { body, closer } = this.block({
      ...place,
      scope: new Scope(place.scope),
      inLoop: outer.inLoop || type === 'range',
    });
    if (!closer) fail(`the ${type} on line ${line} has no \${ end }`);
    if (closer.word === 'end') return { ...head, body, otherwise: [], line };
    const chained = closer.rest.keyword('if', 'with');
    if (!chained) closer.rest.finish();
    return {
      ...head,
      body,
      otherwise: chained ? [this.control(chained, closer.rest, place)] : this.lastBlock(place),
      line,
    };
  }
}
