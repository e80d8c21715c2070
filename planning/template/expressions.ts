import type { Dialect } from './dialect.js';
import type { TemplateFunction } from './functions/signature.js';
import type { Token } from './lexer.js';
import { fail, MAX_DEPTH, type Value } from './value.js';

export type Expression =
  | { readonly type: 'literal'; readonly value: Value }
  | { readonly type: 'dot' }
  | { readonly type: 'variable'; readonly slot: number }
  | { readonly type: 'field'; readonly of: Expression; readonly names: readonly string[] }
  | { readonly type: 'and' | 'or'; readonly args: readonly Expression[] }
  | {
      readonly type: 'call';
      readonly name: string;
      readonly run: TemplateFunction;
      readonly args: readonly Expression[];
    }
  | { readonly type: 'assign'; readonly slot: number; readonly value: Expression };

/** The variables that can be seen at one point of a template. Each declaration has its own slot; `$` has slot 0. */
export class Scope {
  private readonly slots = new Map<string, number>();

  constructor(
    private readonly parent?: Scope,
    private readonly counter: { next: number } = parent?.counter ?? { next: 1 },
  ) {}

  declare(name: string): number {
    this.slots.set(name, this.counter.next);
    return this.counter.next++;
  }

  find(name: string): number {
    return this.slots.get(name) ?? this.parent?.find(name) ?? (name === '$' ? 0 : fail(`undefined variable ${name}`));
  }
}

/** Reads the tokens of one action. */
export class ActionReader {
  private at = 0;

  constructor(
    private readonly tokens: readonly Token[],
    private readonly dialect: Dialect,
  ) {}

  get done(): boolean {
    return this.at >= this.tokens.length;
  }

  /** Takes the next token if it is one of these words. */
  keyword<Word extends string>(...words: Word[]): Word | undefined {
    const token = this.tokens[this.at];
    const word = token?.type === 'word' ? words.find((word) => word === token.text) : undefined;
    if (word) this.at++;
    return word;
  }

  name(): string {
    const token = this.tokens[this.at++];
    return token?.type === 'literal' && typeof token.value === 'string'
      ? token.value
      : fail('a quoted name is missing');
  }

  finish(): void {
    if (!this.done) fail('unexpected text at the end of an action');
  }

  /** A pipeline, which may open with `$x :=` or `$x =`. */
  pipeline(scope: Scope, depth = 0): Expression {
    const { value, slots } = this.binding(scope, 1, depth);
    return slots[0] === undefined ? value : { type: 'assign', slot: slots[0], value };
  }

  /** A pipeline and the slots of up to `most` variables that receive it. */
  binding(scope: Scope, most: 1 | 2, depth = 0): { value: Expression; slots: number[] } {
    const count = most === 2 && this.peek(1) === ',' ? 2 : 1;
    const operator = this.peek(count * 2 - 1);
    if (operator !== ':=' && operator !== '=') return { value: this.commands(scope, depth), slots: [] };
    const names = [0, 2].slice(0, count).map((offset) => {
      const token = this.tokens[this.at + offset];
      return token?.type === 'variable' ? token.text : fail('only a $variable can be assigned to');
    });
    this.at += count * 2;
    const value = this.commands(scope, depth);
    return { value, slots: names.map((name) => (operator === '=' ? scope.find(name) : scope.declare(name))) };
  }

  private peek(offset = 0): Token['type'] | undefined {
    return this.tokens[this.at + offset]?.type;
  }

  private commands(scope: Scope, depth: number): Expression {
    let result: Expression | undefined;
    do {
      if (++depth > MAX_DEPTH) fail(`an action is nested deeper than ${MAX_DEPTH} levels`);
      if (result) this.at++;
      result = this.command(scope, depth, result);
    } while (this.peek() === '|');
    return result;
  }

  private command(scope: Scope, depth: number, piped?: Expression): Expression {
    const first = this.tokens[this.at];
    const name = first?.type === 'word' ? first.text : undefined;
    if (name) this.at++;
    const args: Expression[] = [];
    while (!this.done && this.peek() !== '|' && this.peek() !== ')') {
      if ((name || args.length > 0) && !this.tokens[this.at]?.spaced) {
        if (name) callOf(this.dialect, name, []);
        fail('arguments need a space between them; reach a key that holds - or / with index');
      }
      args.push(this.operand(scope, depth));
    }
    if (piped) args.push(piped);
    if (name) return callOf(this.dialect, name, args);
    if (args.length > 1) fail('only a function takes arguments; reach a key that holds - or / with index');
    return args[0] && args[0] !== piped ? args[0] : fail('a value is missing');
  }

  private operand(scope: Scope, depth: number): Expression {
    const of = this.peek() === 'field' ? undefined : this.term(scope, depth);
    const names: string[] = [];
    for (let token = this.tokens[this.at]; token?.type === 'field'; token = this.tokens[++this.at]) {
      if (token.spaced && (of || names.length > 0)) break;
      names.push(token.text);
    }
    return of && names.length === 0 ? of : { type: 'field', of: of ?? { type: 'dot' }, names };
  }

  private term(scope: Scope, depth: number): Expression {
    const token = this.tokens[this.at++];
    switch (token?.type) {
      case 'literal':
        return { type: 'literal', value: token.value };
      case '.':
        return { type: 'dot' };
      case 'variable':
        return { type: 'variable', slot: scope.find(token.text) };
      case 'word':
        return callOf(this.dialect, token.text, []);
      case '(': {
        const inner = this.pipeline(scope, depth);
        return this.tokens[this.at++]?.type === ')' ? inner : fail('a ( is not closed');
      }
      default:
        return fail(`unexpected ${token?.type}`);
    }
  }
}

function callOf(dialect: Dialect, name: string, args: Expression[]): Expression {
  if (name === 'and' || name === 'or')
    return args.length > 0 ? { type: name, args } : fail(`${name} needs an argument`);
  const [first] = args;
  // A computed message could carry a secret into status, so only one that is written out is shown.
  if (name === 'fail' && first?.type === 'literal')
    return { type: 'call', name, run: () => fail(String(first.value as string)), args };
  return { type: 'call', name, run: dialect.findFunction(name), args };
}
