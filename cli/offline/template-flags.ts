import { readFileSync } from 'node:fs';
import { InvalidArgumentError, type Command } from 'commander';
import { InputError } from '../../api/errors.js';
import type { Labels } from '../../api/object.js';
import { isRecord } from '../../api/records.js';
import { parseYaml } from '../../api/yaml.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';

export interface TemplateFlags {
  readonly annotation?: Labels;
  readonly templateValues?: string;
}

export type TemplateFacts = Pick<ClusterFacts, 'annotations' | 'templateValues'>;

/** The flags for what only `${ }` templates read of a cluster. */
export function withTemplateFlags(command: Command): Command {
  return command
    .option('--annotation <key=value>', 'an annotation of the cluster; may be repeated', annotationFlag)
    .option('--template-values <file>', "a YAML file that stands for the cluster's spec.templateValues");
}

export function templateFacts({ annotation = {}, templateValues }: TemplateFlags): TemplateFacts {
  return { annotations: annotation, templateValues: templateValues ? readTemplateValues(templateValues) : {} };
}

/** Unlike a label, an annotation may hold any text, commas included. */
function annotationFlag(text: string, earlier: Labels = {}): Labels {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write key=value.');
  return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
}

function readTemplateValues(file: string): Record<string, unknown> {
  const values = parseYaml(readFileSync(file, 'utf8'), file, { largeIntegers: 'round' }) ?? {};
  if (!isRecord(values)) throw new InputError(`${file}: template values must be a map of keys to values`);
  return values;
}
