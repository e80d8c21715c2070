import type { Budget } from './budget.js';
import type { Dialect } from './dialect.js';
import type { Expression } from './expressions.js';
import { display } from './format.js';
import type { Action, Statement, Template } from './parser.js';
import { fail, isTruthy, MAX_DEPTH, sortedEntries, TemplateError, typeName, type Value } from './value.js';

type Jump = 'break' | 'continue' | undefined;

/** @throws TemplateError */
export function execute(template: Template, context: Value, budget: Budget): string {
  const run = new Run(template, budget, [context]);
  run.block(template.body, context, 0);
  return run.output;
}

class Run {
  output = '';

  constructor(
    private readonly template: Template,
    private readonly budget: Budget,
    private variables: Value[],
  ) {}

  block(body: readonly Statement[], dot: Value, depth: number): Jump {
    if (depth > MAX_DEPTH) fail(`templates call each other deeper than ${MAX_DEPTH} levels`);
    this.budget.spend(1 + body.length);
    for (const statement of body) {
      if (typeof statement === 'string') {
        this.write(statement);
        continue;
      }
      try {
        const jump = this.act(statement, dot, depth + 1);
        if (jump) return jump;
      } catch (error) {
        if (error instanceof TemplateError) error.line ??= statement.line;
        throw error;
      }
    }
  }

  private write(text: string): void {
    this.budget.write(text);
    this.output += text;
  }

  private act(action: Action, dot: Value, depth: number): Jump {
    if (!('value' in action)) return action.type;
    const value = this.evaluate(action.value, dot);
    switch (action.type) {
      case 'assign':
        return;
      case 'print':
        this.budget.walk(value);
        this.write(value === null ? '<no value>' : display(value));
        return;
      case 'if':
      case 'with':
        if (!isTruthy(value)) return this.block(action.otherwise, dot, depth);
        return this.block(action.body, action.type === 'with' ? value : dot, depth);
      case 'range':
        return this.range(action, value, dot, depth);
      case 'template': {
        const body = this.template.definitions.get(action.name) ?? fail(`no template "${action.name}" is defined`);
        const { variables } = this;
        this.variables = [value];
        this.block(body, value, depth);
        this.variables = variables;
      }
    }
  }

  private range({ slots, body, otherwise }: Action & { type: 'range' }, value: Value, dot: Value, depth: number): Jump {
    this.budget.touch(value);
    for (const slot of slots) this.variables[slot] = value;
    let empty = true;
    for (const entry of entriesOf(value)) {
      empty = false;
      slots.forEach((slot, index) => (this.variables[slot] = entry[index + 2 - slots.length] ?? null));
      if (this.block(body, entry[1], depth) === 'break') break;
    }
    return empty ? this.block(otherwise, dot, depth) : undefined;
  }

  private evaluate(expression: Expression, dot: Value): Value {
    this.budget.spend(1);
    switch (expression.type) {
      case 'literal':
        return expression.value;
      case 'dot':
        return dot;
      case 'variable':
        return this.variables[expression.slot] ?? null;
      case 'assign':
        return (this.variables[expression.slot] = this.evaluate(expression.value, dot));
      case 'field':
        this.budget.spend(expression.names.length / 4);
        return fieldOf(this.evaluate(expression.of, dot), expression.names, this.template.dialect);
      case 'and':
      case 'or': {
        let value: Value = null;
        for (const arg of expression.args) {
          value = this.evaluate(arg, dot);
          if (isTruthy(value) === (expression.type === 'or')) break;
        }
        return value;
      }
      case 'call': {
        const args = expression.args.map((arg) => this.evaluate(arg, dot));
        try {
          return expression.run(args, this.budget);
        } catch (error) {
          // Any other error's text could quote an argument.
          return fail(`${expression.name}: ${error instanceof TemplateError ? error.message : 'invalid argument'}`);
        }
      }
    }
  }
}

function fieldOf(start: Value, names: readonly string[], dialect: Dialect): Value {
  return names.reduce<Value>((value, name, index) => {
    const found = value instanceof Map ? value.get(name) : undefined;
    if (found !== undefined) return found;
    if (value instanceof Map && dialect.mayBeMissing(name)) return null;
    const path = `.${names.slice(0, index + 1).join('.')}`;
    if (!(value instanceof Map)) fail(`cannot read ${path} from ${typeName(value)}`);
    return fail(`${path} is not set for this cluster; set it, or read it with index and default`);
  }, start);
}

function* entriesOf(value: Value): Generator<[Value, Value]> {
  if (value instanceof Map) yield* sortedEntries(value);
  else if (Array.isArray(value)) for (const [index, item] of value.entries()) yield [BigInt(index), item];
  else if (typeof value === 'bigint') for (let index = 0n; index < value; index++) yield [index, index];
  else if (value !== null) fail(`cannot range over ${typeName(value)}`);
}
