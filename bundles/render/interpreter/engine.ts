import { posix } from 'node:path';
import { Budget } from '../../../planning/template/budget.js';
import type { Dialect } from '../../../planning/template/dialect.js';
import { execute } from '../../../planning/template/execute.js';
import { any, fn, text } from '../../../planning/template/functions/signature.js';
import { parseTemplate, type Statement } from '../../../planning/template/parser.js';
import { fail, fromJson, type Dict, type Value } from '../../../planning/template/value.js';
import { chartFunction, isPlainText } from './functions.js';

/** Charged for each `include`, so that endless recursion meets the budget before it meets the end of the stack. */
const INCLUDE_STEPS = 50;

/**
 * Runs a chart's templates as Helm's engine would, and gives the text of each file that holds manifests.
 * @param sources by full name, such as `web/templates/service.yaml`
 * @throws TemplateError wherever Helm would fail, or might do something else
 */
export function runTemplates(sources: ReadonlyMap<string, string>, basePath: string, top: object): string[] {
  const budget = new Budget();
  const definitions = new Map<string, readonly Statement[]>();
  const include = (name: string, dot: Value): string => {
    budget.spend(INCLUDE_STEPS);
    return execute({ body: definitions.get(name) ?? fail('no such template'), definitions, dialect }, dot, budget);
  };
  const dialect: Dialect = {
    open: '{{',
    close: '}}',
    findFunction: (name) => (name === 'include' ? fn([text, any], include) : chartFunction(name)),
    // A capital may name a method, or a part of Helm's context that ours lacks.
    mayBeMissing: (key) => /^[a-z]/.test(key),
  };

  for (const [file, source] of sources) {
    const template = parseTemplate(source, dialect);
    for (const [name, body] of [[file, template.body] as const, ...template.definitions]) {
      if (definitions.has(name)) fail('which of two definitions counts is for helm to say');
      definitions.set(name, body);
    }
  }

  const context = fromJson(top) as Dict;
  return [...sources.keys()].sort().flatMap((file) => {
    if (posix.basename(file).startsWith('_')) return [];
    context.set('Template', fromJson({ Name: file, BasePath: basePath }));
    const output = include(file, context).replaceAll('<no value>', '');
    if (file.endsWith('NOTES.txt')) return [];
    return isPlainText(output) ? output : fail('the output is not plain ASCII');
  });
}
